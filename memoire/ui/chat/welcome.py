"""The empty page, and the first demonstration: Alice is remembered, then forgotten."""

import streamlit as st

from memoire.formats.conversation import Conversation
from memoire.messages import Message
from memoire.strategies import BASELINE, DEFAULT, name_of
from memoire.ui.chat.files import example_buttons
from memoire.ui.chat.playback import start_button
from memoire.ui.chat.saved import saved_list
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.text import t

_OPENING = 6
"""Alice's name and two more exchanges. Her question comes next, and the model really answers."""


def welcome(visit: Visit) -> None:
    st.header(t("welcome_title"), anchor=False)
    st.markdown(t("welcome_text"))
    with st.container(horizontal=True):
        st.button(
            t("demo_start"),
            icon=":material/play_arrow:",
            type="primary",
            on_click=_start,
            args=(visit,),
            wrap=True,
        )
        start_button(visit, "play_example")
    if visit.chat.store:
        saved_list(visit, "welcome", 3)
    st.caption(t("welcome_examples"))
    with st.container(horizontal=True, gap="xsmall"):
        example_buttons(visit, "welcome")
        st.button(t("start_documents"), on_click=_ask_policy, args=(visit,), wrap=True)


def demo_step(visit: Visit) -> None:
    """The next click of the demonstration, while it is all that the conversation holds."""
    chat = visit.chat
    if not chat.in_demo or chat.current or len(chat.memory.messages) != _OPENING + 2:
        return
    if chat.last and chat.last.context.reading_lines:  # it was played side by side
        return
    step = len(chat.asked_again.answers) if chat.asked_again else 0
    with st.container(border=True):
        st.markdown(f":material/lightbulb: {t(f'demo_said_{min(step, 2)}')}")
        if step < 2:
            st.button(
                t(f"demo_next_{step}"),
                type="primary",
                on_click=_again,
                args=(visit, DEFAULT, 2) if step == 0 else (visit, name_of(BASELINE), None),
                wrap=True,
            )


def _start(visit: Visit) -> None:
    roles = ("user", "assistant")
    opening = [Message(roles[i % 2], t(f"demo_{i}")) for i in range(_OPENING)]
    visit.open(Conversation("Alice", opening), example=True)
    visit.settings.strategy = DEFAULT if visit.settings.side_by_side else name_of(BASELINE)
    visit.chat.in_demo = True
    demo_side_by_side(visit)
    visit.chat.send(t("demo_question"))


def demo_side_by_side(visit: Visit) -> None:
    """In columns, the demonstration needs a window that has just lost Alice's name."""
    chat, settings = visit.chat, visit.settings
    if settings.side_by_side and chat.in_demo and len(chat.memory.messages) <= _OPENING + 2:
        settings.sides = tuple(dict.fromkeys((name_of(BASELINE), DEFAULT, *settings.sides)))
        settings.k = _OPENING - 2


def _again(visit: Visit, strategy: str, k: int | None) -> None:
    visit.settings.choose(strategy, k=k)
    visit.chat.ask_again(_OPENING)


def _ask_policy(visit: Visit) -> None:
    visit.settings.documents = "policy"
    visit.chat.send(t("ask_city", city="Paris"))
    visit.chat.send(t("follow_city", city="Berlin"))
