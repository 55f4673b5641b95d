"""What a replay costs: requests, replies and summary calls, under the provider's cache rule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

from memoire.errors import Note
from memoire.lab.replay import Replay
from memoire.lab.steps import Step
from memoire.models.base import Model, Purpose, Usage
from memoire.models.calls import Call, Ledger
from memoire.models.prices import (
    OPENAI,
    UNKNOWN,
    CacheRule,
    Price,
    price_of,
    rule_for,
    server_of,
    window_of,
)
from memoire.text.tokens import priced_as


@dataclass(frozen=True)
class Tariff:
    """A model's prices, context window and cache rule."""

    price: Price | None
    window: int | None
    cache: bool = True
    """Whether to count the prompt cache at all."""
    rule: CacheRule = OPENAI
    asks_for_cache: bool = False
    """Whether the requests turn on a cache that is opt-in. Ours never do."""
    summarizer: str | None = None
    """The model that writes the summaries, if it is another one."""
    summarizer_price: Price | None = None

    @classmethod
    def of(cls, model: str, cache: bool = True, *, base_url: str | None = None) -> "Tariff":
        price = price_of(model, base_url)
        rule = rule_for(price.provider if price else "", model)
        return cls(price, window_of(model, base_url), cache, rule)

    @classmethod
    def called(cls, model: Model, cache: bool = True) -> "Tariff":
        """That of the server which this model calls."""
        return cls.of(priced_as(model), cache, base_url=server_of(model))

    def summarized_by(self, model: Model | None, base_url: str | None = None) -> "Tariff":
        """`base_url` is for a stand-in, which has no server of its own."""
        if model is None:
            return self
        price = price_of(priced_as(model), server_of(model) or base_url)
        return replace(self, summarizer=priced_as(model), summarizer_price=price)

    def opted_in(self) -> "Tariff | None":
        """The same with the cache turned on, where a program has to ask for it."""
        asking = replace(self, asks_for_cache=True)
        return asking if asking.caches and not self.caches else None

    @property
    def caches(self) -> bool:
        offered = self.price is None or self.price.rate.cache_read is not None
        return self.cache and offered and (self.asks_for_cache or not self.rule.opt_in)

    @property
    def summary_price(self) -> Price | None:
        return self.summarizer_price or self.price

    def cached(self, step: Step) -> int:
        """The tokens of this request that are read from the cache."""
        rule = self.rule
        if not self.caches or self._expired(step):
            return 0
        tokens = step.repeated if rule.matches == "start" else step.resumed
        if rule.matches == "system_and_last":
            tokens = max(tokens, min(step.fixed, step.repeated))
        return tokens // rule.block * rule.block if tokens >= rule.minimum else 0

    def _expired(self, step: Step) -> bool:
        return bool(self.rule.minutes and step.idle and step.idle > 60 * self.rule.minutes)

    def bill(self, steps: Iterable[Step]) -> Ledger:
        """Every call of these steps, with its cost."""
        ledger, rule, price = Ledger(), self.rule, self.price
        writes = rule.writing > 1 and self.caches
        for step in steps:
            sent, written, cached = step.tokens, step.reply_tokens, self.cached(step)
            stored = sent - cached if writes and sent >= rule.minimum else 0
            cost = price.of(sent, written, cached, stored, rule.writing) if price else None
            ledger.append(Call("answer", "", Usage(sent, written, cached, estimated=True), cost))
            for usage in step.summaries:
                ledger.append(_uncached("summary", usage, self.summary_price))
            for usage in step.rewrites:
                ledger.append(_uncached("rewrite", usage, self.price))
        return ledger

    def running_total(self, replay: Replay) -> list[float]:
        """What has been spent after each call: dollars or, with no known price, tokens."""
        return list(accumulate(self.bill([step]).spent for step in replay.steps))

    def overflow(self, replay: Replay) -> int | None:
        """The first call, from 0, whose request is larger than the model's window."""
        calls = enumerate(replay.steps)
        return next((n for n, step in calls if self.window and step.tokens > self.window), None)

    def overflow_turn(self, replay: Replay) -> int | None:
        call = self.overflow(replay)
        return None if call is None else replay.steps[call].turn

    def cheaper_from(self, replay: Replay, full: Replay) -> int | None:
        """The turn from which the total stays below that of sending everything."""
        ours, theirs = self.running_total(replay), self.running_total(full)
        call = len(ours)
        while call and ours[call - 1] < theirs[call - 1]:
            call -= 1
        return replay.steps[call].turn if call < len(ours) else None

    def notes(self, steps: Iterable[Step] = ()) -> list[Note]:
        """Whose rates and which cache rule apply, and what was assumed about these calls."""
        if self.price is None:
            return []
        notes = [self.price.seller] if self.price.seller else []
        if self.summarizer and self.summarizer_price:
            rate = self.summarizer_price.rate
            rates = {"input": rate.input, "output": rate.output}
            notes.append(Note("summarizer_priced", model=self.summarizer, **rates))
        elif self.summarizer:
            notes.append(Note("summarizer_unpriced", model=self.summarizer))
        if not (self.caches or self.opted_in()):
            return [*notes, Note("cache_no_rate" if self.cache else "cache_off")]
        rule = self.rule
        if not self.caches:
            notes.append(Note(f"cache_needs_{rule.opt_in}"))
        return [*notes, _described(rule), self._expiry(steps)]

    def _expiry(self, steps: Iterable[Step]) -> Note:
        minutes = self.rule.minutes
        if minutes is None:
            return Note("cache_expiry_unknown")
        expired = [self._expired(step) for step in steps if step.idle is not None]
        if not expired:
            return Note("cache_undated", minutes=minutes)
        return Note("cache_dated", minutes=minutes, count=sum(expired), total=len(expired))


def _described(rule: CacheRule) -> Note:
    return Note(
        "cache_rule_assumed" if rule == UNKNOWN else "cache_rule",
        name=rule.name,
        matches=Note(f"cache_matches_{rule.matches}"),
        minimum=rule.minimum,
        blocks=Note("cache_blocks", block=rule.block) if rule.block > 1 else "",
        writing=Note("cache_write_paid", times=rule.writing) if rule.writing > 1 else "",
    )


def _uncached(purpose: Purpose, usage: Usage, price: Price | None) -> Call:
    usage = replace(usage, cached_tokens=0) if usage.cached_tokens else usage
    return Call(purpose, "", usage, price.of_usage(usage) if price else None)
