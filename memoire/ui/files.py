"""The sidebar's controls for starting, loading and downloading a conversation."""

import re

import streamlit as st

from memoire.errors import MemoireError
from memoire.examples import TOPICS, example
from memoire.formats import native
from memoire.ui.text import escaped, language, t, told
from memoire.ui.visit import Visit


def conversation_controls(visit: Visit) -> None:
    chat = visit.chat
    empty = not chat.memory.messages
    with st.expander(t("open_or_save"), icon=":material/folder_open:"):
        example_buttons(visit, "sidebar")
        st.file_uploader(t("load_file"), key="upload", on_change=_load, args=(visit,))
        if st.session_state.get("upload") and (problem := st.session_state.get("upload_problem")):
            st.error(told(problem))
        st.download_button(
            t("download"),
            lambda: native.write(chat.conversation()),
            file_name=f"{file_stem(chat.title)}.json",
            mime="application/json",
            icon=":material/download:",
            on_click="ignore",
            disabled=empty,
            width="stretch",
        )
    st.button(t("new_conversation"), icon=":material/add:", on_click=visit.open, width="stretch")
    if visit.previous:
        st.button(t("go_back"), icon=":material/undo:", type="tertiary", on_click=visit.go_back)


def example_buttons(visit: Visit, place: str) -> None:
    for topic in TOPICS:
        conversation = example(topic, language())
        st.button(
            t("example", title=escaped(conversation.title)),
            key=f"example_{topic}_{place}",
            on_click=visit.open,
            args=(conversation,),
            width="stretch",
            wrap=True,
        )


def file_stem(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))[:60] or "conversation"


def _load(visit: Visit) -> None:
    upload, st.session_state["upload_problem"] = st.session_state["upload"], None
    if upload:
        try:
            visit.open(native.read(upload.getvalue(), upload.name))
        except MemoireError as error:
            st.session_state["upload_problem"] = error.note
