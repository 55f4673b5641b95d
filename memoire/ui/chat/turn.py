"""The turn under way, questions asked again, and what can be done about a turn that failed."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from memoire.errors import Note
from memoire.lab.wording import described
from memoire.strategies import takes
from memoire.ui.state.chat import Asking, Chat
from memoire.ui.state.providers import has_simulated_window
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.live import Live
from memoire.ui.widgets.model_picker import WINDOWS
from memoire.ui.widgets.request import show_request
from memoire.ui.widgets.sources import searched
from memoire.ui.widgets.text import language, reply_text, t, told
from memoire.ui.widgets.usage import usage_line

INPUT = "question"


def current_turn(visit: Visit, live: Live) -> None:
    chat = visit.chat
    for warning in chat.last.context.warnings if chat.last else ():
        if warning.code != "no_vocabulary":  # the gauge says so
            st.warning(told(warning), icon=":material/warning:")
    if asking := chat.current:
        st.chat_message("user", avatar=":material/person:").text(asking.question)
        with st.chat_message("assistant", avatar=":material/smart_toy:"):
            if asking.job.error:
                _failure(visit, asking.job.error)
            else:
                live.stream_here(asking.job)
                st.button(t("stop"), icon=":material/stop:", size="small", on_click=chat.stop)
    for question in list(chat.waiting):
        with st.chat_message("user", avatar=":material/person:"):
            st.text(question)
            st.caption(t("waiting"))


def asked_again(chat: Chat, live: Live) -> None:
    askings = chat.asked_again
    paired = askings[0].rewrite is not None
    places = st.columns(2, gap="xsmall") if paired else [st.container() for _ in askings]
    for number, (asking, place) in enumerate(zip(askings, places, strict=False)):
        with place.container(border=True, gap="xsmall", key=f"asked_again_{number}"):
            if paired:
                st.markdown(f"**{t('rewriting_on' if asking.rewrite else 'rewriting_off')}**")
            else:
                settings = described(asking.strategy, language())
                st.caption(f":material/replay: {t('asked_again', settings=settings)}")
            _unstored(asking, live)


def _unstored(asking: Asking, live: Live) -> None:
    job = asking.job
    if job.error:
        st.error(told(job.error))
    elif job.reply is None:
        live.stream_here(job)
    else:
        reply_text(job.reply.text)
        record = job.reply.record
        searched(record, asking.question)
        for warning in job.reply.context.warnings:
            if warning.code != "no_vocabulary":
                st.warning(told(warning))
        with st.expander(usage_line(record), type="compact"):
            show_request(job.reply.context.messages)


def _failure(visit: Visit, error: Note) -> None:
    (st.info if error.code == "stopped" else st.error)(told(error))
    with st.container(horizontal=True):
        for label, mend in _ways_out(visit, error).items():
            st.button(label, type="primary", on_click=mend)
        st.button(t("send_again"), icon=":material/refresh:", on_click=visit.chat.resend)
        st.button(t("edit"), icon=":material/edit:", on_click=_edit, args=(visit,))


def _ways_out(visit: Visit, error: Note) -> dict[str, Callable[[], None]]:
    settings, ways = visit.settings, {}
    if error.code == "strict_turns" and not (
        settings.whole_turns and takes(settings.strategy, "whole_turns")
    ):
        ways[t("mend_whole_turns")] = partial(_resend, visit, strategy="window", whole_turns=True)
    if error.code == "context_overflow":
        tokens, window = error.details.get("tokens"), error.details.get("window")
        budget = min(settings.max_tokens, window // 2) if window else settings.max_tokens
        if not takes(settings.strategy, "max_tokens") or budget < settings.max_tokens:
            ways[t("mend_window")] = partial(_resend, visit, strategy="window", max_tokens=budget)
        wider = next((size for size in WINDOWS if tokens and size > tokens * 1.1), None)
        if wider and has_simulated_window(visit.chat.memory.model):
            ways[t("mend_wider", count=wider)] = partial(_resend, visit, window=wider)
    return dict(ways)


def _resend(visit: Visit, **changes: object) -> None:
    vars(visit.settings).update(changes)
    visit.chat.resend()


def _edit(visit: Visit) -> None:
    st.session_state[INPUT] = visit.chat.take_back() or ""


def send_next(chat: Chat) -> None:
    """Run the page again if a question is waiting for its turn."""
    if chat.capped or (chat.waiting and chat.current is None):
        st.rerun()
