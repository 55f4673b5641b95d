"""The sidebar's controls for saved conversations: a list if personal, a private link if shared."""

from datetime import timedelta

import streamlit as st

from memoire.stores.store import Listing
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting import host
from memoire.ui.state import saved
from memoire.ui.state.address import LINK
from memoire.ui.state.chat import Chat
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets.text import escaped, t, told

_BUTTONS = 8


def saved_controls(visit: Visit) -> None:
    chat = visit.chat
    if chat.unsaved:
        st.warning(t("not_saved", cause=told(chat.unsaved)), icon=":material/cloud_off:")
    if not (chat.store or chat.example):
        return
    saved.describe(chat)
    started = chat.described is not None
    if host.personal:
        with st.expander(t("saved"), icon=":material/history:"):
            if started:
                _this_one(visit, chat)
            saved_list(visit, "sidebar", _BUTTONS)
    elif started:
        with st.expander(t("private_link"), icon=":material/key:"):
            st.code(f"{st.context.url or ''}?{LINK}={chat.token}", language=None, wrap_lines=True)
            st.caption(t("help_private_link"))
            _this_one(visit, chat)


def left_buttons(visit: Visit) -> None:
    """The way back to the previous conversation, and to each one that holds an unsent message."""
    for number, chat in enumerate(visit.left):
        label = t("go_back") if number == 0 else escaped(excerpt(saved.title_of(chat), 40))
        count = len(chat.pending())
        if count or number == 0:
            st.button(
                f"{label} · {t('n_pending', count=count)}" if count else label,
                key=f"left_{chat.token}",
                icon=":material/undo:",
                type="tertiary",
                on_click=visit.resume,
                args=(chat.token,),
                wrap=True,
            )


def _this_one(visit: Visit, chat: Chat) -> None:
    st.text_input(t("rename"), max_chars=200, **bound(chat, "title"))
    with st.popover(t("delete"), icon=":material/delete:", width="stretch", key=f"d{chat.token}"):
        st.button(t("delete_for_good"), type="primary", on_click=visit.delete)


def _label(listing: Listing) -> str:
    at = listing.updated - timedelta(minutes=st.context.timezone_offset or 0)
    count = t("n_messages", count=listing.messages)
    return f"{excerpt(listing.title or '…', 40)} · {count} · {t('saved_at', at=at)}"


def saved_list(visit: Visit, place: str, most: int) -> None:
    """The latest as buttons, and the others in a menu that can be searched."""
    labels = {token: _label(each) for token, each in saved.listed().items()}
    if place == "welcome" and labels:
        st.caption(t("welcome_saved"))
    elif place == "sidebar" and not labels:
        st.caption(t("none_saved"))
    for token in list(labels)[:most]:
        st.button(
            escaped(labels[token]),
            key=f"resume_{place}_{token}",
            icon=":material/chat_bubble:",
            type="tertiary",
            disabled=token == visit.chat.token,
            on_click=visit.resume,
            args=(token,),
            wrap=True,
        )
    if place == "sidebar" and (older := list(labels)[most:]):
        st.selectbox(
            t("older"),
            older,
            index=None,
            format_func=lambda token: f"{older.index(token) + most + 1}. {labels[token]}",
            placeholder=t("choose"),
            key="older",
            on_change=lambda: visit.resume(st.session_state["older"] or ""),
        )
