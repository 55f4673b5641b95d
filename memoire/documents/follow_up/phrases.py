"""Read a question as words and noun phrases, without a parser."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from memoire.documents.follow_up import grammar
from memoire.documents.follow_up.landmarks import Landmarks
from memoire.search import fold, terms, words
from memoire.search.lexicon import meaning, phrase_at

Kind = Literal["small", "verb", "noun", "name", "place", "time", "number"]

# "week-end" is one word, and "a-t-il" three.
_WORD = re.compile(
    r"\d+(?:[.,]\d+)+|[^\W_]+(?:-(?!(?:t|ils?|elles?|on|je|tu|[nv]ous|ce|moi|y|ci|l[àa]|bas)\b)"
    r"[^\W_]+)*",
    re.IGNORECASE,
)
_TIMES = frozenset({"day", "month_name", "moment", "morning", "evening"})
_TIME_WORDS = grammar.listed("night nights nuit weekdays weekday semaine soir matin")
_PLACE_WORDS = grammar.listed("abroad overseas etranger province europe asia asie uk usa")
_EXPANDED = {"du": ("de", "le"), "des": ("de", "les"), "au": ("à", "le"), "aux": ("à", "les")}


@dataclass(frozen=True)
class Word:
    text: str
    key: str
    start: int
    end: int
    kind: Kind
    terms: frozenset[str]
    topics: frozenset[str]
    """What the lexicon says that it is an example of."""

    @property
    def counts(self) -> bool:
        return self.kind not in ("small", "verb")


@dataclass(frozen=True)
class Sentence:
    text: str
    words: Sequence[Word]
    french: bool

    @property
    def folded(self) -> str:
        """Its words' keys, a space apart, for patterns to match."""
        return " ".join(word.key for word in self.words)

    def key(self, at: int) -> str:
        return self.words[at].key if 0 <= at < len(self.words) else ""

    def between(self, first: int, last: int) -> str:
        return self.text[self.words[first].start : self.words[last].end]

    def joined(self, at: int) -> bool:
        """Whether only a space or an apostrophe parts this word from the one before."""
        if not 0 < at < len(self.words):
            return False
        return not self.text[self.words[at - 1].end : self.words[at].start].strip(" '’")

    def is_preposition(self, at: int) -> bool:
        return self.key(at) in grammar.PREPOSITIONS or (self.french and self.key(at) == "a")

    def phrase(self, first: int, last: int) -> "Phrase":
        """These words, with the article and the preposition that come before them."""
        opening, preposition, article = first, "", ""
        key = self.key(first - 1)
        if self.french and key in _EXPANDED:
            opening, (preposition, article) = first - 1, _EXPANDED[key]
            if key == "des" and (first < 2 or not self.words[first - 2].counts):
                preposition, article = "", "des"
        elif key in grammar.DETERMINERS and not self.is_preposition(first - 1):
            opening, article = first - 1, self.words[first - 1].text.lower()
        if not preposition and self.is_preposition(opening - 1):
            opening -= 1
            preposition = "de" if self.key(opening) == "d" else self.words[opening].text.lower()
        return Phrase(self, opening, first, last, preposition, article)

    def phrases(self) -> list["Phrase"]:
        """Each run of words that count. "Salle de sport" is one, "prix du billet" two."""
        runs: list[list[int]] = []
        for at, word in enumerate(self.words):
            if not word.counts:
                continue
            last = runs[-1][1] if runs else -9
            compound = at == last + 2 and self.key(at - 1) in ("de", "d") and word.kind == "noun"
            compound = compound and self.key(last) not in grammar.ATTRIBUTES
            if compound or (at == last + 1 and self.joined(at)):
                runs[-1][1] = at
            else:
                runs.append([at, at])
        return [self.phrase(first, last) for first, last in runs]


@dataclass(frozen=True)
class Phrase:
    sentence: Sentence
    opening: int
    first: int
    last: int
    preposition: str
    article: str

    @property
    def words(self) -> list[Word]:
        return [word for word in self.sentence.words[self.first : self.last + 1] if word.counts]

    @property
    def text(self) -> str:
        return self.sentence.between(self.first, self.last)

    @property
    def terms(self) -> frozenset[str]:
        return terms_of(self.words)

    @property
    def kind(self) -> Kind:
        kinds = {word.kind for word in self.words}
        order: tuple[Kind, ...] = ("place", "name", "time", "number")
        return next((kind for kind in order if kind in kinds), "noun")


def terms_of(some: Iterable[Word]) -> frozenset[str]:
    return frozenset(term for word in some for term in word.terms)


def read(text: str, french: bool, landmarks: Landmarks) -> Sentence:
    matches = list(_WORD.finditer(text))
    keys = [fold(match[0]) for match in matches]
    shouted = text.isupper()
    found: list[Word] = []
    place_until = 0
    for at, (match, key) in enumerate(zip(matches, keys, strict=True)):
        parts = words(key) or [key]
        sense = phrase_at(parts, 0, None)[1] if len(parts) > 1 else meaning(key, _code(french))
        length, expression = phrase_at(keys, at, _code(french))
        if {"city", "country"} & expression.member_of:
            place_until = at + length
        opens = not at or text[found[-1].end : match.start()].strip()[-1:] in (".", "?", "!")
        capital = not opens and not shouted and not match[0].islower() and not key[0].isdigit()
        previous = found[-1] if found else None
        kind: Kind
        if key in grammar.SMALL and not (capital and key != "i"):
            kind = "name" if len(key) > 2 and key in landmarks.names else "small"
        elif at < place_until or key in _PLACE_WORDS or {"city", "country"} & sense.member_of:
            kind = "place"
        elif _TIMES & (sense.member_of | sense.names - {"day", "moment"}) or key in _TIME_WORDS:
            kind = "time"
        elif key[0].isdigit():
            kind = "name" if previous and previous.kind == "name" else "number"
        elif capital or any(map(str.isdigit, key)):
            kind = "name"
        elif _is_verb(keys, at, french):
            kind = "verb"
        else:
            kind = "name" if key in landmarks.names else "noun"
        stems = frozenset() if kind == "small" else frozenset(terms(key) or [key])
        found.append(Word(match[0], key, *match.span(), kind, stems, sense.member_of))
    return Sentence(text, found, french)


def _code(french: bool) -> str:
    return "fr" if french else "en"


def _is_verb(keys: Sequence[str], at: int, french: bool) -> bool:
    key, before = keys[at], keys[at - 1] if at else ""
    earlier = keys[at - 2] if at > 1 else ""
    if before in grammar.DETERMINERS and not (french and before == "a"):
        return False
    if key in grammar.VERBS:
        return True
    if not french:
        subject = before in grammar.SUBJECTS or (before, earlier) == ("to", "how")
        return subject or (key.endswith("ed") and len(key) > 4 and at == len(keys) - 1)
    if keys[at + 1 : at + 2] in (["t"], ["je"]) or before in ("je", "j", "on", "il", "elle", "se"):
        return True
    governed = before in grammar.MODALS | grammar.ASKING | grammar.SUBJECTS | {"pour", "ils"}
    return governed and key.endswith(("er", "ir", "dre"))
