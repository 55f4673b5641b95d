"""Rank passages for a query: the query goes in, the best passages' numbers come out.

Each concept of the query counts once, by its rarity and by where a passage has it: heading, parent
heading or text. A passage that misses most of the query, or is about another place, is left out.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from memoire.documents.headings import without_number
from memoire.messages import Passage
from memoire.search import fold, terms
from memoire.search.concepts import OTHER, Concept, concepts, meanings_in, names_in, places_in
from memoire.search.index import rarity
from memoire.search.passages import SYNONYM, WITHIN, Field, about_another_place
from memoire.search.subjects import PRONOUN

_HEADING, _PARENT, _DOCUMENT = 1.2, 0.8, 0.25
_LIGHT = 0.3
_EARLIER = 0.5
_ENOUGH = 0.45
"""The share of a query that a passage must have. Less will do with a match in its heading."""
_IN_PASSING = 0.5
_FAR_BEHIND = 0.35


class Ranking:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        paths = [passage.title.split(WITHIN) for passage in passages]
        # A document's own title is over all its passages, and tells none from another.
        under = Counter(path[0] for path in paths if len(path) > 1)
        roots = {path[0] for path in paths if len(path) > 2}
        roots |= {name for name, count in under.items() if count > 0.7 * len(paths)}
        own = [path[1:] if len(path) > 1 and path[0] in roots else path for path in paths]
        self._titles = [" , ".join(map(without_number, path)) for path in own]
        self._texts = Field(passage.text for passage in passages)
        self._headings = Field(path[-1] for path in paths)
        self._parents = Field(" ".join(path[:-1]) for path in own)
        self._roots = Field(path[0] if path[0] in roots else "" for path in paths)
        self._named = self._told_apart_by_name(paths)

    def best(self, query: str, limit: int, earlier: Sequence[str] = ()) -> list[int]:
        own = concepts(query)
        carried = self._carried(query, earlier)
        asked = [*own, *carried]
        matches = {concept: self._matches(concept) for concept in asked}
        weights = {concept: self._weight(concept, found) for concept, found in matches.items()}
        weights |= {concept: weights[concept] * share for concept, share in carried.items()}
        # "Hotels in other cities" is the answer for a city that has no article of its own.
        elsewhere = any(concept.place and not matches[concept] for concept in asked)
        general = self._matches(Concept(OTHER, frozenset({OTHER}))) if elsewhere else {}
        # A topic is too loose to show on its own that a passage bears on the query.
        firm = [replace(c, topics=frozenset()) for c in asked if not (c.light or c.place)]
        headings = {concept: self._headings.matches(concept) for concept in firm}
        headed = set().union(*headings.values())
        # Taxis have an article of their own: the one on hotels that mentions them comes after it.
        elsewhere_headed = [
            found.keys() | self._parents.matches(concept).keys()
            for concept, found in headings.items()
            if any(match > SYNONYM for match in found.values())
        ]
        sure = {n for concept in firm for n in self._matches(concept)}
        scores = {}
        for n in {n for concept in asked if not concept.light for n in matches[concept]}:
            held = [concept for concept in asked if n in matches[concept]]
            share = sum(weights[concept] for concept in held) / sum(weights.values())
            if _bears(asked, held, share, n in headed) and (n in sure or share > 0.6):
                score = sum(weights[concept] * matches[concept][n] for concept in held)
                scores[n] = score * share * (1 + 0.4 * min(1.0, general.get(n, 0.0)))
                scores[n] *= _IN_PASSING ** sum(n not in titled for titled in elsewhere_headed)
        kept: list[int] = []
        for n in sorted(scores, key=lambda n: (-scores[n], n)):
            if len(kept) == limit or (kept and scores[n] < _FAR_BEHIND * scores[kept[0]]):
                break
            missing = [
                c for c in asked if (c.place or (c.name and c in own)) and n not in matches[c]
            ]
            repeated = any(self._passages[n] == self._passages[other] for other in kept)
            if not repeated and not self._about_another(n, asked, missing):
                kept.append(n)
        return kept

    def _carried(self, query: str, earlier: Sequence[str]) -> dict[Concept, float]:
        """The concepts that earlier questions add, each question at half the weight of the next."""
        carried: dict[Concept, float] = {}
        for age, (later, text) in enumerate(pairwise([query, *earlier]), 1):
            known = [*concepts(query), *carried]
            # A place replaces a place. A subject replaces a subject, unless "it" keeps the old one.
            subjects = [] if PRONOUN.search(fold(later)) else [c for c in known if not c.light]
            for old in concepts(text):
                repeated = any(c.term == old.term or (c.place and old.place) for c in known)
                if not repeated and not any(self._are_rivals(c, old) for c in subjects):
                    carried[old] = _EARLIER**age
        return carried

    def _are_rivals(self, one: Concept, other: Concept) -> bool:
        """True for "trains" and "taxis": each is in some titles, and no title has both."""
        fields = self._headings, self._parents
        ours, theirs = (
            {n for field in fields for n, match in field.matches(c).items() if match > SYNONYM}
            for c in (one, other)
        )
        return bool(ours and theirs) and ours.isdisjoint(theirs) and one.place == other.place

    def _matches(self, concept: Concept) -> dict[int, float]:
        found = self._texts.matches(concept)
        titled: dict[int, float] = {}
        fields = (self._roots, _DOCUMENT), (self._parents, _PARENT), (self._headings, _HEADING)
        for field, weight in fields:
            for n, match in field.matches(concept).items():
                titled[n] = max(titled.get(n, 0.0), weight * match)
        for n, match in titled.items():
            text = found.get(n, 0.0)
            if concept.place:  # what says "Berlin" most is most about Berlin
                found[n] = min(match, 0.6) + text
            else:
                found[n] = max(text, match * 1.4) + 0.4 * min(text, match)
        return found

    def _weight(self, concept: Concept, found: dict[int, float]) -> float:
        size = len(self._passages)
        if not found:
            return 0.0 if concept.light else 0.3 if concept.place else 0.5 + 0.6 * rarity(1, size)
        weight = 0.5 + rarity(sum(min(1.0, match) for match in found.values()), size)
        return weight * (_LIGHT if concept.light else 0.7 if concept.place else 1.0)

    def _about_another(self, n: int, asked: Sequence[Concept], missing: Sequence[Concept]) -> bool:
        if not missing:
            return False
        wanted = {concept.term for concept in asked}
        if self._named[n] and wanted.isdisjoint(self._named[n]):
            return True
        passage = Passage(self._titles[n], self._passages[n].text)
        return any(concept.place for concept in missing) and about_another_place(passage, wanted)

    def _told_apart_by_name(self, paths: Sequence[list[str]]) -> list[set[str]]:
        """For each title, the names that alone set it apart from another: "Error E4"."""
        names = set().union(
            *map(names_in, self._titles), *(names_in(p.text) for p in self._passages)
        )
        # A one-word heading beside "Berlin" is a place too, even one that the lexicon lacks.
        single = [(tuple(p[:-1]), without_number(p[-1])) for p in paths if len(p) > 1]
        single = [(parent, name) for parent, name in single if " " not in name]
        by_place = {parent for parent, name in single if places_in(name)}
        towns = {
            t for p, name in single if p in by_place and not meanings_in(name) for t in terms(name)
        }
        names |= towns
        found = [set(terms(title)) for title in self._titles]
        families: dict[frozenset[str], list[set[str]]] = {}
        for title in found:
            families.setdefault(frozenset(title - names), []).append(title)
        shared = {rest: set.intersection(*titles) for rest, titles in families.items()}
        return [t - shared[frozenset(t - names)] if t - names else t & towns for t in found]


def _bears(asked: Sequence[Concept], held: Sequence[Concept], share: float, headed: bool) -> bool:
    subjects = [concept for concept in asked if not (concept.light or concept.place)]
    met = sum(concept in held for concept in subjects)
    if subjects and not met:  # "the weather in Paris" is not answered by all that names Paris
        return False
    return share >= _ENOUGH or (share >= _ENOUGH / 2 and (headed or met > 1))
