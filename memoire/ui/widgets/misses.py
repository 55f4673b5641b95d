"""Under a reply that found nothing: one line that says whether the strategy forgot."""

from collections.abc import Sequence

import streamlit as st

from memoire.messages import Message
from memoire.prompt.record import Record
from memoire.reader.misses import Miss, explain
from memoire.transcript import Derived
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets.text import escaped, t


def stored_miss(
    derived: Derived, messages: Sequence[Message], position: int, record: Record
) -> None:
    """`derived` is the conversation's: the search is too slow to repeat at every run."""
    found: dict[int, Miss | None] = derived.get("misses", dict)
    if position not in found:
        found[position] = explain(messages, position, record, messages[position].text)
    show_miss(found[position])


def show_miss(miss: Miss | None) -> None:
    if miss:
        icon = "visibility_off" if miss.cause.endswith("forgotten") else "info"
        number, quote = (miss.position or 0) + 1, escaped(excerpt(miss.sentence, 90))
        line = t(f"miss_{miss.cause}", number=number, quote=quote, count=miss.unsent)
        st.caption(f":material/{icon}: {line}")
