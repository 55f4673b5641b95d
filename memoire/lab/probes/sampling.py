"""Automatic probes: things that the user stated, early and late, each asked for at the end.

A statement's rarest word is the answer. A question that copied the statement would be found by any
search, so it gets one word as its cue. As with people's questions, some are about a broad subject,
some use other words than the statement's, and some need two statements.
"""

import random
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from memoire.formats.conversation import Probe
from memoire.messages import Message, observations_in
from memoire.search import fold, sentences, term, words
from memoire.search.index import keys_in
from memoire.search.terms import STOP_WORDS, UNSPACED, WORD
from memoire.text.language import detect
from memoire.words import say

T = TypeVar("T")
MOST = 120
"""For one conversation. Half of them give a share to within about eight points."""
READ = 2000
"""Characters of a message. The rest of a paste is not the user's own statement."""
_FEWEST_WORDS, _LONG_QUESTION = 3, 8
_FROM_ONE_MESSAGE = 3
_COMMON = 0.25
"""A word that is in this share of the messages is no cue: it points at nothing."""
_INDIRECT, _TURNS_BEFORE = 30, 2
"""One question in so many is tied to its statement only by what was said so many turns before."""
_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|<(\w[\w-]*)>.{0,200}?</\1>", re.DOTALL)
_WRITTEN = re.compile(rf"\b\d{{1,3}}(?:[ ,\xa0\u202f]\d{{3}})+\b|{WORD.pattern}", WORD.flags)
_NOUN = re.compile(
    r"\b(?:my|the|an?|y?our|m[oe][ns]|ma|l[ea]s?|une?|des) (\w+)(?= ?[.,;!?]| \w\w?\w? )"
)


class _Statement(NamedTuple):
    position: int
    answer: str
    others: dict[str, str]
    """Its other words, by term."""


def sampled(messages: Sequence[Message]) -> list[Probe]:
    """The same conversation always gives the same ones, in its own order."""
    observed = observations_in(messages)
    typed = [i for i, m in enumerate(messages) if m.role == "user" and i not in observed]
    return _Sampler(messages, typed).probes() if typed[1:] else []


class _Sampler:
    def __init__(self, messages: Sequence[Message], typed: list[int]) -> None:
        self._messages, self._typed = messages, typed
        texts = [(m.content or "")[:READ] for m in messages if m.role in ("user", "assistant")]
        self._holders = Counter(key for text in texts for key in {k[0] for k in keys_in(text)})
        self._common = max(_COMMON * len(texts), 4)
        self._nouns = {term(noun) for text in texts for noun in _NOUN.findall(fold(text))}
        self._speakers = {
            word for m in messages if m.role != "tool" for word in words(m.name or "")
        }
        self._chance = random.Random(zlib.crc32(messages[typed[0]].text.encode()))

    def probes(self) -> list[Probe]:
        # Every strategy holds the last message.
        made = [self._statements(i) for i in _evenly(self._typed[:-1], 2 * MOST)]
        chosen: list[_Statement] = []
        for rank in range(_FROM_ONE_MESSAGE):
            chosen += _evenly([each[rank] for each in made if each[rank:]], MOST - len(chosen))
        chosen.sort(key=lambda statement: statement.position)
        # Two in a row are of one kind, since every other probe is held out.
        found = (self._probe(each, n // 2, chosen) for n, each in enumerate(chosen))
        return list({(probe.question, probe.answer): probe for probe in found}.values())

    def _statements(self, position: int) -> list[_Statement]:
        """Those of a message, from that with the rarest word."""
        found = []
        for sentence in sentences(_NOT_PROSE.sub(" ", self._messages[position].text[:READ])):
            said = dict(self._words(sentence))
            asks = sentence.rstrip().endswith(("?", "？"))
            if len(said) >= (_LONG_QUESTION if asks else _FEWEST_WORDS):
                # Of equally rare words, a number, a name or a noun is likelier to be a fact.
                ranks = {
                    key: (
                        self._holders[key],
                        word.islower() or (word.isalpha() and sentence.lstrip().startswith(word)),
                        key not in self._nouns,
                        -len(word),
                    )
                    for key, word in said.items()
                }
                answer = said.pop(rarest := min(ranks, key=ranks.__getitem__))
                if cues := self._cues(said):
                    found.append((ranks[rarest], _Statement(position, answer, cues)))
        return [statement for _, statement in sorted(found, key=lambda each: each[0])]

    def _probe(self, statement: _Statement, number: int, chosen: list[_Statement]) -> Probe:
        position, answer, cues = statement
        kind, evidence = "probe_about", [position]
        cue = max(cues, key=self._holders.__getitem__)
        before = [i for i in self._typed if i < position][-_TURNS_BEFORE:]
        if number % _INDIRECT == _INDIRECT // 2 and (near := self._new_in(before[:1], position)):
            kind, cues, cue = "probe_after", near, min(near, key=self._holders.__getitem__)
        elif number % 3 == 1 and (replied := self._new_in([position + 1], position)):
            kind, cues, cue = "probe_answered", replied, self._chance.choice(list(replied))
        elif number % 3 == 2:
            cue = self._chance.choice(list(cues))
            if alike := [x for x in chosen if cue in x.others and x.position != position]:
                other = self._chance.choice(alike)
                kind, answer = "probe_twice", f"{answer}, {other.answer}"
                evidence = sorted([position, other.position])
        language = detect(self._messages[position].text)
        question = say(kind, language, cue=cues[cue]) if language else f"{cues[cue]}?"
        return Probe(question, answer, evidence)

    def _new_in(self, positions: list[int], statement: int) -> dict[str, str]:
        """The cues of another message that the statement's own lacks."""
        own = dict(self._words(self._messages[statement].text[:READ]))
        spoken = (m for i in positions if (m := self._messages[i]).role in ("user", "assistant"))
        said = self._words(" ".join((m.content or "")[: READ // 5] for m in spoken))
        return self._cues({key: word for key, word in said if key not in own})

    def _cues(self, said: dict[str, str]) -> dict[str, str]:
        cues = {key: word for key, word in said.items() if self._holders[key] <= self._common}
        return {key: word for key, word in cues.items() if key in self._nouns} or cues

    def _words(self, text: str) -> Iterator[tuple[str, str]]:
        """The words that say something: each one's term, and how it is written."""
        for written in _WRITTEN.findall(text):
            grouped = re.sub(r"[\s,]", "", written).isdigit()
            for word in (parts := words(written)[: 1 if grouped else None]):
                telling = len(word) > 2 or word.isdigit() or UNSPACED.search(word)
                if telling and word not in STOP_WORDS and word not in self._speakers:
                    yield term(word), unicodedata.normalize("NFC", word) if parts[1:] else written


def _evenly(items: list[T], count: int) -> list[T]:
    if len(items) <= count:
        return items
    return [items[n * len(items) // count] for n in range(count)]
