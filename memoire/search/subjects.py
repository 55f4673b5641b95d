"""Find the subject of a sentence, and the earlier subject that its "It" stands for."""

import re
from collections.abc import Iterable, Iterator

from memoire.search import lexicon
from memoire.search.terms import STOP_WORDS, terms, words

_ARTICLES = frozenset("the a an our your each every all le la l les un une nos notre votre".split())
_LINKS = frozenset("of de d du des".split())
_AUXILIARIES = frozenset(
    "is are was were has have can may must will est sont ont peut peuvent doit doivent se".split()
)
PRONOUN = re.compile(r"\b(?:it|they|them|that|ca|cela|ils?|elles?)\b")
OPENS_WITH_PRONOUN = re.compile(
    r"(?:(?:after|before) that |then |but |ensuite |mais )?"
    r"(?:it|its|they|their|this|these|elles?|ils|son|sa|ses|leurs?|cela|c est|ce|cet|cette|ces"
    r"|cel(?:ui|le) ci|il(?! (?:faut|y a|existe|est \w+ d[e ])))\b"
)
_OPENING = 120


def is_figure(word: str) -> bool:
    return word[0].isdigit() or "number" in lexicon.meaning(word).member_of


def subject_of(sentence: str) -> list[str]:
    """The words that it opens with, up to its verb: "swimming pool", "terrains squash"."""
    found = words(sentence[:_OPENING])
    if OPENS_WITH_PRONOUN.match(" ".join(found)):
        return []
    subject: list[str] = []
    for word in found:
        if word in _AUXILIARIES:
            return subject[:3]
        if word in _ARTICLES and not subject:
            continue
        if word in _LINKS and subject:
            continue
        if word in STOP_WORDS or is_figure(word):
            break
        subject.append(word)
    return subject[:-1][:2] or subject


def inherited(sentences: Iterable[str]) -> Iterator[str]:
    """For each sentence of a paragraph, the earlier subject that its "It" or "A court" recalls."""
    opening: list[str] = []
    latest: list[str] = []
    for sentence in sentences:
        if OPENS_WITH_PRONOUN.match(" ".join(words(sentence[:_OPENING]))):
            yield " ".join(latest)
            continue
        latest = subject_of(sentence)
        # "A court" is one of the "Squash courts", but "Tennis courts" are not.
        same = bool(latest) and set(terms(" ".join(latest))) <= set(terms(" ".join(opening)))
        latest, opening = opening if same else latest, opening or latest
        yield " ".join(opening) if same else ""
