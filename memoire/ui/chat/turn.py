"""The turn under way, questions asked again, and what can be done about a turn that failed."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from memoire.errors import Note
from memoire.lab.display import described
from memoire.lab.round import Round
from memoire.strategies import DEFAULT
from memoire.ui.state.chat import WITH_AND_WITHOUT, Chat
from memoire.ui.state.outbox import Pending
from memoire.ui.state.providers import has_simulated_window
from memoire.ui.state.settings import settings_in
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.answer import show_answer
from memoire.ui.widgets.controls import label_of
from memoire.ui.widgets.model_picker import WINDOWS
from memoire.ui.widgets.progress import Live
from memoire.ui.widgets.text import escaped, language, t, told

INPUT = "question"
_NO_FAULT = ("stopped", "held_back", "not_sent")


def current_turn(visit: Visit, live: Live) -> None:
    chat = visit.chat
    for warning in chat.last.context.warnings if chat.last else ():
        if warning.code not in ("no_vocabulary", "reply_cut"):  # the gauge and the reply say so
            st.warning(told(warning), icon=":material/warning:")
    unsent_messages(visit)
    if answer := chat.current and chat.current.stored:
        st.chat_message("user", avatar=":material/person:").text(answer.question)
        with st.chat_message("assistant", avatar=":material/smart_toy:"):
            live.stream_here(answer.job)
            stop_button("stop", chat.stop)
    waiting_messages(chat)


def unsent_messages(visit: Visit) -> None:
    for message in list(visit.chat.outbox.unsent):
        st.chat_message("user", avatar=":material/person:").text(message.text)
        with st.chat_message("assistant", avatar=":material/smart_toy:"):
            _offer(visit, message)


def waiting_messages(chat: Chat) -> None:
    for message in list(chat.outbox.waiting):
        with st.chat_message("user", avatar=":material/person:"):
            st.text(message.text)
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(t("waiting"))
                _discard_button(chat, message)


def stop_button(key: str, stop: Callable[[], None]) -> None:
    st.button(t("stop"), key=key, icon=":material/stop:", size="small", on_click=stop)


def _discard_button(chat: Chat, message: Pending) -> None:
    def discard() -> None:
        with chat.lock:
            chat.outbox.discard(message)

    st.button(
        t("discard"),
        key=f"discard_{message.key}",
        icon=":material/close:",
        type="tertiary",
        on_click=discard,
    )


def asked_again(asked: Round, live: Live) -> None:
    answers = list(asked.answers.items())
    paired = WITH_AND_WITHOUT[0] in asked.answers
    places = st.columns(2, gap="xsmall") if paired else [st.container() for _ in answers]
    for number, ((name, answer), place) in enumerate(zip(answers, places, strict=False)):
        with place.container(border=True, gap="xsmall", key=f"asked_again_{number}"):
            if paired:
                st.markdown(f"**{t(str(name))}**")
            else:
                settings = escaped(described(answer.strategy, language()))
                st.caption(f":material/replay: {t('asked_again', settings=settings)}")
            show_answer(answer, live)
            if answer.job.running:
                stop_button(f"stop_again_{number}", answer.job.stop)


def _offer(visit: Visit, message: Pending) -> None:
    """Why a message was not sent, and what can be done with it."""
    chat, key, cause = visit.chat, message.key, message.cause or Note("not_sent")

    def edit() -> None:
        with chat.lock:
            chat.outbox.edit(message)

    (st.info if cause.code in _NO_FAULT else st.error)(told(cause))
    with st.container(horizontal=True):
        for n, (label, mend) in enumerate(_ways_out(visit, cause).items()):
            click = partial(_mend_and_send, mend, chat, message)
            st.button(label, key=f"mend_{n}_{key}", type="primary", on_click=click)
        resend = partial(chat.resend, message)
        st.button(t("send_again"), key=f"resend_{key}", icon=":material/refresh:", on_click=resend)
        st.button(t("edit"), key=f"edit_{key}", icon=":material/edit:", on_click=edit)
        _discard_button(chat, message)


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
            ways[label] = partial(settings.choose, name, **{flag.name: True})
    if error.code == "context_overflow":
        tokens, window = error.details.get("tokens"), error.details.get("window")
        budget = min(settings.max_tokens, window // 2) if window else settings.max_tokens
        if budget != getattr(visit.chat.memory.strategy, "max_tokens", None):
            ways[t("mend_with_budget")] = partial(settings.choose, DEFAULT, max_tokens=budget)
        wider = next((size for size in WINDOWS if tokens and size > tokens * 1.1), None)
        if wider and has_simulated_window(visit.chat.memory.model):
            ways[t("mend_wider", count=wider)] = partial(setattr, settings, "window", wider)
    return ways


def _mend_and_send(mend: Callable[[], None], chat: Chat, message: Pending) -> None:
    mend()
    chat.resend(message)


def send_next(chat: Chat) -> None:
    """Run the page again if a question is waiting for its turn."""
    if chat.can_send:
        st.rerun()
