"""What a replay costs: requests, replies and summary calls, with or without the prompt cache."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from memoire.lab.replay import Replay, Step
from memoire.models.base import Usage
from memoire.models.prices import Price, price_of, window_of

# OpenAI's rule: a repeated start is cached from 1,024 tokens, in steps of 128.
CACHE_FROM, CACHE_STEP = 1024, 128


@dataclass(frozen=True)
class Tariff:
    price: Price | None
    window: int | None
    cache: bool = True

    @classmethod
    def of(cls, model: str, cache: bool = True) -> "Tariff":
        return cls(price_of(model), window_of(model), cache)

    def cached(self, step: Step) -> int:
        offered = self.price is None or self.price.rate.cache_read is not None
        if not (self.cache and offered) or step.repeated < CACHE_FROM:
            return 0
        return step.repeated // CACHE_STEP * CACHE_STEP

    def spent(self, step: Step) -> float:
        """A turn's dollars or, where the price is unknown, its tokens."""
        if self.price is None:
            return step.tokens + step.reply_tokens + tokens_of(step.other_calls)
        cached = self.cached(step)
        stored = step.tokens - cached if self.cache and step.tokens >= CACHE_FROM else 0
        answer = self.price.of(step.tokens, step.reply_tokens, cached, stored)
        return answer + (self.cost_of(step.other_calls) or 0)

    def cost_of(self, calls: Iterable[Usage]) -> float | None:
        if self.price is None:
            return None
        return sum(self.price.of(call.input_tokens, call.output_tokens) for call in calls)

    def running_total(self, replay: Replay) -> list[float]:
        return list(accumulate(map(self.spent, replay.steps)))

    def overflow_turn(self, replay: Replay) -> int | None:
        """The first turn, from 1, whose request is larger than the model's window."""
        return next((s.turn for s in replay.steps if self.window and s.tokens > self.window), None)

    def cheaper_from(self, replay: Replay, full: Replay) -> int | None:
        """The turn from which the total stays below that of sending everything."""
        ours, theirs = self.running_total(replay), self.running_total(full)
        call = len(ours)
        while call and ours[call - 1] < theirs[call - 1]:
            call -= 1
        return replay.steps[call].turn if call < len(ours) else None


def tokens_of(calls: Iterable[Usage]) -> int:
    return sum(call.input_tokens + call.output_tokens for call in calls)
