"""Which passages bear on a query, and in what order."""

from collections.abc import Sequence

from memoire.messages import Passage
from memoire.search import Index


class Ranking:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._index = Index(f"{p.title} {p.title} {p.text}" for p in passages)

    def best(self, query: str, limit: int) -> list[int]:
        return [number for number, _ in self._index.best(query, limit)]
