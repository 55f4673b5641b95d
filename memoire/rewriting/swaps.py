"""Put the phrases of a fragment ("Et à Lyon ?") in the earlier question, where they belong."""

from dataclasses import dataclass

from memoire.rewriting.grammar import ATTRIBUTES, CONDITIONS, OF
from memoire.rewriting.landmarks import Landmarks, Spot
from memoire.rewriting.phrases import Phrase, Sentence, Word, edited, spell, terms_of
from memoire.search import fold

_ENOUGH = 1.0
"""Below this likeness a phrase replaces nothing: it is a condition, and is added."""
_LOCATING = frozenset({"a", "in", "en", "at", "to", "dans"})


@dataclass(frozen=True)
class _Move:
    """Where the earlier question led in the documents, and where the fragment leads."""

    landmarks: Landmarks
    origin: Spot
    target: Spot

    def leaves(self, word: Word) -> bool:
        return bool(word.terms & self.origin.label) and not word.terms <= self.target.label

    def lacks(self, word: Word) -> bool:
        known = any(term in self.landmarks for term in word.terms)
        return known and bool(self.target.passage) and not word.terms <= self.target.sentence


def swap(fragment: Sentence, earlier: Sentence, landmarks: Landmarks) -> str | None:
    """The earlier question about the fragment's things, or `None` if they open a new topic."""
    old, new = terms_of(earlier.words), terms_of(fragment.words)
    move = _Move(landmarks, landmarks.spot(old), landmarks.spot(new, old))
    pieces = [part for phrase in _things(fragment) for part in _parts(phrase, old, move)]
    taken: set[int] = set()
    edits, added, surest = [], [], 0.0
    for piece in sorted(pieces, key=lambda piece: piece.kind == "noun"):
        free = [at for at, word in enumerate(earlier.words) if word.terms and at not in taken]
        scores = [(_likeness(piece, earlier, at, move), at) for at in free]
        score, at = max(scores, default=(0.0, 0))
        surest = max(surest, score)
        if score < _ENOUGH:
            added.append(piece)
            continue
        replaced = _extent(piece, earlier, at, move, taken)
        taken.update(range(replaced.opening, replaced.last + 1))
        edits.append(_replacement(piece, replaced))

    kept = [word for at, word in enumerate(earlier.words) if at not in taken and word.counts]
    if not pieces or (_is_unrelated(pieces, kept, move) and not new & old):
        return None
    end = earlier.words[-1].end
    tail = "".join(f" {_condition(piece)}" for piece in sorted(added, key=lambda p: p.first))
    return edited(earlier.text, [*edits, (end, end, tail)])


def _things(fragment: Sentence) -> list[Phrase]:
    """Its phrases, with "Lyon et Lille" as one."""
    found: list[Phrase] = []
    for phrase in fragment.phrases():
        if found and fragment.key(found[-1].last + 1) in ("and", "or", "et", "ou"):
            phrase = fragment.phrase(found.pop().first, phrase.last)
        found.append(phrase)
    return found


def _parts(phrase: Phrase, old: frozenset[str], move: _Move) -> list[Phrase]:
    """Cut "Berlin meals" in two, but not "the Pro plan"."""
    sentence = phrase.sentence
    for at in range(phrase.first + 1, phrase.last + 1):
        if not (sentence.words[at - 1].counts and sentence.words[at].counts):
            continue
        halves = [sentence.phrase(phrase.first, at - 1), sentence.phrase(at, phrase.last)]
        common, proper = sorted(halves, key=lambda half: half.kind != "noun")
        if common.kind != "noun" or any(word.kind == "noun" for word in proper.words):
            continue
        asked = any(word.key in ATTRIBUTES for word in common.words)
        if not common.terms & old and (proper.kind == "place" or (proper.kind == "name" and asked)):
            return halves
    return [phrase]


def _is_unrelated(pieces: list[Phrase], kept: list[Word], move: _Move) -> bool:
    if any(piece.kind != "noun" or piece.preposition for piece in pieces):
        return False
    if not any(piece.terms & move.target.label for piece in pieces):
        return False
    known = [word for word in kept if any(term in move.landmarks for term in word.terms)]
    return len(known) > 1 and not terms_of(known) & move.target.passage


