"""Documents in the chat: the sidebar's controls, and what each reply was searched with."""

import streamlit as st

from memoire.documents import Documents
from memoire.documents.files import MAX_CHARACTERS, passages_of
from memoire.errors import MemoireError, Note
from memoire.messages import Passage
from memoire.prompt.record import Record
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets.loading import size_limit
from memoire.ui.widgets.tables import excerpt
from memoire.ui.widgets.text import escaped, t, told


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
        for number, name in enumerate(visit.papers):
            st.button(
                t("remove_document", file=escaped(excerpt(name, 40))),
                key=f"paper_{number}",
                icon=":material/close:",
                type="tertiary",
                on_click=_keep,
                args=(
                    visit,
                    {other: held for other, held in visit.papers.items() if other != name},
                ),
                wrap=True,
            )
        # A new key empties the widget: the list above is the only one, and outlives the page.
        key = f"papers_{st.session_state.get('papers_given', 0)}"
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
    state, papers, problems = st.session_state, dict(visit.papers), []
    for upload in state[key]:
        try:
            passages, unread = passages_of([(upload.name, upload.getvalue())])
        except MemoireError as error:
            problems.append(error.note)
            continue
        more = papers | {upload.name: tuple(passages)}
        if sum(len(p.text) for held in more.values() for p in held) > MAX_CHARACTERS:
            problems.append(Note("documents_full", file=upload.name, limit=MAX_CHARACTERS))
        else:
            papers = more
            problems += unread
    if papers != visit.papers:
        _keep(visit, papers)
    state["papers_problems"], state["papers_given"] = problems, state.get("papers_given", 0) + 1


def _keep(visit: Visit, papers: dict[str, tuple[Passage, ...]]) -> None:
    visit.papers, st.session_state["papers_problems"] = papers, []
    visit.uploaded = Documents(p for held in papers.values() for p in held) if papers else None
    visit.settings.documents = "own" if papers else "none"


def searched(record: Record, question: str) -> None:
    """Under a reply: the standalone question, and the passages that it found."""
    if not record.passages:
        return
    changed = record.standalone != question and record.rewriter in ("rules", "model", "fallback")
    key = (
        f"searched_{record.rewriter}"
        if changed or record.rewriter == "earlier"
        else "searched_as_typed"
    )
    st.caption(f":material/search: {t(key, question=escaped(excerpt(record.standalone, 300)))}")
    if not record.sources:
        st.caption(t("no_passage"))
        return
    label = f"{t('n_passages', count=len(record.sources))} · {excerpt(record.sources[0].title, 70)}"
    with st.expander(escaped(label), type="compact"):
        for passage in record.sources:
            st.markdown(f"**{escaped(passage.title) or '–'}**")
            st.text(passage.text)
