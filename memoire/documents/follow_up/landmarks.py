"""What the documents say about their own words: which are names, and which head what.

Each sentence or table row is a spot, under a label: its passage's title and the head of its row,
or the opening of its paragraph where the title covers several.
Two questions that differ by one thing lead to two spots whose labels differ by that thing.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from memoire.documents.paragraphs import paragraphs, subject_of
from memoire.messages import Passage
from memoire.search import fold, terms
from memoire.search.terms import WORD

_BREAK = re.compile(r"\n|(?<=[.!?])\s")
_HEAD = re.compile(r"[\s|*•-]{0,6}([^|:\t]{1,40})(?:[|\t]|:(?!\d))")
_CELL = re.compile(r"[|\t]")
_NUMBERING = re.compile(r"\b(?:article|section|§) ?[\d.]+|\b\d+(?:\.\d+)+|^\d+[.)]", re.IGNORECASE)
_LIST = re.compile(r" (?:and|et|&) |,")
_MOST_PASSAGES = 50
"""How many of the best passages are read sentence by sentence."""


@dataclass(frozen=True)
class Spot:
    label: frozenset[str] = frozenset()
    sentence: frozenset[str] = frozenset()
    passage: frozenset[str] = frozenset()


class Landmarks:
    def __init__(self, passages: tuple[Passage, ...]) -> None:
        self._spots: list[list[Spot]] = []
        self._found: dict[str, dict[int, int]] = defaultdict(dict)
        capitals: Counter[str] = Counter()
        sharing = Counter(passage.title for passage in passages)
        for number, passage in enumerate(passages):
            title = _heading(passage.title)
            whole = frozenset(terms(f"{passage.title} {passage.text}"))
            self._spots.append(spots := [Spot(title, title, whole)])
            for opening, line in _lines(passage.text, sharing[passage.title] > 1):
                head = _HEAD.match(line)
                label = title.union(terms(head[1] if head else opening))
                spots.append(Spot(label, label.union(terms(line)), whole))
                for word in WORD.findall(_CELL.split(line)[0])[1:]:
                    capitals[word.lower()] += 1 if word[0].isupper() else -1
            labelled = title.union(*(spot.label for spot in spots))
            for term in whole:
                self._found[term][number] = 3 if term in labelled else 1
        titles = Counter(term for spots in self._spots for term in spots[0].label)
        self.everywhere = frozenset(t for t, n in titles.items() if n > 0.8 * len(passages))
        """Terms of the document's own title, which tell no passage from another."""
        self.names = frozenset(fold(word) for word, lead in capitals.items() if lead > 0)
        """Folded words that usually take a capital in mid-sentence."""

    def __contains__(self, term: str) -> bool:
        return term in self._found

    def spot(self, wanted: frozenset[str], context: frozenset[str] = frozenset()) -> Spot:
        """Where the documents speak of `wanted`, as near to `context` as they get."""
        weights = {
            term: (4 if term in wanted else 1) * math.log(2 + len(self._spots) / len(found))
            for term in sorted(wanted | context)
            if (found := self._found.get(term))
        }
        scores: dict[int, float] = {n: 0 for t in weights if t in wanted for n in self._found[t]}
        for term, weight in weights.items():
            for number, strength in self._found[term].items():
                if number in scores:
                    scores[number] += weight * strength
        best = sorted(scores, key=lambda number: -scores[number])[:_MOST_PASSAGES]
        spots = (spot for number in best for spot in self._spots[number])
        return max(spots, key=lambda spot: _fit(spot, weights), default=Spot())


def _lines(text: str, shares_title: bool) -> Iterator[tuple[str, str]]:
    """Each sentence or row, after the subject of its paragraph if the title doesn't give it."""
    parts = paragraphs(text)
    for part in parts:
        lines = list(filter(None, _BREAK.split(part)))
        untitled = lines and (shares_title or len(parts) > 1) and not _CELL.search(lines[0])
        opening = " ".join(subject_of(lines[0])) if untitled else ""
        yield from ((opening, line) for line in lines)


def _heading(title: str) -> frozenset[str]:
    """Under "Trains and flights › Trains", only trains are spoken of."""
    *above, own = _NUMBERING.sub(" ", title).split("›")
    return frozenset(terms(" ".join([*(part for part in above if not _LIST.search(part)), own])))


def _fit(spot: Spot, weights: Mapping[str, float]) -> float:
    return sum(
        weight * (1.5 * (term in spot.label) + 0.7 * (term in spot.sentence) + 1)
        for term, weight in weights.items()
        if term in spot.passage
    )


@lru_cache(maxsize=4)
def landmarks_of(passages: tuple[Passage, ...]) -> Landmarks:
    return Landmarks(passages)
