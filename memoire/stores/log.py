"""A `Memory`'s copy of its history, kept up to date by reading only what is new."""

import threading
from bisect import bisect_right, insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from memoire.messages import Message, RollingSummary
from memoire.stores.base import Cursor, History, Journal
from memoire.stores.process import MirroredHistory
from memoire.transcript import Derived


@dataclass
class Generation:
    """All that is known since the conversation was last cleared. Clearing starts a new one."""

    name: str = ""
    messages: list[Message] = field(default_factory=list)
    derived: Derived = field(default_factory=Derived)
    summaries: dict[tuple[str, int], list[RollingSummary]] = field(default_factory=dict)
    summaries_read: int = 0

    def hold(self, summary: RollingSummary) -> None:
        insort(self.summaries.setdefault((summary.model, summary.cap), []), summary, key=_covers)

    def summaries_of(self, model: str, cap: int) -> list[RollingSummary]:
        """Those written by this model at this cap, from the one that covers least. It grows."""
        return self.summaries.setdefault((model, cap), [])


class Log:
    def __init__(self, history: History) -> None:
        self._journal = history if isinstance(history, Journal) else MirroredHistory(history)
        self._current = Generation()
        self._lock = threading.RLock()
        self.summarizing: dict[object, Any] = {}
        """What threads share about each model that writes this conversation's summaries."""

    def read(self) -> Generation:
        with self._lock:
            held = self._current
            changes = self._journal.read(Cursor(held.name, len(held.messages), held.summaries_read))
            if changes.generation != held.name or changes.rewound:
                held = self._current = Generation(changes.generation)
            held.messages.extend(changes.messages)
            held.summaries_read += len(changes.summaries)
            for summary in changes.summaries:
                held.hold(summary)
            return held

    def append(self, messages: Sequence[Message]) -> None:
        self._journal.append(messages)

    def add_summary(self, generation: Generation, summary: RollingSummary) -> bool:
        """False if the conversation was cleared meanwhile: the summary is then thrown away."""
        self._journal.add_summary(generation.name, summary)
        return self.read() is generation

    def summaries(self) -> list[RollingSummary]:
        """All of them, whichever model wrote them."""
        chains = list(self.read().summaries.values())  # a copy, since another thread may add one
        return [summary for chain in chains for summary in chain]

    def add_summaries(self, summaries: Iterable[RollingSummary]) -> None:
        """Take over those of another copy of the conversation."""
        for summary in summaries:
            self.add_summary(self.read(), summary)

    def clear(self) -> None:
        with self._lock:
            self._journal.clear()
            self._current = Generation()


def within(summaries: Sequence[RollingSummary], length: int) -> Sequence[RollingSummary]:
    """Those that cover no more than the first `length` messages."""
    return summaries[: bisect_right(summaries, length, key=_covers)]


def _covers(summary: RollingSummary) -> int:
    return summary.covers
