"""The turn under way, questions asked again, and what can be done about a turn that failed."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from memoire.errors import Note
from memoire.lab.wording import described
from memoire.strategies import DEFAULT
from memoire.ui.state.chat import Chat, Pending
from memoire.ui.state.jobs import ReplyJob
from memoire.ui.state.providers import has_simulated_window
from memoire.ui.state.strategies import settings_in
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.controls import label_of
from memoire.ui.widgets.live import Live
from memoire.ui.widgets.misses import unstored_miss
from memoire.ui.widgets.model_picker import WINDOWS
from memoire.ui.widgets.request import show_request
from memoire.ui.widgets.sources import searched
from memoire.ui.widgets.text import escaped, language, reply_text, t, told
from memoire.ui.widgets.usage import usage_line

INPUT = "question"
_NO_FAULT = ("stopped", "held_back", "not_sent")


def current_turn(visit: Visit, live: Live) -> None:
    chat = visit.chat
    for warning in chat.last.context.warnings if chat.last else ():
        if warning.code not in ("no_vocabulary", "reply_cut"):  # the gauge and the reply say so
            st.warning(told(warning), icon=":material/warning:")
    unsent_messages(visit)
    if asking := chat.current:
        st.chat_message("user", avatar=":material/person:").text(asking.question)
        with st.chat_message("assistant", avatar=":material/smart_toy:"):
            live.stream_here(asking.job)
            stop_button("stop", chat.stop)
    waiting_messages(chat)


def unsent_messages(visit: Visit) -> None:
    for message in list(visit.chat.unsent):
        st.chat_message("user", avatar=":material/person:").text(message.text)
        with st.chat_message("assistant", avatar=":material/smart_toy:"):
            _offer(visit, message)


def waiting_messages(chat: Chat) -> None:
    for message in list(chat.waiting):
        with st.chat_message("user", avatar=":material/person:"):
            st.text(message.text)
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(t("waiting"))
                _discard_button(chat, message)


def stop_button(key: str, stop: Callable[[], None]) -> None:
    st.button(t("stop"), key=key, icon=":material/stop:", size="small", on_click=stop)


def _discard_button(chat: Chat, message: Pending) -> None:
    def discard() -> None:
        chat.discard(message)

    st.button(
        t("discard"),
        key=f"discard_{message.key}",
        icon=":material/close:",
        type="tertiary",
        on_click=discard,
    )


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
            job_reply(asking.job, asking.question, live)
            if not asking.job.done.is_set():
                stop_button(f"stop_again_{number}", asking.job.stop)


def job_reply(job: ReplyJob, question: str, live: Live) -> None:
    """A reply as it comes, then with its sources and its request; or why there is none."""
    if job.error:
        (st.info if job.error.code == "stopped" else st.error)(told(job.error))
    elif job.reply is None:
        live.stream_here(job)
    else:
        reply_text(job.reply.text)
        unstored_miss(job.reply, question)
        record = job.reply.record
        searched(record, question)
        for warning in job.reply.context.warnings:
            if warning.code != "no_vocabulary":
                st.warning(told(warning))
        # A request can be long, so it is sent to the browser only once it is unfolded.
        panel = st.expander(
            usage_line(record), type="compact", key=f"request_of_{id(job)}", on_change="rerun"
        )
        if panel.open:
            with panel:
                show_request(job.reply.context.messages)


def _offer(visit: Visit, message: Pending) -> None:
    """Why a message was not sent, and what can be done with it."""
    chat, key, cause = visit.chat, message.key, message.cause or Note("not_sent")
    (st.info if cause.code in _NO_FAULT else st.error)(told(cause))
    with st.container(horizontal=True):
        for n, (label, mend) in enumerate(_ways_out(visit, cause).items()):
            click = partial(_mend_and_send, mend, chat, message)
            st.button(label, key=f"mend_{n}_{key}", type="primary", on_click=click)
        resend, edit = partial(chat.resend, message), partial(chat.edit, message)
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
    if chat.waiting and chat.current is None:
        st.rerun()
