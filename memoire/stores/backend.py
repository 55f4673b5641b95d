"""What `Store` asks of memory, SQL and Redis. They keep text, and know nothing of messages."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Final, Literal, NamedTuple, Protocol

from memoire.errors import MemoireError
from memoire.stores.base import Cursor

SECOND = 1_000_000
"""Times and durations are whole microseconds."""
COUNTER_LIFE = 3 * 24 * 3600 * SECOND
CONNECT_SECONDS = 4
SILENCE_SECONDS = 8
"""How long a server may leave a request unanswered before it is taken to be down."""

Label = Literal["title", "notes"]


class StoreError(MemoireError):
    """A store could not do what was asked."""


class _AnyOwner(Enum):
    ANY_OWNER = "ANY_OWNER"


ANY_OWNER: Final = _AnyOwner.ANY_OWNER
"""Give it as `owner` to reach every conversation, as an administrator would."""
Owner = str | None | _AnyOwner
"""`None` reaches only the conversations that have no owner."""


def reaches(owner: Owner, recorded_owner: str | None) -> bool:
    return owner is ANY_OWNER or owner == recorded_owner


@dataclass(frozen=True)
class Ref:
    """A conversation, and the owner in whose name it is opened, both escaped."""

    key: str
    id: str
    owner: Owner = None

    @property
    def new_owner(self) -> str | None:
        """Whom the conversation belongs to, if this starts it."""
        return None if self.owner is ANY_OWNER else self.owner

    def require_access(self, recorded_owner: str | None) -> None:
        if not reaches(self.owner, recorded_owner):
            raise StoreError("store_other_owner")


class Tail(NamedTuple):
    """What follows `start`. An absent conversation has an empty generation."""

    start: Cursor = Cursor()
    messages: Sequence[str] = ()
    summaries: Sequence[str] = ()


class Entry(NamedTuple):
    id: str
    title: str
    owner: str | None
    messages: int
    updated: int


class Backend(Protocol):
    """Each method is atomic, and treats an expired conversation as absent."""

    def read(self, ref: Ref, cursor: Cursor) -> Tail: ...

    def append(self, ref: Ref, bodies: Sequence[str], generation: str, ttl: int | None) -> None:
        """`generation` is used only if this starts the conversation."""

    def add_summary(self, ref: Ref, generation: str, body: str) -> None: ...

    def delete(self, ref: Ref) -> None: ...

    def entries(self, owner: Owner) -> list[Entry]: ...

    def notes(self, ref: Ref) -> str | None: ...

    def label(self, ref: Ref, label: Label, text: str) -> bool:
        """False if there is no such conversation."""

    def count(self, key: str, amount: int, limit: int | None) -> int | None: ...

    def close(self) -> None: ...


def resume(cursor: Cursor, end: Cursor) -> Cursor:
    """Where a reader goes on from. One that is ahead has seen writes that the server lost."""
    ahead = cursor.messages > end.messages or cursor.summaries > end.summaries
    return Cursor(end.generation) if ahead or cursor.generation != end.generation else cursor


def passes(total: int, amount: int, limit: int | None) -> bool:
    return amount > 0 and limit is not None and total + amount > limit


class Clock:
    """The time, never the same twice, so that lists keep their order where ticks are long."""

    def __init__(self) -> None:
        self._last = 0

    def __call__(self) -> int:
        now = self._last = max(time.time_ns() // 1000, self._last + 1)
        return now
