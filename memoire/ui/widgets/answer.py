"""Draw a reply, and the lines under it: what it missed, its sources, and what it used."""

from collections.abc import Sequence

import streamlit as st

from memoire.lab.round import Answer
from memoire.messages import Message
from memoire.models.base import Purpose
from memoire.prompt.record import Record
from memoire.reader.misses import Miss, explain
from memoire.transcript import Derived
from memoire.ui.excerpts import excerpt
from memoire.ui.state.providers import READER
from memoire.ui.widgets.progress import Live
from memoire.ui.widgets.request import show_request
from memoire.ui.widgets.text import escaped, figure, reply_text, t, told


def show_answer(answer: Answer, live: Live, *, request: bool = True) -> None:
    """The reply, or why there is none. With `request`, its usage unfolds to what was sent."""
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


def usage_line(record: Record) -> str:
    """Tokens in and out, time, and any other call that the reply took."""
    answering = record.ledger[-1]
    usage = answering.usage
    simulated = record.model == READER
    sign = "≈\u00a0" if usage.estimated and not simulated else ""
    words = [
        sign + t("usage_in", count=usage.input_tokens),
        sign + t("usage_out", count=usage.output_tokens),
        f"{figure(answering.seconds, '.1f')}\u00a0s",
    ]
    if usage.cached_tokens:
        words[0] += f" ({t('usage_cached', count=usage.cached_tokens)})"
    words += other_calls(record)
    if simulated:
        words.append(t("simulated"))
    return " · ".join(words)


def other_calls(record: Record) -> list[str]:
    purposes: tuple[Purpose, ...] = ("summary", "rewrite")
    return [
        t(f"usage_{purpose}", count=len(calls), tokens=calls.tokens)
        for purpose in purposes
        if (calls := record.ledger.of(purpose))
    ]


def stored_miss(
    derived: Derived, messages: Sequence[Message], position: int, record: Record
) -> None:
    """`derived` is the conversation's: the search is too slow to repeat at every run."""
    found: dict[object, Miss | None] = derived.get("misses", dict)
    if (key := (position, record.check)) not in found:
        found[key] = explain(messages, position, record, messages[position].text)
    show_miss(found[key])


def show_miss(miss: Miss | None) -> None:
    """Under a reply that found nothing: one line that says whether the strategy forgot."""
    if miss:
        icon = "visibility_off" if miss.cause.endswith("forgotten") else "info"
        number, quote = (miss.position or 0) + 1, escaped(excerpt(miss.sentence, 90))
        line = t(f"miss_{miss.cause}", number=number, quote=quote, count=miss.unsent)
        st.caption(f":material/{icon}: {line}")


def searched(record: Record, question: str) -> None:
    """Under a reply: the standalone question, and the passages that it found."""
    if not record.passages:
        return
    changed = record.standalone != question and record.rewriter in ("rules", "model", "fallback")
    key = (
        f"searched_{record.rewriter}"
        if changed or record.rewriter == "earlier"
        else "searched_as_typed"
    )
    st.caption(f":material/search: {t(key, question=escaped(excerpt(record.standalone, 300)))}")
    if not record.sources:
        st.caption(t("no_passage"))
        return
    label = f"{t('n_passages', count=len(record.sources))} · {excerpt(record.sources[0].title, 70)}"
    with st.expander(escaped(label), type="compact"):
        for passage in record.sources:
            st.markdown(f"**{escaped(passage.title) or '–'}**")
            st.text(passage.text)
