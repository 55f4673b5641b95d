"""Look for a question's concepts in passages. Both the ranking and the reader use this."""

import math
import re
from collections.abc import Iterable

from memoire.messages import Passage
from memoire.search.concepts import OTHER, Concept, meanings_in, places_in, root
from memoire.search.index import Index, rarity
from memoire.search.sentences import sentences
from memoire.search.terms import STOP_WORDS, words

WITHIN = " › "
"""Between a heading and its parent, in a title."""
TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
# What a match counts for, against 1 for the word itself in the text.
SYNONYM, _SAME_STEM, _TOPIC = 0.75, 0.55, 0.45
_FIGURE_OR_ROW = re.compile(r"\d|\| *\w")


class Field:
    """An index of short texts, such as all the titles or all the lines of a passage."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._index = Index()
        for text in texts:
            roots = ["~" + root(word) for word in words(text) if word not in STOP_WORDS]
            self._index.add(text, [*meanings_in(text), *roots])

    def matches(self, concept: Concept) -> dict[int, float]:
        """How well each text has the concept: about 1 for the word itself, once."""
        keys = {"#" + topic: _TOPIC for topic in concept.topics}
        keys |= {"#" + meaning: SYNONYM for meaning in concept.synonyms}
        keys |= {concept.term: _SAME_STEM, "#~" + concept.root: 1.0}
        found: dict[int, float] = {}
        for key, weight in keys.items():
            scores = self._index.scores_for({key: 1.0})
            # Rarity belongs to the concept, not to whichever of its words a text happens to use.
            rare = rarity(len(scores), len(self._index))
            for number, score in scores.items():
                found[number] = max(found.get(number, 0.0), weight * math.sqrt(score / rare))
        return found


def about_another_place(passage: Passage, wanted: set[str]) -> bool:
    """Whether a passage's rule holds only for places that are not among these terms."""
    if OTHER in meanings_in(passage.title):
        return False
    places = places_in(passage.title)
    if not places and OTHER not in meanings_in(passage.text):
        figures = [line for line in sentences(passage.text) if _FIGURE_OR_ROW.search(line)]
        if any(map(places_in, figures[:1] + [line for line in figures if "|" in line][:2])):
            places = places_in(" ".join(figures))
    return bool(places) and places.isdisjoint(wanted)
