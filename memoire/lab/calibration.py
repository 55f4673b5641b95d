"""Fit our count of tokens to a log's usage: provider's ≈ a hidden start + a ratio × ours.

The log knows what we can only guess: the hidden prompt, the tokenizer and the cache's real misses.
"""

import statistics
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from memoire.lab.probes import Case
from memoire.lab.recorded import Logged, models_in
from memoire.lab.replay import Replay
from memoire.lab.steps import Step
from memoire.messages import LoggedCall
from memoire.models.prices import token_ratio
from memoire.text.tokens import PER_REPLY, tokenizer_of
from memoire.transcript import Derived, Transcript

_RATIOS = 0.5, 4
_USUAL_WEIGHT = 200**2
"""Requests that differ by less than 200 tokens say little of the ratio: the usual one prevails."""
_FAR_TIMES, _FAR_TOKENS = 2, 2000
"""A call that is this far from the others, both ways of counting, is left out of the fit."""


class Sent(NamedTuple):
    """One call, as the program really made it."""

    tokens: int
    """Our own count of its request."""
    repeated: int | None
    """How many of them began the request before. `None` if that is unknown."""
    own: Logged | None
    asides: Sequence[Logged]
    """Other calls, which any strategy would have paid for too."""

    @property
    def call(self) -> LoggedCall:
        return self.own.call if self.own else _UNKNOWN


_UNKNOWN = LoggedCall()


@dataclass(frozen=True)
class Calibration:
    """One conversation's. With no usage, `start` and `ratio` are the model's usual ones."""

    model: str
    """The log's, if it names one."""
    sent: Sequence[Sent] = ()
    """For each step. Empty if the log says nothing of its calls."""
    start: float = 0
    ratio: float = 1
    fitted: frozenset[int] = field(default_factory=frozenset)
    """The steps whose usage the fit rests on."""
    reply_ratio: float = 1
    """The output that was billed, hidden reasoning included, for one token of our count."""

    def tokens(self, ours: int) -> float:
        return self.start + self.ratio * ours

    @property
    def compactions(self) -> int:
        return sum(sent.call.summary is not None for sent in self.sent)

    @cached_property
    def points(self) -> list[tuple[int, int]]:
        """For each call with usage: the input that was recorded, and that which the fit gives."""
        known = (sent for sent in self.sent if sent.call.input_tokens)
        return [(sent.call.input_tokens or 0, round(self.tokens(sent.tokens))) for sent in known]

    @cached_property
    def largest(self) -> int:
        """Our count of the largest request that the provider took."""
        return max((self.sent[n].tokens for n in self.fitted), default=0)

    @cached_property
    def hit_share(self) -> float | None:
        """Of the tokens that repeated the request before, those that the cache really served."""
        again = [(sent.call, sent.repeated) for sent in self._fitted if sent.repeated]
        ideal = sum(self.tokens(repeated) for _, repeated in again)
        return min(1, sum(call.cached_tokens for call, _ in again) / ideal) if ideal else None

    @cached_property
    def stored_shares(self) -> tuple[float, float]:
        """Of the tokens not read from the cache, those put in it; and those put in for an hour."""
        calls = [sent.call for sent in self._fitted]
        new = sum((call.input_tokens or 0) - call.cached_tokens for call in calls) or 1
        return sum(c.stored_tokens for c in calls) / new, sum(c.hour_tokens for c in calls) / new

    @cached_property
    def markup(self) -> float:
        """What the log says was paid, over the listed price of the same calls."""
        costs = [(s.call.cost, s.own.listed_cost) for s in self._fitted if s.own and s.call.cost]
        both = [(paid, listed) for paid, listed in costs if listed]
        return sum(p for p, _ in both) / sum(listed for _, listed in both) if both else 1

    @property
    def _fitted(self) -> list[Sent]:
        return [self.sent[n] for n in sorted(self.fitted)]


_DONE: WeakKeyDictionary[Case, tuple[object, Calibration]] = WeakKeyDictionary()


