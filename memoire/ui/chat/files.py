"""The chat's controls for starting, loading and downloading a conversation."""

import streamlit as st

from memoire.formats.exports import EXPORTS
from memoire.lab.examples import EXAMPLES, example
from memoire.ui.chat.playback import start_button
from memoire.ui.chat.saved import left_buttons, saved_controls
from memoire.ui.excerpts import file_stem
from memoire.ui.state.comparison import CHAT, FILES
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.frame import page
from memoire.ui.widgets.loading import loader
from memoire.ui.widgets.text import escaped, language, t


def conversation_controls(visit: Visit) -> None:
    with st.expander(t("open_or_save"), icon=":material/folder_open:"):
        example_buttons(visit, "sidebar")
        loader(visit, into_chat=True)
        _one_of_many(visit)
        _download(visit)
        if visit.chat.memory.messages:
            start_button(visit, "play_this", CHAT)
    saved_controls(visit)


def new_conversation(visit: Visit) -> None:
    st.button(t("new_conversation"), icon=":material/add:", on_click=visit.open, width="stretch")
    left_buttons(visit)


def _one_of_many(visit: Visit) -> None:
    comparison = visit.comparison
    if len(comparison.files) < 2:
        return

    def open_chosen() -> None:
        if (chosen := st.session_state["one_of_many"]) is not None:
            visit.open(comparison.files[chosen])

    st.selectbox(
        t("chat_in_one", count=len(comparison.files)),
        range(len(comparison.files)),
        index=None,
        format_func=comparison.titles.__getitem__,
        placeholder=t("choose"),
        key="one_of_many",
        on_change=open_chosen,
    )
    if st.button(t("compare_them_all"), icon=":material/view_column:", width="stretch"):
        comparison.source, comparison.picked = FILES, 0
        st.switch_page(page("compare"))


def _download(visit: Visit) -> None:
    chat = visit.chat
    names = {kind: t(f"export_{kind}") for kind in EXPORTS}
    export = EXPORTS[st.selectbox(t("export_as"), list(names), format_func=names.__getitem__)]
    st.download_button(
        t("download"),
        lambda: export.write(chat.conversation()),
        file_name=f"{file_stem(chat.title)}.{export.suffix.lstrip('.')}",
        mime=export.mime,
        icon=":material/download:",
        on_click="ignore",
        disabled=not chat.memory.messages,
        width="stretch",
    )


def example_buttons(visit: Visit, place: str) -> None:
    for topic in EXAMPLES:
        conversation = example(topic, language())
        st.button(
            t("example", title=escaped(conversation.title)),
            key=f"example_{topic}_{place}",
            on_click=visit.open,
            args=(conversation,),
            kwargs={"example": True},
            width="stretch" if place == "sidebar" else "content",
            wrap=True,
        )
