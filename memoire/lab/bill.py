"""What a replay costs: requests, replies and summary calls, under the provider's cache rule."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import accumulate

from memoire.errors import Note
from memoire.lab.calibration import Sent, calibration_of
from memoire.lab.recorded import Logged
from memoire.lab.replay import Replay
from memoire.lab.steps import Step
from memoire.models.base import Model, Purpose, Usage
from memoire.models.calls import Call, Ledger
from memoire.models.prices import (
    OPENAI,
    UNKNOWN,
    CacheRule,
    Price,
    input_limit,
    price_of,
    rule_for,
    server_of,
    token_ratio,
    window_of,
)
from memoire.text.tokens import priced_as

_UNLOGGED = Sent(0, None, None, ())


@dataclass(frozen=True)
class Tariff:
    """A model's prices, input limit and cache rule."""

    price: Price | None
    window: int | None
    """The largest request that it takes."""
    cache: bool = True
    """Whether to count the prompt cache at all."""
    rule: CacheRule = OPENAI
    model: str = ""
    follows_log: bool = False
    """Whether a call is priced as the model that its log names. `model` is then for the others."""
    summarizer: str | None = None
    """The model that writes the summaries, if it is another one."""
    summarizer_price: Price | None = None

    @classmethod
    def of(cls, model: str, cache: bool = True, *, base_url: str | None = None) -> "Tariff":
        price = price_of(model, base_url)
        rule = rule_for(price.provider if price else "", model)
        return cls(price, input_limit(model, window_of(model, base_url)), cache, rule, model)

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

    def for_logged(self, model: str, day: date | None = None) -> "Tariff":
        """The tariff of a call that the log gives to this model."""
        return _for_logged(self, model, day) if self.follows_log and model else self

    @property
    def caches(self) -> bool:
        return self.cache and (self.price is None or self.price.rate.cache_read is not None)

    @property
    def summary_price(self) -> Price | None:
        return self.summarizer_price or self.price

    def expired(self, step: Step) -> bool:
        return bool(self.rule.minutes and step.idle and step.idle > 60 * self.rule.minutes)

    def bill(self, replays: Iterable[Replay]) -> Ledger:
        """Every call of these replays, with its cost. One that two of them hold counts once."""
        ledger = Ledger()
        seen: set[Hashable] = set()
        for replay in replays:
            for calls in Meter(self, replay).calls(seen):
                ledger += calls
        return ledger

    def sizes(self, replay: Replay) -> list[int]:
        """Each request, in the provider's tokens."""
        meter = Meter(self, replay)
        return [meter.tokens(step.tokens) for step in replay.steps]

    def running_total(self, replay: Replay) -> list[float]:
        """What has been spent after each call: dollars or, with no known price, tokens."""
        return list(accumulate(Ledger(c).spent for c in Meter(self, replay).calls(set())))

    def overflow(self, replay: Replay) -> int | None:
        """The first call, from 0, whose request is larger than the model takes."""
        meter = Meter(self, replay)
        if not (window := meter.usual.window):
            return None
        # What the log shows to have gone through is within the limit, whatever our list says.
        taken = meter.fit.largest if meter.usual.model == meter.fit.model else 0
        sizes = enumerate(step.tokens for step in replay.steps)
        return next((n for n, ours in sizes if ours > taken and meter.tokens(ours) > window), None)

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

    def notes(self, steps: Iterable[Step] = (), from_log: bool = False) -> list[Note]:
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
        if not self.caches:
            return [*notes, Note("cache_no_rate" if self.cache else "cache_off")]
        if from_log:
            return [*notes, Note("cache_as_logged")]
        if self.rule.opt_in:
            notes.append(Note("cache_opt_in"))
        return [*notes, _described(self.rule), self._expiry(steps)]

    def _expiry(self, steps: Iterable[Step]) -> Note:
        minutes = self.rule.minutes
        if minutes is None:
            return Note("cache_expiry_unknown")
        expired = [self.expired(step) for step in steps if step.idle is not None]
        if not expired:
            return Note("cache_undated", minutes=minutes)
        return Note("cache_dated", minutes=minutes, count=sum(expired), total=len(expired))


