"""Under a reply that found nothing: one line that says whether the strategy forgot."""

import weakref
from collections.abc import Callable, Sequence

import streamlit as st

from memoire.assistant import Reply
from memoire.messages import Message
from memoire.prompt.record import Record
from memoire.reader.misses import Miss, explain
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets.text import escaped, t

_explained: dict[int, Miss | None] = {}
"""By the id of a reply, for as long as it lives: the search is too slow for every rerun."""


def stored_miss(messages: Sequence[Message], position: int, record: Record) -> None:
    reply = messages[position]
    _show(reply, lambda: explain(messages, position, record, reply.text))


def unstored_miss(reply: Reply, question: str) -> None:
    def explained() -> Miss | None:
        messages = [*reply.context.past, Message("user", question)]
        return explain(messages, len(messages), reply.record, reply.text)

    _show(reply, explained)


def _show(reply: Message | Reply, explained: Callable[[], Miss | None]) -> None:
    if id(reply) not in _explained:
        _explained[id(reply)] = explained()
        weakref.finalize(reply, _explained.pop, id(reply), None)
    if miss := _explained[id(reply)]:
        icon = "visibility_off" if miss.cause.endswith("forgotten") else "info"
        number, quote = (miss.position or 0) + 1, escaped(excerpt(miss.sentence, 90))
        line = t(f"miss_{miss.cause}", number=number, quote=quote, count=miss.unsent)
        st.caption(f":material/{icon}: {line}")
