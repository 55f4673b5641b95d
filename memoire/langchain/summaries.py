"""Where a step finds the summaries already paid for, and keeps the new ones.

A step is handed a bare list of messages. Each class here presents that list to `Memory` for one
turn: the past, then the question. Neither ever stores a message.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property

from memoire.messages import Message, RollingSummary
from memoire.stores.log import Generation, Log
from memoire.transcript import Derived

_CACHED = 2048
_STILL_USEFUL = 3


class StoredTurn(Log):
    """For a past that is the start of a stored conversation: its summaries are the store's."""

    def __init__(self, log: Log, stored: Generation, messages: list[Message]) -> None:
        self._log, self._stored = log, stored
        # What is derived from the past holds for the store's too. Tool steps may never be stored.
        derived = stored.derived if messages[-1].role == "user" else Derived()
        self._current = Generation(stored.name, messages, derived, stored.summaries)
        self.summarizing = log.summarizing

    def read(self) -> Generation:
        return self._current

    def add_summary(self, generation: Generation, summary: RollingSummary) -> bool:
        return self._log.add_summary(self._stored, summary)


class SummaryCache:
    """One step's latest summaries, each under a digest of all the messages that it covers."""

    def __init__(self) -> None:
        self._held: OrderedDict[bytes, RollingSummary] = OrderedDict()
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._held)

    def find(self, digests: Sequence[bytes]) -> list[RollingSummary]:
        with self._lock:
            found = [digest for digest in digests if digest in self._held]
            for digest in found[-_STILL_USEFUL:]:
                self._held.move_to_end(digest)
            return [self._held[digest] for digest in found]

    def add(self, digest: bytes, summary: RollingSummary) -> None:
        with self._lock:
            self._held[digest] = summary
            if len(self._held) > _CACHED:
                self._held.popitem(last=False)


class LooseTurn(Log):
    """For any other past: only the same messages, word for word, find a summary again."""

    def __init__(self, cache: SummaryCache, messages: list[Message]) -> None:
        self._cache = cache
        self._current = Generation(messages=messages)
        self.summarizing = {}
        for summary in cache.find(self._digests) if cache else ():
            self._current.hold(summary)

    def read(self) -> Generation:
        return self._current

    def add_summary(self, generation: Generation, summary: RollingSummary) -> bool:
        self._cache.add(self._digests[summary.covers - 1], summary)
        self._current.hold(summary)
        return True

    @cached_property
    def _digests(self) -> list[bytes]:
        """For each message, a digest of it and of all before it."""
        running, digests = hashlib.sha256(), []
        for m in self._current.messages:
            running.update(repr((m.role, m.content, m.name, m.tool_calls, m.tool_call_id)).encode())
            digests.append(running.digest())
        return digests
