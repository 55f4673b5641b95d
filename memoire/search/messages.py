"""Search one conversation for the messages that bear on a question."""

import threading
from collections.abc import Sequence

from memoire.messages import Message
from memoire.search.index import Index


class MessageIndex:
    def __init__(self) -> None:
        self._index = Index()
        self._lock = threading.Lock()

    def ranked(self, question: str, messages: Sequence[Message]) -> list[int]:
        size = len(messages)
        with self._lock:
            for message in messages[len(self._index) :]:
                self._index.add(f"{message.name or ''} {message.text}")
        scores: dict[int, float] = {}
        for position, score in self._index.best(question, 100, first=size):
            for near in range(max(0, position - 2), min(size, position + 3)):
                scores[near] = scores.get(near, 0.0) + score * 0.5 ** abs(near - position)
        return sorted(scores, key=scores.__getitem__, reverse=True)
