"""The turn under way, questions asked again, and what can be done about a turn that failed."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from memoire.errors import Note
from memoire.lab.wording import described
from memoire.strategies import DEFAULT
from memoire.strategies.settings import Value
from memoire.ui.state.chat import Asking, Chat
from memoire.ui.state.providers import has_simulated_window
from memoire.ui.state.strategies import settings_in
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.controls import label_of
from memoire.ui.widgets.live import Live
from memoire.ui.widgets.model_picker import WINDOWS
from memoire.ui.widgets.request import show_request
from memoire.ui.widgets.sources import searched
from memoire.ui.widgets.text import escaped, language, reply_text, t, told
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
                settings = escaped(described(asking.strategy, language()))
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
    settings = visit.settings
    ways: dict[str, Callable[[], None]] = {}
    mending = [
        (name, setting)
        for name in (settings.strategy, DEFAULT)
        for setting in settings_in(name).values()
        if setting.mends == error.code
    ]
    for name, flag in mending[:1]:
        if name != settings.strategy or not settings.value(name, flag):
            label = t("mend_with_setting", setting=label_of(flag).lower())
            ways[label] = partial(_resend, visit, name, {flag.name: True})
    if error.code == "context_overflow":
        tokens, window = error.details.get("tokens"), error.details.get("window")
        budget = min(settings.max_tokens, window // 2) if window else settings.max_tokens
        if budget != getattr(visit.chat.memory.strategy, "max_tokens", None):
            ways[t("mend_with_budget")] = partial(_resend, visit, DEFAULT, {"max_tokens": budget})
        wider = next((size for size in WINDOWS if tokens and size > tokens * 1.1), None)
        if wider and has_simulated_window(visit.chat.memory.model):
            ways[t("mend_wider", count=wider)] = partial(_widen, visit, wider)
    return ways


def _resend(visit: Visit, strategy: str, values: Mapping[str, Value]) -> None:
    visit.settings.choose(strategy, **values)
    visit.chat.resend()


def _widen(visit: Visit, window: int) -> None:
    visit.settings.window = window
    visit.chat.resend()


def _edit(visit: Visit) -> None:
    st.session_state[INPUT] = visit.chat.take_back() or ""


def send_next(chat: Chat) -> None:
    """Run the page again if a question is waiting for its turn."""
    if chat.capped or (chat.waiting and chat.current is None):
        st.rerun()
