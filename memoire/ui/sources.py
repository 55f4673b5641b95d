"""Documents in the chat: the sidebar's controls, and what each reply was searched with."""

import streamlit as st

from memoire.documents import Documents
from memoire.errors import MemoireError
from memoire.record import Record
from memoire.ui.tables import excerpt
from memoire.ui.text import escaped, t, told
from memoire.ui.visit import Visit, bound


def document_controls(visit: Visit) -> None:
    documents = visit.documents()
    with st.expander(t("documents"), icon=":material/description:"):
        sources = ["none", "policy", *["own"] * bool(visit.uploaded)]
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
        st.file_uploader(
            t("load_documents"),
            accept_multiple_files=True,
            key="papers",
            on_change=_load,
            args=(visit,),
        )
        if st.session_state.get("papers") and (problem := st.session_state.get("papers_problem")):
            st.error(told(problem))


def _load(visit: Visit) -> None:
    st.session_state["papers_problem"] = None
    files = [(upload.name, upload.getvalue()) for upload in st.session_state["papers"]]
    try:
        visit.uploaded = Documents.from_data(files) if files else None
    except MemoireError as error:
        st.session_state["papers_problem"] = error.note
    else:
        visit.settings.documents = "own" if files else "none"


def searched(record: Record, question: str) -> None:
    """Under a reply: the standalone question, and the passages that it found."""
    if not record.passages:
        return
    changed = record.standalone != question and record.rewriter in ("rules", "model", "fallback")
    key = f"searched_{record.rewriter}" if changed else "searched_as_typed"
    st.caption(f":material/search: {t(key, question=escaped(excerpt(record.standalone, 300)))}")
    if not record.sources:
        st.caption(t("no_passage"))
        return
    label = f"{t('n_passages', count=len(record.sources))} · {excerpt(record.sources[0].title, 70)}"
    with st.expander(escaped(label), type="compact"):
        for passage in record.sources:
            st.markdown(f"**{escaped(passage.title) or '–'}**")
            st.text(passage.text)
