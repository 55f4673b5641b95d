"""A BM25 index that only grows, and can be searched as it stood at any earlier size."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from memoire.search import lexicon
from memoire.search.terms import LONGEST_WORD, STOP_WORDS, term, words
from memoire.text.caching import cached_if_short

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_WORDS_HELD = 50_000


def rarity(holders: float, size: int) -> float:
    """How much a key tells, when this many of `size` texts hold it."""
    return math.log(1 + (size - holders + 0.5) / (holders + 0.5))


class Index:
    """Texts, numbered from 0 as they are added. One thread may add while others search."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        # For each key: the texts that hold it, in rising order, and how often each does.
        self._postings: dict[str, tuple[list[int], list[int]]] = {}
        self._lengths: list[int] = []
        self._totals = [0]  # _totals[n] is the length of the first n texts together
        for text in texts:
            self.add(text)

    def __len__(self) -> int:
        return len(self._totals) - 1

    def add(self, text: str, topics: Iterable[str] = ()) -> int:
        """Index a text, under these topics as well as its words', and return its number."""
        return self.add_keys(keys_in(text), topics)

    def add_keys(self, found: Sequence[tuple[str, ...]], topics: Iterable[str] = ()) -> int:
        """The same, for a text that `keys_in` has read."""
        number, length = len(self), len(found)
        keys = Counter(chain.from_iterable(found))
        keys.update("#" + topic for topic in topics)
        for key, count in keys.items():
            numbers, counts = self._postings.setdefault(key, ([], []))
            counts.append(count)
            numbers.append(number)
        self._lengths.append(length)
        self._totals.append(self._totals[-1] + length)  # last: this makes the text visible
        return number

    def scores_for(
        self, keys: Mapping[str, float], *, first: int | None = None, effort: float = math.inf
    ) -> dict[int, float]:
        """The score, above 0, of each text that holds one of these weighted terms or `#topics`.

        With `first`, exactly what an index of only that many texts would give.

        The keys that tell most go first. Once `effort` texts have been read, the rest are left
        out: they are the commonest, which cost most and change least.
        """
        size = len(self) if first is None else max(0, min(first, len(self)))
        scores: dict[int, float] = {}
        if not self._totals[size]:
            return scores
        base = _SATURATION * (1 - _LENGTH_EFFECT)
        per_word = _SATURATION * _LENGTH_EFFECT * size / self._totals[size]
        lengths = self._lengths
        known = []
        for key, weight in keys.items():
            if key in self._postings and (holders := bisect_left(self._postings[key][0], size)):
                known.append((weight * rarity(holders, size) * (_SATURATION + 1), key, holders))
        for ceiling, key, holders in sorted(known, reverse=True):
            numbers, counts = self._postings[key]
            for number, count in zip(numbers[:holders], counts, strict=False):
                gain = ceiling * count / (count + base + per_word * lengths[number])
                scores[number] = scores[number] + gain if number in scores else gain
            if (effort := effort - holders) <= 0:
                break
        return scores


class _WordKeys(dict[str, tuple[str, ...]]):
    """For each word, its term and its topics; nothing for a stop word."""

    def __missing__(self, word: str) -> tuple[str, ...]:
        topics = ("#" + topic for topic in lexicon.meaning(word).evokes)
        keys = () if word in STOP_WORDS else (term(word), *topics)
        if len(self) >= _WORDS_HELD:
            self.clear()
        if len(word) <= LONGEST_WORD:
            self[word] = keys
        return keys


_WORD_KEYS = _WordKeys()


@cached_if_short
def keys_in(text: str) -> list[tuple[str, ...]]:
    """For each word that counts, its term and then its `#topics`."""
    return list(filter(None, map(_WORD_KEYS.__getitem__, words(text))))
