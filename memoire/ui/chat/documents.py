"""The sidebar's controls for the documents that the chat searches."""

import streamlit as st

from memoire.documents.files import MAX_CHARACTERS, passages_of
from memoire.errors import MemoireError, Note
from memoire.messages import Passage
from memoire.ui.excerpts import excerpt
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets.loading import size_limit
from memoire.ui.widgets.text import escaped, t, told


def document_controls(visit: Visit) -> None:
    documents = visit.documents()
    with st.expander(t("documents"), icon=":material/description:"):
        sources = ["none", "policy", "own"] if visit.chat.uploaded else ["none", "policy"]
        st.radio(
            t("documents_source"),
            sources,
            format_func={name: t(f"documents_{name}") for name in sources}.__getitem__,
            **bound(visit.settings, "documents"),
        )
        if documents:
            st.caption(t("n_passages", count=len(documents)))
        st.toggle(t("rewrite"), disabled=not documents, **bound(visit.settings, "rewrite"))
        st.caption(t("help_rewrite" if documents else "needs_documents"))
        for number, name in enumerate(visit.chat.document_files):
            st.button(
                t("remove_document", file=escaped(excerpt(name, 40))),
                key=f"document_{number}",
                icon=":material/close:",
                type="tertiary",
                on_click=_keep,
                args=(
                    visit,
                    {
                        other: held
                        for other, held in visit.chat.document_files.items()
                        if other != name
                    },
                ),
                wrap=True,
            )
        # A new key empties the widget: the list above is the only one, and outlives the page.
        key = f"documents_{st.session_state.get('uploads', 0)}"
        st.file_uploader(
            t("load_documents"),
            help=size_limit(),
            accept_multiple_files=True,
            key=key,
            on_change=_load,
            args=(visit, key),
        )
        for problem in st.session_state.get("papers_problems", ()):
            (st.warning if problem.code == "document_pictures" else st.error)(told(problem))


def _load(visit: Visit, key: str) -> None:
    state, document_files, problems = st.session_state, dict(visit.chat.document_files), []
    for upload in state[key]:
        try:
            passages, unread = passages_of([(upload.name, upload.getvalue())])
        except MemoireError as error:
            problems.append(error.note)
            continue
        more = document_files | {upload.name: tuple(passages)}
        if sum(len(p.text) for held in more.values() for p in held) > MAX_CHARACTERS:
            problems.append(Note("documents_full", file=upload.name, limit=MAX_CHARACTERS))
        else:
            document_files = more
            problems += unread
    if document_files != visit.chat.document_files:
        _keep(visit, document_files)
    state["papers_problems"], state["uploads"] = problems, state.get("uploads", 0) + 1


def _keep(visit: Visit, document_files: dict[str, tuple[Passage, ...]]) -> None:
    visit.chat.keep_documents(document_files)
    st.session_state["papers_problems"] = []
    visit.settings.documents = "own" if document_files else "none"
