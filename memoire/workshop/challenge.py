"""The room's challenge: keep the most facts of one conversation, for the least cost.

Learners try settings on the example's own questions. The final mark is on others, which are
model-written and shown nowhere else.
"""

import json
import threading
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from cachetools import LRUCache, cached

from memoire.formats.conversation import Conversation, Probe
from memoire.lab.bill import Tariff
from memoire.lab.examples import LONG, example
from memoire.lab.probes import Case, from_file
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from memoire.reader import Reader
from memoire.strategies import key_of
from memoire.strategies.base import Strategy
from memoire.text.tokens import DEFAULT_MODEL


class Try(NamedTuple):
    strategy: Strategy
    cost: float
    """Of 1,000 such conversations, in dollars."""
    seen: tuple[bool, ...]
    """For each practice question, whether its fact is in the prompt."""
    unseen: tuple[bool, ...]

    def rank(self, *, final: bool = False) -> tuple[int, float]:
        """The lowest is the best."""
        return -sum(self.unseen if final else self.seen), self.cost


def conversation(language: str) -> Conversation:
    return example(LONG, language)


@cache
def final_questions(language: str) -> list[Probe]:
    text = (
        files("memoire").joinpath("data", "lessons", "challenge.json").read_text(encoding="utf-8")
    )
    listed = ((each[language], each["evidence"]) for each in json.loads(text))
    return [Probe(question, answer, [evidence]) for (question, answer), evidence in listed]


@cached(LRUCache(1024), lambda strategy, language: (key_of(strategy), language), threading.Lock())
def scored(strategy: Strategy, language: str) -> Try:
    """By the reader and at one price, whatever a learner's sidebar says."""
    practice = conversation(language)
    whole = replace(practice, probes=[*practice.probes, *final_questions(language)])
    case, replayer = Case(whole, from_file(whole)), Replayer(Setup(Reader()))
    replayer.run([case], [strategy])
    row, count = replayer.row([case], strategy, Tariff.of(DEFAULT_MODEL)), len(practice.probes)
    kept = tuple(row.replays[0].outcomes[probe].kept for probe in case.probes)
    return Try(strategy, row.cost_per_1000 or 0, kept[:count], kept[count:])
