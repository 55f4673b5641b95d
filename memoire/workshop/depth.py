"""Measure a model on longer and longer prompts: its wait, and whether it finds a planted fact."""

import random
import secrets
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from memoire.errors import MemoireError, ModelError
from memoire.lab.examples import example
from memoire.messages import ChatMessage
from memoire.models.base import Model, Request
from memoire.models.client import Client
from memoire.search import sentences
from memoire.text.tokens import tokenizer_of
from memoire.words import say

SIZES = (250, 500, 1000, 2000, 3000)
DEPTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
_EXCHANGE = 50


@dataclass(frozen=True)
class Measure:
    size: int
    """The tokens aimed at."""
    depth: float
    """Where the fact was: 0 is the start of the prompt."""
    tokens: int
    seconds: float
    """To the reply's first word."""
    found: bool


@dataclass(frozen=True)
class Survey:
    model: str
    measures: list[Measure]

    def waits(self) -> list[tuple[int, float]]:
        """For each size, the median tokens and seconds."""
        sizes = sorted({each.size for each in self.measures})
        groups = [[each for each in self.measures if each.size == size] for size in sizes]
        return [
            (round(statistics.median(s.tokens for s in g)), statistics.median(s.seconds for s in g))
            for g in groups
        ]


def survey(model: Model, language: str, sizes: Sequence[int]) -> Survey:
    """Sizes that overflow the model's window are left out."""
    measures, client = [], Client.of(model)
    seed = client.cache.seed if client.cache else secrets.token_hex(8)
    for size in sizes:
        try:
            measures += [_measure(client, seed, language, size, depth) for depth in DEPTHS]
        except MemoireError as error:
            if error.code != "context_overflow":
                raise
            break
    return Survey(model.name, measures)


def _measure(model: Client, seed: str, language: str, size: int, depth: float) -> Measure:
    # Shuffled anew for each measure and each person, so that no server can answer from its cache.
    chance = random.Random(f"{seed} {size} {depth}")
    code = str(chance.randrange(1000, 10_000))
    told = [s for m in example("trip", language).messages for s in sentences(m.text)]
    chance.shuffle(told)
    count, filler = tokenizer_of(model).chat, cycle(told)
    exchanges: list[list[ChatMessage]] = []
    while count(m for exchange in exchanges for m in exchange) < size - _EXCHANGE:
        exchanges.append(_exchange(next(filler), f"{next(filler)} {next(filler)}"))
    planted = _exchange(say("planted_fact", language, code=code), say("planted_reply", language))
    exchanges.insert(round(depth * len(exchanges)), planted)
    messages = [message for exchange in exchanges for message in exchange]
    messages.append({"role": "user", "content": say("planted_question", language)})

    calling = model.call(Request(messages))
    try:
        text = calling.finish()
    except ModelError:
        calling.forget()
        raise
    assert calling.call is not None
    tokens, wait = calling.call.usage.input_tokens, calling.call.wait
    return Measure(size, depth, tokens, round(wait, 3), code in text)


def _exchange(said: str, reply: str) -> list[ChatMessage]:
    return [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]
