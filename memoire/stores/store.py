"""A store: many conversations, each a history, behaving alike wherever they are kept."""

import json
import uuid
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from memoire.errors import require_text, wrong_type
from memoire.messages import Message, RollingSummary
from memoire.stores.backend import ANY_OWNER, Backend, Owner, Ref, StoreError
from memoire.stores.base import Changes, Cursor, Journal
from memoire.stores.encoding import digest, dump, escape, unescape

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Listing:
    """A conversation in a list. `title` is empty until it is renamed; `updated` is in UTC."""

    id: str
    title: str
    owner: str | None
    messages: int
    updated: datetime


class Store:
    """What `open_store` gives. Threads may share one."""

    def __init__(self, backend: Backend, where: str, ttl: int | None) -> None:
        self._opened: Backend | None = backend
        self._where = where
        self._ttl = ttl

    def history(self, conversation_id: str, *, owner: Owner = None) -> Journal:
        """A conversation, which exists from its first message.

        It belongs to whoever writes that message. Every call checks the owner, and `None` reaches
        only the conversations that have none. `ANY_OWNER` reaches all.
        """
        return StoredHistory(self, _ref(conversation_id, owner))

    def conversations(self, owner: Owner = None) -> list[Listing]:
        """That owner's conversations, the latest message first."""
        entries = self._backend.entries(_owner(owner))
        return [
            Listing(
                unescape(entry.id),
                unescape(entry.title),
                entry.owner and unescape(entry.owner),
                entry.messages,
                _EPOCH + timedelta(microseconds=entry.updated),
            )
            for entry in sorted(entries, key=lambda entry: (-entry.updated, entry.id))
        ]

    def rename(self, conversation_id: str, title: str, *, owner: Owner = None) -> None:
        require_text("title", title)
        if not self._backend.label(_ref(conversation_id, owner), "title", escape(title)):
            raise StoreError("store_no_conversation")

    def delete(self, conversation_id: str, *, owner: Owner = None) -> None:
        """Remove all of it, if it exists."""
        self._backend.delete(_ref(conversation_id, owner))

    def close(self) -> None:
        backend, self._opened = self._opened, None
        if backend is not None:
            backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Store {self._where}>"

    def notes(self, conversation_id: str, *, owner: Owner = None) -> dict[str, Any]:
        text = self._backend.notes(_ref(conversation_id, owner))
        with self._decoding():
            return dict(json.loads(text or "{}"))

    def set_notes(
        self, conversation_id: str, notes: dict[str, Any], *, owner: Owner = None
    ) -> None:
        """Keep a small JSON value with a conversation. One with no message keeps nothing."""
        self._backend.label(_ref(conversation_id, owner), "notes", dump(notes))

    def count(self, name: str, amount: int, limit: int | None = None) -> int | None:
        """Add to a counter that all processes share, and that lasts three days.

        Gives the new total; or `None`, changing nothing, if a positive amount would pass `limit`.
        """
        if isinstance(amount, bool) or not isinstance(amount, int):
            raise wrong_type("amount", amount, "int")
        return self._backend.count(digest(escape(name)), amount, limit)

    @property
    def _backend(self) -> Backend:
        backend = self._opened
        if backend is None:
            raise StoreError("store_closed", where=self._where)
        return backend

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise StoreError("store_damaged", where=self._where) from error


# ruff: noqa: SLF001
class StoredHistory(Journal):
    """One conversation of a store, whose connection it shares."""

    def __init__(self, store: Store, ref: Ref) -> None:
        self._store = store
        self._ref = ref

    @property
    def identity(self) -> Hashable:
        return self._store, self._ref

    def clear(self) -> None:
        self._store._backend.delete(self._ref)

    def append(self, messages: Sequence[Message]) -> None:
        if bodies := [dump(message.to_json()) for message in messages]:
            self._store._backend.append(self._ref, bodies, uuid.uuid4().hex, self._store._ttl)

    def read(self, cursor: Cursor) -> Changes:
        tail = self._store._backend.read(self._ref, cursor)
        with self._store._decoding():
            return Changes(
                tail.start.generation,
                [Message.from_json(json.loads(body)) for body in tail.messages],
                [_summary(json.loads(body)) for body in tail.summaries],
                rewound=tail.start.generation == cursor.generation and tail.start != cursor,
            )

    def add_summary(self, generation: str, summary: RollingSummary) -> None:
        body = {name: getattr(summary, name) for name in ("text", "covers", "model", "cap")}
        body |= {"skipped": summary.skipped} if summary.skipped else {}
        self._store._backend.add_summary(self._ref, generation, dump(body))


def _summary(body: dict[str, Any]) -> RollingSummary:
    skipped = tuple((start, stop) for start, stop in body.get("skipped", ()))
    return RollingSummary(body["text"], body["covers"], body["model"], body["cap"], skipped)


def _ref(conversation_id: str, owner: Owner) -> Ref:
    require_text("conversation_id", conversation_id)
    escaped = escape(conversation_id)
    return Ref(digest(escaped), escaped, _owner(owner))


def _owner(owner: Owner) -> Owner:
    if owner is None or owner is ANY_OWNER:
        return owner
    require_text("owner", owner)
    return escape(owner)
