"""The chat page's main panel: who answers, the conversation, and the input."""

from functools import partial

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.models.base import is_simulated
from memoire.ui.chat import side_by_side
from memoire.ui.chat.conversation import conversation
from memoire.ui.chat.turn import INPUT, current_turn
from memoire.ui.chat.welcome import demo_step, welcome
from memoire.ui.hosting import host
from memoire.ui.state import saved
from memoire.ui.state.chat import Chat
from memoire.ui.state.preview import Preview
from memoire.ui.state.providers import READER
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.controls import column_picker
from memoire.ui.widgets.progress import Live
from memoire.ui.widgets.text import escaped, t, told

_READER_SECONDS = 0.5


def catch_message() -> None:
    """After a long sleep, a message is what opens the new session. Keep it for the next run."""

    def keep() -> None:
        st.session_state["caught"] = st.session_state[INPUT]

    with st.container(), st.empty():  # outside a container, it would be pinned to the bottom
        if st.chat_input(t("your_message"), key=INPUT, on_submit=keep):
            keep()
        st.empty()


def advance(visit: Visit) -> Preview:
    """Start any question that was just sent, and give the request that comes next."""
    chat = visit.chat
    if text := st.session_state.pop("caught", ""):
        notices = chat.notices
        _send(chat, text)
        chat.notices = notices
        if notices and not chat.current:  # they may say that something didn't come back
            chat.hold_back(Note("not_sent"))
    if visit.choice.provider == READER:
        chat.give_to_reader()
    patience = _READER_SECONDS * is_simulated(chat.memory.model)
    chat.advance(visit.assistant(), patience, partial(saved.describe, chat))
    return Preview.of(chat.memory)


def chat_panel(visit: Visit, preview: Preview) -> Live:
    chat, live = visit.chat, Live()
    model = chat.memory.model
    who = (
        t("answered_by_reader")
        if is_simulated(model)
        else t("answered_by", model=escaped(model.name))
    )
    if chat.described is not None and not host.personal:
        who += f" {t('saved_here', panel=t('private_link'))}"
    in_columns = visit.settings.side_by_side
    with st.container(horizontal=True, vertical_alignment="center", key="above_chat"):
        side_by_side.switch(visit)
        if in_columns:
            column_picker(visit)
        st.caption(f"**{escaped(chat.title[:80])}** · {who}" if chat.title.strip() else who)
    for notice in chat.notices:
        st.caption(f":material/info: {told(notice)}")
    started = bool(preview.next.fates or chat.current or chat.pending() or chat.outbox.refusal)
    if in_columns:
        box = st.container(key="sides", gap="xsmall")
    else:
        box = st.container(
            height=520, border=False, key="transcript", autoscroll=started, gap="xsmall"
        )
    with box:
        if in_columns:
            side_by_side.above_the_columns(visit)
        if started:
            st.empty()  # or the welcome would linger until the first reply has ended
        else:
            with st.container():
                welcome(visit)
        if in_columns:
            side_by_side.columns(visit, preview, live, started)
        elif started:
            conversation(chat, preview, live, searching=visit.documents() is not None)
            current_turn(visit, live)
            demo_step(visit)
        if chat.outbox.refusal:
            st.error(told(chat.outbox.refusal))
    if chat.outbox.returned:
        st.session_state[INPUT], chat.outbox.returned = chat.outbox.returned, ""
    st.chat_input(t("your_message"), key=INPUT, on_submit=_submitted, args=(visit,))
    return live


def _submitted(visit: Visit) -> None:
    _send(visit.chat, st.session_state[INPUT] or "")


def _send(chat: Chat, text: str) -> None:
    try:
        sent = chat.send(text)
    except MemoireError as error:  # its store is down
        sent, chat.outbox.refusal = False, error.note
    if sent:
        chat.typed_in, chat.outbox.editing = True, None
    else:
        chat.outbox.returned = text
