"""Put a fragment into the earlier question, in the place of the words that it replaces.

    "What is the hotel limit in Paris?" + "for Berlin" -> "What is the hotel limit in Berlin?"

A place replaces a place, a number a number and a name a name. For other words the documents
decide: "meals" replaces "hotel" if each has its own headings and no heading has both.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from memoire.messages import Passage
from memoire.search import fold, lexicon, terms, words
from memoire.search.subjects import subject_of
from memoire.search.terms import STOP_WORDS

_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+(?:-[A-ZÀ-Ý]\w*)*")
_BEFORE = re.compile(
    r"(?i)(\b(?:for|in|at|on|to|from|under|pour|à|aux?|en|dans|sur|depuis|de|du|des) )?"
    r"(\b(?:(?:the|an?|my|le|la|les|une?|mon|ma|mes) |l['’]))?$"
)
_CONTRACTED = {
    "du ": ("de ", "le "),
    "des ": ("de ", "les "),
    "au ": ("à ", "le "),
    "aux ": ("à ", "les "),
}
_FRENCH_AT = ("à ", "en ")
_FRENCH_AT_BY_ARTICLE = {"la": "en ", "l": "en ", "le": "au ", "les": "aux "}
_AGREEING = frozenset("is are does do has have est sont ont peut peuvent".split())
_PARTICIPLE = re.compile(r"(?:ed|(?<!it)ée?s?)$")

Headings = Sequence[frozenset[str]]


@dataclass(frozen=True)
class _Phrase:
    start: int
    end: int
    kind: str
    """"place", "name", "number" or "word"."""
    terms: frozenset[str]


def swap(fragment: str, question: str, headings: Headings, *, alone: bool = False) -> str | None:
    """The question with the fragment in it, or `None` if it is not clear where it goes.

    `alone` says that no "And" came before it, so that its capital may not mark a name: "Really?".
    """
    in_a_heading = any(heading.issuperset(terms(fragment)) for heading in headings)
    phrases = _phrases(fragment, opens_sentence=alone and not in_a_heading)
    # "les repas à Lyon" is two swaps.
    if phrases and phrases[0].kind == "word" and phrases[-1].kind == "place":
        cut = _before(fragment, phrases[-1].start).start()
        first = swap(fragment[:cut].strip(), question, headings)
        return first and swap(fragment[cut:], first, headings)
    kinds = {phrase.kind for phrase in phrases}
    if len(kinds) != 1 or (opening := _before(fragment, phrases[0].start)).start() > 0:
        return None
    new = _Phrase(opening.end(), len(fragment), kinds.pop(), frozenset(terms(fragment)))
    # The lexicon doesn't know every town, but "le Hilton" and "Taxis" are none.
    maybe_a_town = not (opening[2] or lexicon.meaning(fold(fragment[new.start :])).evokes)
    old = _replaced(new, question, headings, maybe_a_town)
    return _written(question, old, fragment, new) if old else None


@lru_cache(maxsize=4)
def headings_of(passages: tuple[Passage, ...]) -> Headings:
    """The terms of each title. Passages that share one are told apart by their first words."""
    shared = Counter(passage.title for passage in passages)
    named = (
        " ".join([p.title, *(subject_of(p.text) if shared[p.title] > 1 else ())]) for p in passages
    )
    return [frozenset(terms(name)) for name in set(named)]


def _phrases(text: str, *, opens_sentence: bool) -> list[_Phrase]:
    """Each word that is no stop word. "New York" and "Aero 13" count as one."""
    found: list[_Phrase] = []
    matches = list(_WORD.finditer(text))
    keys, place_ends = [fold(match[0]) for match in matches], 0
    for n, match in enumerate(matches):
        length, sense = lexicon.phrase_at(keys, n, None)
        if sense.member_of & {"city", "country"}:
            place_ends = max(place_ends, n + length)
        capital = match[0][0].isupper() and (n > 0 or not opens_sentence) and keys[n] != "i"
        kind = "number" if keys[n][0].isdigit() else "name" if capital else "word"
        kind = "place" if n < place_ends else kind
        if keys[n] in STOP_WORDS and (kind == "word" or n == 0):
            continue
        start, last = match.start(), found[-1] if found else None
        follows = last and last.kind in ("name", "place") and last.end + 1 == start
        if last and follows and (kind == last.kind or (last.kind, kind) == ("name", "number")):
            start, kind = last.start, found.pop().kind
        found.append(_Phrase(start, match.end(), kind, frozenset(terms(text[start : match.end()]))))
    return found


def _replaced(
    new: _Phrase, question: str, headings: Headings, maybe_a_town: bool
) -> _Phrase | None:
    phrases = _phrases(question, opens_sentence=True)
    beside_new = [heading for heading in headings if new.terms and new.terms <= heading]

    def is_beside(old: _Phrase) -> bool:
        return any(old.terms <= heading for heading in beside_new)

    if new.kind != "word":
        rivals = [old for old in phrases if old.kind == new.kind]
        if not rivals and new.kind != "number" and (maybe_a_town or new.kind == "place"):
            rivals = [old for old in phrases if old.kind in ("name", "place")]
        rivals = [old for old in rivals if not is_beside(old)]
        return rivals[0] if len(rivals) == 1 else None

    rivals = [
        old
        for old in phrases
        if beside_new and old.kind == "word" and not is_beside(old)
        if any(old.terms <= heading for heading in headings)
        if not _PARTICIPLE.search(question[old.start : old.end])
    ]
    if not rivals:
        return None
    # "annual leave" is replaced as a whole, but words that stand apart leave a doubt.
    span = question[rivals[0].start : rivals[-1].end]
    together = any(heading.issuperset(terms(span)) for heading in headings)
    repeats = any(old.terms & new.terms for old in phrases)
    if not together or len(words(span)) > len(rivals) or repeats:
        return None
    names = [old for old in phrases if old.kind != "word"]
    if any(rivals[0].start == name.end + 1 or name.start == rivals[-1].end + 1 for name in names):
        return None  # "zone B" and "the Starter plan" are not taken apart
    return _Phrase(rivals[0].start, rivals[-1].end, "word", frozenset(terms(span)))


def _before(text: str, position: int) -> re.Match[str]:
    """The preposition and the article that end at this position. Both may be missing."""
    found = _BEFORE.search(text[:position])
    assert found is not None
    return found


def _written(question: str, old: _Phrase, fragment: str, new: _Phrase) -> str | None:
    """The question with the new words and their article, or `None` if its grammar would break."""
    before, opening = _before(question, old.start), _before(fragment, new.start)
    head, noun, rest = question[: before.start()], fragment[new.start :], question[old.end :]
    (preposition, old_article), (given, new_article) = _apart(before), _apart(opening)
    previous, following = "".join(words(head)[-1:]), "".join(words(rest)[:1])
    # In "plafond hôtel" and "the Dublin office", the article belongs to another noun.
    article = old_article
    if new_article and (article or preposition or not terms(previous)):
        article = new_article
    elif (article in ("a ", "an ") and new.kind == "word") or (
        old.kind == "place" and not terms(following)
    ):
        article = ""
    if "place" in (old.kind, new.kind) and preposition in _FRENCH_AT:
        at = _FRENCH_AT_BY_ARTICLE.get(new_article.strip(" '’"), "à ")
        preposition, article = given if given == "en " else at, ""
    describes_the_next = words(head) == ["what", "is"] and terms(following)  # "the hotel limit"
    if new.kind == "word" and not preposition and not describes_the_next:
        other_number = noun.endswith("s") != question[: old.end].endswith("s")
        other_gender = article != old_article and article != "the "
        beside_a_verb = not _AGREEING.isdisjoint((previous, following))
        if (other_number and (old_article or beside_a_verb)) or (other_gender and beside_a_verb):
            return None
        if previous in ("i", "we", "je") and (new_article or noun.endswith("ing")):
            return None  # a noun for a verb
    link = {apart: one for one, apart in _CONTRACTED.items()}.get((preposition, article))
    text = head + (link or preposition + article) + noun + rest
    return text[0].upper() + text[1:] if question[0].isupper() else text


def _apart(match: re.Match[str]) -> tuple[str, str]:
    """A preposition and an article, in lower case. "du" is "de" and "le"."""
    preposition, article = (match[1] or "").lower(), (match[2] or "").lower()
    return _CONTRACTED.get(preposition, (preposition, article))
