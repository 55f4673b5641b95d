"""One answer of a round: its reply as it comes, then its sources and its request."""

import streamlit as st

from memoire.lab.round import Answer
from memoire.ui.widgets.live import Live
from memoire.ui.widgets.misses import show_miss
from memoire.ui.widgets.request import show_request
from memoire.ui.widgets.sources import searched
from memoire.ui.widgets.text import reply_text, told
from memoire.ui.widgets.usage import usage_line


def show_answer(answer: Answer, live: Live, *, request: bool = True) -> None:
    """Or why there is no reply. With `request`, the line of usage unfolds to what was sent."""
    job, reply = answer.job, answer.reply
    if job.error:
        (st.info if job.error.code == "stopped" else st.error)(told(job.error))
        return
    if reply is None:
        live.stream_here(job)
        return
    reply_text(reply.text)
    show_miss(answer.miss)
    searched(reply.record, answer.question)
    for warning in reply.context.warnings:
        if warning.code != "no_vocabulary":
            st.warning(told(warning))
    if not request:
        st.caption(usage_line(reply.record))
        return
    # A request can be long, so it is sent to the browser only once it is unfolded.
    panel = st.expander(
        usage_line(reply.record), type="compact", key=f"request_of_{id(job)}", on_change="rerun"
    )
    if panel.open:
        with panel:
            show_request(reply.context.messages)
