"""A conversation in the process: a `Memory`'s copy of its history, and the default history."""

import threading
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from memoire.errors import require_type
from memoire.messages import Message, RollingSummary
from memoire.stores.base import Changes, Cursor, History, Journal
from memoire.transcript import Derived, Summaries


@dataclass
class Generation:
    """All that is known since the conversation was last cleared. Clearing starts a new one."""

    name: str = ""
    messages: list[Message] = field(default_factory=list)
    derived: Derived = field(default_factory=Derived)
    summaries: Summaries = field(default_factory=Summaries)
    summaries_read: int = 0


class Log:
    """The copy of a history, kept up to date by reading only what is new."""

    def __init__(self, history: History) -> None:
        self._journal = history if isinstance(history, Journal) else MirroredHistory(history)
        self._current = Generation()
        self._lock = threading.RLock()

    def read(self) -> Generation:
        with self._lock:
            held = self._current
            changes = self._journal.read(Cursor(held.name, len(held.messages), held.summaries_read))
            if changes.generation != held.name or changes.rewound:
                held = self._current = Generation(changes.generation)
            held.messages.extend(changes.messages)
            held.summaries_read += len(changes.summaries)
            for summary in changes.summaries:
                held.summaries.add(summary)
            return held

    def append(self, messages: Sequence[Message]) -> None:
        self._journal.append(messages)

    def add_summary(self, generation: Generation, summary: RollingSummary) -> bool:
        """False if the conversation was cleared meanwhile: the summary is then thrown away."""
        self._journal.add_summary(generation.name, summary)
        return self.read() is generation

    def summaries(self) -> list[RollingSummary]:
        """All of them, whichever model wrote them."""
        return list(self.read().summaries)

    def add_summaries(self, summaries: Iterable[RollingSummary]) -> None:
        """Take over those of another copy of the conversation."""
        generation = self.read()  # a store that is down fails here, even with no summary
        for summary in summaries:
            self.add_summary(generation, summary)

    def clear(self) -> None:
        with self._lock:
            self._journal.clear()
            self._current = Generation()


class ProcessHistory(Journal):
    """A history that lasts as long as the process."""

    def __init__(self, messages: Sequence[Message] = ()) -> None:
        self._lock = threading.RLock()
        self._restart(messages)

    def _restart(self, messages: Sequence[Message] = ()) -> None:
        self._generation = uuid.uuid4().hex
        self._messages = list(messages)
        self._summaries: list[RollingSummary] = []

    def clear(self) -> None:
        with self._lock:
            self._restart()

    def append(self, messages: Sequence[Message]) -> None:
        with self._lock:
            self._messages.extend(messages)

    def read(self, cursor: Cursor) -> Changes:
        with self._lock:
            if cursor.generation != self._generation:
                cursor = Cursor()
            messages = self._messages[cursor.messages :]
            return Changes(self._generation, messages, self._summaries[cursor.summaries :])

    def add_summary(self, generation: str, summary: RollingSummary) -> None:
        with self._lock:
            if generation == self._generation:
                self._summaries.append(summary)


class MirroredHistory(ProcessHistory):
    """A user's own history, which has only the three public methods, followed in the process.

    It is read whole each turn, since nothing else tells what has changed in it.
    """

    def __init__(self, history: History) -> None:
        super().__init__()
        self._history = history

    def clear(self) -> None:
        with self._lock:
            self._history.clear()
            self._restart()

    def append(self, messages: Sequence[Message]) -> None:
        with self._lock:
            for message in messages:
                self._history.add_message(message)

    def read(self, cursor: Cursor) -> Changes:
        with self._lock:
            now, known = list(self._history.messages), len(self._messages)
            continues = now[:known] == self._messages
            for item in now[known if continues else 0 :]:
                require_type("Each of history.messages", item, Message)
            if continues:
                self._messages.extend(now[known:])
            else:
                self._restart(now)
            return super().read(cursor)
