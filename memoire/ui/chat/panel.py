"""The chat page's left column: who answers, the conversation, and the input."""

from typing import Literal

import streamlit as st

from memoire.errors import MemoireError
from memoire.models.base import is_simulated
from memoire.ui.chat.conversation import conversation
from memoire.ui.chat.turn import INPUT, current_turn
from memoire.ui.chat.welcome import demo_step, welcome
from memoire.ui.state.preview import Preview
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.live import Live
from memoire.ui.widgets.text import escaped, t, told

_READER_SECONDS = 0.5


def advance(visit: Visit) -> Preview:
    """Start any question that was just sent, and give the request that comes next."""
    memory = visit.chat.memory
    visit.chat.advance(visit.assistant(), _READER_SECONDS * is_simulated(memory.model))
    return Preview.of(memory)


def chat_panel(visit: Visit, preview: Preview) -> Live:
    chat, live = visit.chat, Live()
    model = chat.memory.model
    who = (
        t("answered_by_reader")
        if is_simulated(model)
        else t("answered_by", model=escaped(model.name))
    )
    st.caption(f"**{escaped(chat.title[:80])}** · {who}" if chat.title.strip() else who)
    for notice in chat.notices:
        st.caption(f":material/info: {told(notice)}")
    started = bool(preview.next.fates or chat.current or chat.refusal)
    gap: Literal["xsmall", "small"] = "xsmall" if started else "small"
    with st.container(height=520, border=False, key="transcript", autoscroll=started, gap=gap):
        if started:
            conversation(chat, preview, live, searching=visit.documents() is not None)
            current_turn(visit, live)
            demo_step(visit)
        else:
            welcome(visit)
        if chat.refusal:
            st.error(told(chat.refusal))
    if chat.returned:
        st.session_state[INPUT], chat.returned = chat.returned, ""
    st.chat_input(t("your_message"), key=INPUT, on_submit=_send, args=(visit,))
    return live


def _send(visit: Visit) -> None:
    text = st.session_state[INPUT] or ""
    try:
        sent = visit.chat.send(text)
    except MemoireError as error:  # its store is down
        sent, visit.chat.refusal = False, error.note
    if not sent:
        visit.chat.returned = text
