"""Decide which words of the earlier question a new phrase stands instead of."""

from dataclasses import dataclass

from memoire.documents.follow_up.grammar import ATTRIBUTES, CONDITIONS, GENERIC
from memoire.documents.follow_up.landmarks import Landmarks, Spot
from memoire.documents.follow_up.phrases import Phrase, Sentence, Word
from memoire.search import fold

_ENOUGH = 1.0
"""Below this likeness a phrase replaces nothing: it is a condition, and is added."""
_LOCATING = frozenset({"a", "in", "en", "at", "to", "dans"})


@dataclass(frozen=True)
class Move:
    """Where the earlier question led in the documents, and where the fragment leads."""

    landmarks: Landmarks
    origin: Spot
    target: Spot

    def leaves(self, word: Word) -> bool:
        return bool(word.terms & self.origin.label) and not word.terms <= self.target.label

    @property
    def is_sideways(self) -> bool:
        """Whether the two titles are siblings, as "Dublin office" and "Tallinn office" are."""
        return bool(self.origin.label & self.target.label - self.landmarks.everywhere)

    def lacks(self, word: Word) -> bool:
        known = any(term in self.landmarks for term in word.terms)
        return known and bool(self.target.passage) and not word.terms <= self.target.sentence


def places_for(pieces: list[Phrase], earlier: Sentence, move: Move) -> dict[int, Phrase]:
    """What each piece replaces, by its rank. The surest pairs are made first."""
    around = {at: p for p in earlier.phrases() for at in range(p.first, p.last + 1)}
    pairs = [
        (_likeness(piece, word, around.get(at), move), number, at)
        for number, piece in enumerate(pieces)
        for at, word in enumerate(earlier.words)
        if word.terms
    ]
    places: dict[int, Phrase] = {}
    taken: set[int] = set()
    for score, number, at in sorted(pairs, reverse=True):
        if score >= _ENOUGH and number not in places and at not in taken:
            whole = around.get(at) or earlier.phrase(at, at)
            places[number] = _extent(pieces[number], whole, at, move, taken)
            taken.update(range(places[number].opening, places[number].last + 1))
    return places


def _likeness(piece: Phrase, word: Word, around: Phrase | None, move: Move) -> float:
    """How likely the piece is to stand instead of this word of the earlier question."""
    preposition = fold(around.preposition) if around else ""
    score = _kinship(piece, word, preposition)
    if word.terms & piece.terms and word.counts:
        return 9 if word.kind == piece.kind else 6 + (piece.kind == "noun")
    if any(word.topics & other.topics for other in piece.words):
        score += 2
    if word.kind == "noun" and piece.kind == "noun":
        asks = piece.words[-1 if not piece.sentence.french else 0].key in ATTRIBUTES
        asked = word.key in ATTRIBUTES
        score += 4 if asks and asked else -1.2 * asked
        score += 0.5 * (not piece.preposition and not asked and not asks)
    if around and piece.article and not (piece.preposition or preposition):
        # "And the sauna?" has the shape of "the pool".
        score += 0.6 * (word.kind == piece.kind == "noun" and around.article == piece.article)
    if word.kind == piece.kind == "name" and not word.text.islower():
        score += 1  # surer than a word that only the documents write with a capital
    if word.key in GENERIC and around and around.kind == "name":
        score -= 4
    if piece.preposition:
        same = fold(piece.preposition) == preposition
        opposed = fold(piece.preposition) in CONDITIONS
        if same or (opposed and preposition in CONDITIONS):
            score += 1.2
        elif opposed or (piece.kind == "noun" and fold(piece.preposition) in _LOCATING):
            score -= 2.5 if preposition else 7 if opposed else 4.5
    heads = bool(piece.terms & move.target.label)
    if move.leaves(word):
        score += (3 + 1.5 * move.is_sideways) if heads else 0.5
    elif word.terms <= move.target.label:
        score -= 0 if piece.terms <= move.origin.label else 2.5
    elif move.lacks(word):
        score += 0.8 if heads else 1.5
    elif word.terms <= move.target.sentence:
        score -= 0.6
    return score + 0.2 * bool(around and around.article == piece.article)


def _kinship(piece: Phrase, word: Word, preposition: str) -> float:
    kinds = {piece.kind, word.kind}
    if len(kinds) == 1:
        return 1.2 if word.kind == "noun" else 5
    if word.kind == "verb":
        return -2.5 if piece.kind in ("noun", "name") else -9
    if kinds == {"name", "place"}:
        return 4 if preposition in _LOCATING else 1
    if kinds == {"name", "noun"}:
        return 0.3 if word.kind == "noun" else 0
    if kinds == {"name", "number"}:
        return 4 if piece.kind == "number" else -1
    if "place" in kinds and "noun" in kinds:
        located = preposition in _LOCATING and (
            piece.kind == "place" or fold(piece.preposition) in _LOCATING
        )
        return 1.5 if located else -2.8
    return -2.8


def _extent(piece: Phrase, around: Phrase, at: int, move: Move, taken: set[int]) -> Phrase:
    """The whole of what is replaced: "New York", "annual leave", but only "hôtel"."""
    earlier = around.sentence
    word = earlier.words[at]
    shared = [i for i, new in enumerate(piece.words) if new.terms & word.terms]

    def goes(other: Word, step: int) -> bool:
        if other.terms & piece.terms:
            return True
        if word.kind in ("place", "name") and other.kind == word.kind:
            return piece.kind != "number" and not (other.terms <= move.target.label and not shared)
        if shared:
            # "Sick leave" has a word before "leave": it stands for the one in "annual leave".
            room = shared[0] > 0 if step < 0 else shared[0] < len(piece.words) - 1
            alike = other.kind == "noun" or other.kind == piece.kind or move.leaves(other)
            return room and alike and (other.key not in ATTRIBUTES or move.leaves(other))
        if other.kind != "noun":
            return False
        if other.key in GENERIC and all(each.kind == "name" for each in (word, *piece.words)):
            return False  # "Business" is a plan too
        if (other.key in ATTRIBUTES) != (word.key in ATTRIBUTES):
            both = move.leaves(other) and move.leaves(word)
            return word.kind == "noun" and (both or _both_unsaid(word, other, move))
        if move.target.passage and piece.terms & move.target.label:
            return not other.terms <= move.target.label and (
                move.leaves(other)
                or not other.terms <= move.target.passage
                or not move.leaves(word)
            )
        return word.kind == "noun" == piece.kind and not other.terms <= move.target.sentence

    ends = []
    for step, limit in ((-1, around.first), (1, around.last)):
        end = at
        for other in range(at + step, limit + step, step):
            if earlier.words[other].counts:
                if other in taken or not goes(earlier.words[other], step):
                    break
                end = other
        ends.append(end)
    return earlier.phrase(*ends)


def _both_unsaid(word: Word, other: Word, move: Move) -> bool:
    return not move.leaves(word) and move.lacks(word) and move.lacks(other)