def _likeness(piece: Phrase, earlier: Sentence, at: int, move: _Move) -> float:
    """How likely the piece is to stand instead of the earlier question's word `at`."""
    word = earlier.words[at]
    around = next((p for p in earlier.phrases() if p.first <= at <= p.last), None)
    preposition = fold(around.preposition) if around else ""
    score = _kinship(piece, word, preposition)
    if word.terms & piece.terms and word.counts:
        return 9 if word.kind == piece.kind else 6 + (piece.kind == "noun")
    if any(word.topics & other.topics for other in piece.words):
        score += 2
    if word.kind == "noun" and piece.kind == "noun":
        asks = piece.words[-1 if not earlier.french else 0].key in ATTRIBUTES
        score += (2 if asks else -1.2) * (word.key in ATTRIBUTES)
    if word.kind == "verb" and piece.words[0].key in ATTRIBUTES:
        score += 1
    if piece.preposition:
        same = fold(piece.preposition) == preposition
        opposed = fold(piece.preposition) in CONDITIONS
        if same or (opposed and preposition in CONDITIONS):
            score += 1.2
        elif opposed or (piece.kind == "noun" and fold(piece.preposition) in _LOCATING):
            score -= 2.5
    heads = bool(piece.terms & move.target.label)
    if move.leaves(word):
        score += 3 if heads else 0.5
    elif word.terms <= move.target.label:
        score -= 2.5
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


def _extent(piece: Phrase, earlier: Sentence, at: int, move: _Move, taken: set[int]) -> Phrase:
    """The whole of what is replaced: "New York", "annual leave", but only "hôtel"."""
    word = earlier.words[at]
    around = next((p for p in earlier.phrases() if p.first <= at <= p.last), None)
    if around is None:
        return earlier.phrase(at, at)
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
        if other.kind != "noun" or (other.key in ATTRIBUTES) != (word.key in ATTRIBUTES):
            return (
                other.kind == "noun"
                and word.kind == "noun"
                and (move.leaves(other) and move.leaves(word) or _both_unsaid(word, other, move))
            )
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


def _both_unsaid(word: Word, other: Word, move: _Move) -> bool:
    return not move.leaves(word) and move.lacks(word) and move.lacks(other)


def _replacement(piece: Phrase, old: Phrase) -> tuple[int, int, str]:
    earlier = old.sentence
    end = earlier.words[old.last].end
    inside = earlier.joined(old.first) and earlier.words[old.first - 1].counts
    modifies = earlier.joined(old.last + 1) and earlier.words[old.last + 1].counts
    if inside or (modifies and not earlier.french and not old.article):
        return earlier.words[old.first].start, end, piece.text
    preposition, article = old.preposition, piece.article or old.article
    given = fold(piece.preposition)
    if piece.kind == "place":
        article = old.article if modifies else piece.article
    if preposition and given and given not in OF | {"for", "pour", "about"}:
        preposition = piece.preposition
    elif earlier.french and piece.kind == "place" and fold(preposition) in ("a", "en"):
        preposition, article = _french_locative(piece, preposition)
    elif earlier.french and preposition in ("de", "en") and not old.article:
        article = ""
    elif article in ("a", "an") and not piece.article and piece.text.endswith("s"):
        article = ""
    written = spell(earlier.french, preposition, article, piece.text)
    return earlier.words[old.opening].start, end, written


def _french_locative(place: Phrase, typed: str = "à") -> tuple[str, str]:
    if place.article in ("le", "les") or place.words[0].key == "etranger":
        return "à", place.article
    if place.article or "country" in place.words[0].topics:
        return "en", ""
    return typed if fold(typed) == "a" else "à", ""


def _condition(piece: Phrase) -> str:
    french = piece.sentence.french
    preposition, article = piece.preposition, piece.article
    if piece.kind == "place" and fold(preposition) in ("", "for", "pour"):
        adverb = piece.words[0].key in ("abroad", "overseas")
        preposition, article = _french_locative(piece) if french else ("in" * (not adverb), article)
    elif not preposition and piece.kind == "time":
        preposition = "" if french else "on" if "day" in piece.words[0].topics else "for"
    elif not preposition or preposition in OF:
        preposition = "pour" if french else "for"
    return spell(french, preposition, article, piece.text)