class Meter:
    """Prices one replay: in the provider's tokens, and with the log's own cache if it has one."""

    def __init__(self, tariff: Tariff, replay: Replay) -> None:
        self._tariff, self._steps = tariff, replay.steps
        self.fit = fit = calibration_of(replay)
        self.usual = usual = tariff.for_logged(fit.model)
        """The tariff of most of its calls."""
        self._ratio, for_tools = token_ratio(usual.model)
        with_tools = for_tools and (replay.setup.tools_of(replay.case) or replay.case.calls_tools)
        self._start: float = for_tools if with_tools else 0
        self._scale, self._reply_ratio = 1.0, self._ratio
        if fit.fitted:
            # Priced as another model than the log's, the same text takes other tokens.
            self._scale = 1 if tariff.follows_log else self._ratio / token_ratio(fit.model)[0]
            self._start, self._ratio = fit.start * self._scale, fit.ratio * self._scale
            self._reply_ratio = fit.reply_ratio * self._scale
        same_cache = tariff.follows_log or rule_for("", fit.model).name == usual.rule.name != ""
        self.has_logs_cache = bool(fit.fitted) and same_cache
        self._markup = fit.markup if tariff.follows_log else 1

    def tokens(self, ours: int) -> int:
        return round(self._start + self._ratio * ours)

    def calls(self, seen: set[Hashable]) -> Iterator[list[Call]]:
        """For each step, the calls that it pays for and that are not among those `seen`."""
        for n, step in enumerate(self._steps):
            sent = self.fit.sent[n] if self.fit.sent else _UNLOGGED
            tariff, calls = self.usual, []
            if own := sent.own:
                tariff = self._tariff.for_logged(own.call.model or self.fit.model, own.day)
            if not own or (own.call.input_tokens != 0 and own.is_new(seen)):
                calls.append(self._answer(n, sent, tariff))
                calls += [self._other("summary", u, tariff.summary_price) for u in step.summaries]
                calls += [self._other("rewrite", usage, tariff.price) for usage in step.rewrites]
            calls += [self._aside(n, each, tariff) for each in sent.asides if each.is_new(seen)]
            yield calls

    def _answer(self, n: int, sent: Sent, tariff: Tariff) -> Call:
        step, rule, price = self._steps[n], tariff.rule, tariff.price
        tokens, is_fitted = self.tokens(step.tokens), n in self.fit.fitted
        written = round(self._reply_ratio * step.reply_tokens)
        if is_fitted:
            written = round(self._scale * sent.call.output_tokens)
        cached = stored = for_an_hour = 0
        if tariff.caches and self.has_logs_cache:
            if is_fitted and sent.repeated is not None:
                cached = min(tokens, round(self._cached_as_logged(n, sent, tariff)))
            elif self.fit.hit_share is not None:
                cached = round(self.fit.hit_share * self._reusable(n, tariff))
            else:
                cached = self._cached_by_rule(n, tariff)
            stored, for_an_hour = (round((tokens - cached) * x) for x in self.fit.stored_shares)
        elif tariff.caches:
            cached = self._cached_by_rule(n, tariff)
            stored = tokens - cached if rule.writing > 1 and tokens >= rule.minimum else 0
        counts = tokens, written, cached, stored
        cost = self._markup * price.of(*counts, rule.writing, for_an_hour) if price else None
        return Call("answer", "", Usage(tokens, written, cached, estimated=True), cost)

    def _aside(self, n: int, aside: Logged, tariff: Tariff) -> Call:
        """As it was recorded or, with no usage, like the call that it came after."""
        if not aside.call.input_tokens:
            tokens = self.tokens(self.fit.sent[n].tokens)
            cached = round(tokens * (self.fit.hit_share or 0)) if tariff.caches else 0
            usage = Usage(tokens, 0, cached, estimated=True)
            return Call("aside", "", usage, tariff.price.of_usage(usage) if tariff.price else None)
        if not tariff.cache:
            plain = replace(aside.call, cached_tokens=0, stored_tokens=0, hour_tokens=0, cost=None)
            aside = aside._replace(call=plain)
        price = self._tariff.for_logged(aside.call.model, aside.day).price
        stated = aside.call.cost if price and self._tariff.follows_log else None
        return Call("aside", "", aside.usage, stated or aside.at(price))

    def _other(self, purpose: Purpose, usage: Usage, price: Price | None) -> Call:
        """It has no hidden start, and no cache."""
        ratio = (
            token_ratio(self._tariff.summarizer or self.usual.model)[0] if usage.estimated else 1
        )
        sent, written = (round(ratio * n) for n in (usage.input_tokens, usage.output_tokens))
        usage = Usage(sent, written, estimated=usage.estimated)
        return Call(purpose, "", usage, price.of_usage(usage) if price else None)

    def _reusable(self, n: int, tariff: Tariff, *, looks_back: bool = False) -> int:
        """How many of this request's first tokens the provider's cache could serve."""
        step, rule = self._steps[n], tariff.rule
        ours = step.repeated if rule.matches == "start" else step.resumed
        if looks_back and rule.looks_back and step.new_blocks > rule.looks_back:
            ours = 0
        if rule.matches == "system_and_last":
            ours = max(ours, min(step.fixed, step.repeated))
        if not n or (not ours and rule.matches == "last_message"):
            return 0
        return tokens if (tokens := self.tokens(ours)) >= rule.minimum else 0

    def _cached_by_rule(self, n: int, tariff: Tariff) -> int:
        if tariff.expired(self._steps[n]):
            return 0
        return self._reusable(n, tariff, looks_back=True) // tariff.rule.block * tariff.rule.block

    def _cached_as_logged(self, n: int, sent: Sent, tariff: Tariff) -> float:
        """The cache serves the hidden start and the rest, each as well as it really did then."""
        step, call, repeated = self._steps[n], sent.call, sent.repeated or 0
        served = self.tokens(sent.tokens) * call.cached_tokens / (call.input_tokens or 1)
        if step.tokens == sent.tokens and step.repeated >= repeated:  # the very same request
            return served
        fixed, reusable = self.tokens(step.fixed), self._reusable(n, tariff)
        share = float(not tariff.expired(step))
        if (rest := self.tokens(repeated) - fixed) > 0:
            share = min(1, max(0, served - fixed) / rest)
        return min(reusable, served, fixed) + share * max(0, reusable - fixed)


def _described(rule: CacheRule) -> Note:
    return Note(
        "cache_rule_assumed" if rule == UNKNOWN else "cache_rule",
        name=rule.name,
        matches=Note(f"cache_matches_{rule.matches}"),
        minimum=rule.minimum,
        blocks=Note("cache_blocks", block=rule.block) if rule.block > 1 else "",
        writing=Note("cache_write_paid", times=rule.writing) if rule.writing > 1 else "",
    )


@lru_cache(maxsize=256)
def _for_logged(tariff: Tariff, model: str, day: date | None) -> Tariff:
    if (price := price_of(model, day=day)) is None:
        return tariff
    own = Tariff.of(model)
    return replace(tariff, price=price, window=own.window, rule=own.rule, model=model)
