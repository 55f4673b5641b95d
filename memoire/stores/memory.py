"""`memory://`: conversations that last as long as the store that holds them."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from memoire.stores.backend import (
    ANY_OWNER,
    COUNTER_LIFE,
    Clock,
    Entry,
    Label,
    Owner,
    Ref,
    Tail,
    passes,
    reaches,
    resume,
)
from memoire.stores.base import Cursor


@dataclass
class _Conversation:
    id: str
    generation: str
    owner: str | None = None
    title: str = ""
    notes: str | None = None
    updated: int = 0
    expires: int | None = None
    messages: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)


class MemoryBackend:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._now = Clock()
        # Both are in order of expiry, since a store has one time to live.
        self._conversations: OrderedDict[str, _Conversation] = OrderedDict()
        self._counters: OrderedDict[str, tuple[int, int]] = OrderedDict()

    def read(self, ref: Ref, cursor: Cursor) -> Tail:
        with self._holding(ref) as held:
            if held is None:
                return Tail()
            start = resume(cursor, Cursor(held.generation, len(held.messages), len(held.summaries)))
            return Tail(start, held.messages[start.messages :], held.summaries[start.summaries :])

    def append(self, ref: Ref, bodies: Sequence[str], generation: str, ttl: int | None) -> None:
        with self._holding(ref) as held:
            if held is None:
                held = self._conversations[ref.key] = _Conversation(
                    ref.id, generation, ref.new_owner
                )
            self._conversations.move_to_end(ref.key)
            held.messages.extend(bodies)
            held.updated = self._now()
            held.expires = None if ttl is None else held.updated + ttl

    def add_summary(self, ref: Ref, generation: str, body: str) -> None:
        with self._holding(Ref(ref.key, ref.id, ANY_OWNER)) as held:
            if held is not None and held.generation == generation:
                held.summaries.append(body)

    def delete(self, ref: Ref) -> None:
        with self._holding(ref):
            self._conversations.pop(ref.key, None)

    def entries(self, owner: Owner) -> list[Entry]:
        with self._lock:
            self._expire()
            return [
                Entry(held.id, held.title, held.owner, len(held.messages), held.updated)
                for held in self._conversations.values()
                if reaches(owner, held.owner)
            ]

    def notes(self, ref: Ref) -> str | None:
        with self._holding(ref) as held:
            return None if held is None else held.notes

    def label(self, ref: Ref, label: Label, text: str) -> bool:
        with self._holding(ref) as held:
            if held is not None:
                setattr(held, label, text)
            return held is not None

    def count(self, key: str, amount: int, limit: int | None) -> int | None:
        with self._lock:
            now = self._now()
            while self._counters and next(iter(self._counters.values()))[1] <= now:
                self._counters.popitem(last=False)
            total, expires = self._counters.get(key, (0, now + COUNTER_LIFE))
            if passes(total, amount, limit):
                return None
            if amount:
                self._counters[key] = total + amount, expires
            return total + amount

    def close(self) -> None:
        with self._lock:
            self._conversations.clear()

    @contextmanager
    def _holding(self, ref: Ref) -> Iterator[_Conversation | None]:
        with self._lock:
            self._expire()
            held = self._conversations.get(ref.key)
            if held is not None:
                ref.require_access(held.owner)
            yield held

    def _expire(self) -> None:
        now = self._now()
        while self._conversations:
            expires = next(iter(self._conversations.values())).expires
            if expires is None or expires > now:
                return
            self._conversations.popitem(last=False)
