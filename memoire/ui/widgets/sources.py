"""Under a reply: what the documents were searched for, and the passages found."""

import streamlit as st

from memoire.prompt.record import Record
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets.text import escaped, t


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