def calibration_of(replay: Replay) -> Calibration:
    """The same for every strategy's replay of a conversation."""
    case, steps = replay.case, replay.steps
    if not case.logged or not steps:
        return Calibration("")
    key = tokenizer_of(replay.setup.model).key, steps[0].fixed, steps[-1].fixed
    held = _DONE.get(case)
    if held is None or held[0] != key:
        model = next(iter(models_in(case.logged)), "")
        held = _DONE[case] = key, _fitted(Calibration(model, _as_sent(replay)), steps)
    return held[1]


def _as_sent(replay: Replay) -> list[Sent]:
    messages, steps = replay.case.conversation.messages, replay.steps
    whole = Transcript(messages, len(messages), tokenizer_of(replay.setup.model), Derived())
    logged: list[list[Logged]] = [[] for _ in steps]
    positions = [step.position for step in steps]
    for each in replay.case.logged:
        logged[max(0, bisect_left(positions, each.position) - 1)].append(each)
    found: list[Sent] = []
    gone = 0  # the tokens that the last compaction took out, less those of its summary
    for step, calls in zip(steps, logged, strict=True):
        replies = (each for each in calls if not each.call.aside and each.position > step.position)
        own = next(replies, None)
        repeated: int | None = found[-1].tokens - PER_REPLY if found else 0
        if own and (summary := own.call.summary) is not None:
            gone = whole.before(max(0, own.position - own.call.kept)).total()
            gone, repeated = gone - whole.tokenizer.framed("user", summary), step.fixed
        tokens = step.fixed + whole.before(step.position + 1).total() - gone + PER_REPLY
        if own and own.sent not in (None, tokens):  # our own chat, under some other strategy
            tokens, repeated = own.sent or 0, None
        # Our own chat's other calls were its strategy's, and a replay makes its own.
        asides = [
            e
            for e in calls
            if e is not own and (e.call.input_tokens or e.call.aside) and e.sent is None
        ]
        found.append(Sent(tokens, repeated, own, asides))
    return found


def _fitted(bare: Calibration, steps: Sequence[Step]) -> Calibration:
    """By least squares, over the calls that are not far from the others."""
    usual = token_ratio(bare.model)[0]
    points = {n: (s.tokens, paid) for n, s in enumerate(bare.sent) if (paid := s.call.input_tokens)}
    if not points:
        return bare
    start, ratio = _roughly(sorted(points.values()), usual)
    points = {n: (x, y) for n, (x, y) in points.items() if _is_near(y, start + ratio * x)} or points
    ours, theirs = map(statistics.fmean, zip(*points.values(), strict=True))
    together = sum((x - ours) * (y - theirs) for x, y in points.values()) + _USUAL_WEIGHT * usual
    spread = sum((x - ours) ** 2 for x, _ in points.values()) + _USUAL_WEIGHT
    ratio = _bounded(min(together / spread, theirs / (ours or 1)))  # a start is never negative
    written = sum(steps[n].reply_tokens for n in points)
    billed = sum(bare.sent[n].call.output_tokens for n in points)
    return replace(
        bare,
        start=max(0, theirs - ratio * ours),
        ratio=ratio,
        fitted=frozenset(points),
        reply_ratio=billed / written if written else ratio,
    )


def _roughly(points: list[tuple[int, int]], usual: float) -> tuple[float, float]:
    """A start and a ratio from medians, which a wild point doesn't move."""
    pairs = zip(points, points[(len(points) + 1) // 2 :], strict=False)
    slopes = [(y2 - y1) / (x2 - x1) for (x1, y1), (x2, y2) in pairs if x2 > x1]
    ratio = _bounded(statistics.median([usual, *slopes]))
    return statistics.median(y - ratio * x for x, y in points), ratio


def _is_near(recorded: int, expected: float) -> bool:
    close = expected / _FAR_TIMES <= recorded <= expected * _FAR_TIMES
    return close or abs(recorded - expected) < _FAR_TOKENS


def _bounded(ratio: float) -> float:
    return min(max(ratio, _RATIOS[0]), _RATIOS[1])
