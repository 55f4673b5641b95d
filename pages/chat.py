"""The chat: talk, switch strategy, and see what the model is sent."""

import streamlit as st

from memoire.ui.chat import playback
from memoire.ui.chat.documents import document_controls
from memoire.ui.chat.files import conversation_controls, new_conversation
from memoire.ui.chat.inspector import inspector
from memoire.ui.chat.panel import advance, catch_message, chat_panel
from memoire.ui.chat.sidebar import strategy_controls
from memoire.ui.chat.turn import send_next
from memoire.ui.compare.sidebar import source_controls
from memoire.ui.widgets.controls import limit_controls
from memoire.ui.widgets.frame import language_switch, open_page
from memoire.ui.widgets.model_picker import model_controls

visit = open_page(while_waiting=catch_message)

if playback.is_asked_for():
    with st.sidebar:
        language_switch(visit)
        source_controls(visit)
        limit_controls(visit.settings)
    playback.playback(visit)
else:
    preview = advance(visit)

    with st.sidebar:
        with st.container(gap="xsmall"):
            language_switch(visit)
            new_conversation(visit)
        strategy_controls(visit.settings, visit.chat.memory.messages)
        model_controls(visit)
        document_controls(visit)
        conversation_controls(visit)

    if visit.settings.side_by_side:
        with st.container():
            live = chat_panel(visit, preview)
    else:
        left, right = st.columns([3, 2], gap="medium")
        with left:
            live = chat_panel(visit, preview)
        with right:
            inspector(visit.chat, preview)

    live.follow()
    send_next(visit.chat)
