"""Put the phrases of a fragment ("Et à Lyon ?") in the earlier question, where they belong."""

from memoire.documents.follow_up import wording
from memoire.documents.follow_up.alternatives import Move, places_for
from memoire.documents.follow_up.grammar import ATTRIBUTES, OF
from memoire.documents.follow_up.landmarks import Landmarks
from memoire.documents.follow_up.phrases import Phrase, Sentence, Word, terms_of
from memoire.documents.follow_up.topics import topic_of
from memoire.search import fold


def swap(fragment: Sentence, earlier: Sentence, landmarks: Landmarks) -> str | None:
    """The earlier question about the fragment's things, or `None` if they open a new topic."""
    old, new = terms_of(earlier.words), terms_of(fragment.words)
    move = Move(landmarks, landmarks.spot(old), landmarks.spot(new, old))
    pieces = [part for phrase in _things(fragment) for part in _parts(phrase, old)]
    places = places_for(pieces, earlier, move)
    taken = {at for old_one in places.values() for at in range(old_one.opening, old_one.last + 1)}
    kept = [word for at, word in enumerate(earlier.words) if at not in taken and word.counts]
    if not pieces or (_is_unrelated(pieces, kept, move) and not new & old):
        return None
    aspect = not places and len(pieces) == 1 and _is_an_aspect(pieces[0], kept, move)
    if aspect and (topic := topic_of(earlier, landmarks)):
        return wording.asking_about(pieces[0], topic)

    edits: list[wording.Edit] = []
    for number, piece in enumerate(pieces):
        if number in places:
            edits.append(wording.replacement(piece, places[number]))
        elif edits and piece.kind == "noun" and piece.opening == pieces[number - 1].last + 1:
            start, end, text = edits.pop()  # "transports en commun" stays in one piece
            edits.append((start, end, f"{text} {fragment.between(piece.opening, piece.last)}"))
        else:
            end = earlier.words[-1].end
            before = next((edit for edit in edits if edit[0] == end), (end, end, ""))
            edits = [edit for edit in edits if edit != before]
            edits.append((end, end, f"{before[2]} {wording.condition(piece)}"))
    if places and any(piece.terms & move.target.label for piece in pieces):
        edits += _leftovers(earlier, taken, move)
    return wording.agreed(wording.edited(earlier.text, edits))


def _is_an_aspect(piece: Phrase, kept: list[Word], move: Move) -> bool:
    """True for "Et la garantie ?" after "Combien coûte le vélo ?"."""
    if piece.kind != "noun" or fold(piece.preposition) not in ("", "de"):
        return False
    named = any(word.kind == "name" and word.terms <= move.target.passage for word in kept)
    return named or any(word.key in ATTRIBUTES for word in piece.words)


def _leftovers(earlier: Sentence, taken: set[int], move: Move) -> list[wording.Edit]:
    """Drop "for adults" where the new subject makes no such distinction."""
    return [
        (earlier.words[phrase.opening - 1].end, earlier.words[phrase.last].end, "")
        for phrase in earlier.phrases()
        if phrase.preposition and phrase.opening and phrase.kind == "noun"
        if phrase.preposition not in OF and taken.isdisjoint(range(phrase.opening, phrase.last + 1))
        if all(map(move.leaves, phrase.words)) and not phrase.terms & move.target.passage
    ]


def _things(fragment: Sentence) -> list[Phrase]:
    """Its phrases, with "Lyon et Lille" as one."""
    found: list[Phrase] = []
    for phrase in fragment.phrases():
        if found and fragment.key(found[-1].last + 1) in ("and", "or", "et", "ou"):
            phrase = fragment.phrase(found.pop().first, phrase.last)
        found.append(phrase)
    return found


def _parts(phrase: Phrase, old: frozenset[str]) -> list[Phrase]:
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


def _is_unrelated(pieces: list[Phrase], kept: list[Word], move: Move) -> bool:
    if any(piece.kind != "noun" for piece in pieces) or pieces[0].preposition:
        return False
    if not any(piece.terms & move.target.label for piece in pieces):
        return False
    known = [word for word in kept if any(term in move.landmarks for term in word.terms)]
    return len(known) > 1 and not terms_of(known) & move.target.passage
