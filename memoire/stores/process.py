"""Histories that live in the process."""

import threading
import uuid
from collections.abc import Sequence

from memoire.errors import require_type
from memoire.messages import Message, RollingSummary
from memoire.stores.base import Changes, Cursor, History, Journal


class ProcessHistory(Journal):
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
