"""Choose the settings to replay: for each strategy, search for the cheapest budget that will do.

Conversations and a goal go in, and the settings that were tried come out. The search halves a
ladder of round budgets, for all the strategies at once, so it takes a few rounds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from memoire.errors import MemoireError
from memoire.lab.bill import Tariff
from memoire.lab.goal import Goal
from memoire.lab.probes import FEW, Case
from memoire.lab.replayer import Progress, Replayer
from memoire.lab.rows import Row
from memoire.messages import task_in
from memoire.strategies import (
    BASELINE,
    can_copy,
    create,
    key_of,
    settings_for,
    settings_of,
    suited_to,
    takes,
)
from memoire.strategies.base import Strategy

LEAST_ROOM, GROWTH = 250, 1.25
"""The ladder: what its first budget leaves for the conversation, and how that grows."""
_CACHEABLE = 1500
_CLOSE = 1.15
"""A strategy that costs no more than this many times the best is worth a closer look."""

Run = Callable[[Sequence[Strategy], Progress], None]
"""Replays these on the replayer. It may leave out a strategy that fails."""


@dataclass
class _Ladder:
    """One strategy at each budget, from the smallest. A rung is an index in `settings`."""

    settings: list[Strategy]
    rows: dict[int, Row | None] = field(default_factory=dict)
    """The rungs that were tried. `None` if the strategy failed."""
    costs: dict[int, float] = field(default_factory=dict)
    """Of those that keep enough."""

    def next_rungs(self, to_beat: float, cached: float, keep: float) -> set[int]:
        top, rungs = len(self.settings), set()
        overflowing = [n for n, row in self.rows.items() if row and row.overflowing]
        high = min([*self.costs, *overflowing], default=top)
        low = max((n for n in self.rows if n < high), default=-1)
        low = max(low, self._surely_too_small(low, high, keep))
        if high - low > 1 and not self._too_dear(low, to_beat, cached):
            rungs.add((low + high) // 2)
        # A larger budget can cost less: it is cached more often, and needs fewer summaries.
        if self.costs and min(self.costs.values()) <= _CLOSE * to_beat:
            best = min(self.costs, key=self.costs.__getitem__)
            below = max((n for n in self.rows if n < best), default=-1)
            above = min((n for n in self.rows if n > best), default=top)
            if cached or any(row and row.summary_calls for row in self.rows.values()):
                rungs |= {(best + n) // 2 for n in (below, above) if abs(best - n) > 2}
        # With few probes, what is kept goes up and down: look beside a cheap miss by one.
        for n, row in self.rows.items():
            lacks = keep * row.chosen_on.total - row.chosen_on.kept if row else 0
            if row and row.spent < to_beat and 0 < lacks <= 1 and row.chosen_on.total < FEW / 2:
                rungs |= {m for m in (n - 1, n + 1) if 0 <= m < top and m not in self.rows}
        return rungs

    def _surely_too_small(self, low: int, high: int, keep: float) -> int:
        """The last rung that is not worth trying: twice the budget seldom keeps twice as much."""
        row = self.rows.get(low)
        if not row or row.chosen_on.total < FEW / 2 or not row.chosen_on.kept:
            return low
        budgets = [getattr(each, "max_tokens", None) or 0 for each in self.settings]
        least = budgets[low] * keep / row.chosen_on.interval[1]
        return max((n for n in range(low, high) if budgets[n] < least), default=low)

    def _too_dear(self, low: int, to_beat: float, cached: float) -> bool:
        """Whether this budget already costs too much, and the bill rises with the budget."""
        rows = [row for n, row in sorted(self.rows.items()) if row and n <= low]
        if not rows or (last := rows[-1]).spent < to_beat:
            return False
        # Large enough for the cache that the baseline enjoys, yet hardly cached: its start moves.
        moving = last.peak_tokens >= _CACHEABLE and (last.cached_share or 0) < cached / 4
        return (moving and not last.summary_calls) or (
            len(rows) > 1 and last.spent >= rows[-2].spent
        )


def search(
    replayer: Replayer,
    cases: Sequence[Case],
    tariff: Tariff,
    goal: Goal,
    own: Sequence[Strategy] = (),
    *,
    run: Run | None = None,
    progress: Progress = lambda _: None,
) -> list[Strategy]:
    """The baseline, then all that was tried of our strategies and the user's."""
    tried: dict[object, Strategy] = {}
    rounds = count()

    def attempt(more: Sequence[Strategy]) -> None:
        for strategy in more:
            tried.setdefault(key_of(strategy), strategy)
        left = 0.7 ** next(rounds)  # how many rounds there will be is not known

        def report(share: float) -> None:
            progress(1 - left * (1 - 0.3 * share))

        if run:
            run(list(tried.values()), report)
        else:
            replayer.run(cases, list(tried.values()), progress=report)

    attempt([BASELINE])
    full = replayer.row(cases, BASELINE, tariff)
    ladder_budgets = budgets(full)
    ours = _worth_trying(full)
    ladders = [_Ladder([each]) for each in own] + [
        _Ladder(settings)
        for strategy in [*ours, *filter(can_copy, own)]
        for settings in _variants(strategy, ladder_budgets)
        if type(strategy) is not type(BASELINE)
    ]
    to_beat = math.inf if full.overflowing else full.spent
    while rungs := [
        (ladder, n)
        for ladder in ladders
        for n in sorted(ladder.next_rungs(to_beat, full.cached_share or 0, goal.keep))
    ]:
        attempt([ladder.settings[n] for ladder, n in rungs])
        for ladder, n in rungs:
            strategy = tried[key_of(ladder.settings[n])]
            worked = replayer.can_show(cases, [strategy])
            row = ladder.rows[n] = replayer.row(cases, strategy, tariff) if worked else None
            if row and not row.overflowing and goal.allows(row):
                ladder.costs[n], to_beat = row.spent, min(to_beat, row.spent)
        if not full.probes:  # nothing tells which way to go
            break
    progress(1)
    order = dict.fromkeys(key_of(each) for ladder in ladders for each in ladder.settings)
    order.pop(key_of(BASELINE), None)
    return [BASELINE, *(tried[key] for key in order if key in tried)]


def _worth_trying(full: Row) -> list[Strategy]:
    cases = full.cases
    ours = list(map(create, suited_to(m for case in cases for m in case.conversation.messages)))
    if all(replay.turns <= 1 for replay in full.replays):  # the others send a turn's steps whole
        return [each for each in ours if getattr(each, "for_tools", False)] or ours
    # Where results come as user messages, the task is only the oldest of many.
    logs = [c.conversation.messages for c in cases if c.is_an_agents and not c.calls_tools]
    openings = (messages[: max(task_in(messages), default=0) + 1] for messages in logs)
    first = max((sum(m.role != "system" for m in opening) for opening in openings), default=0)
    return [create(each, keep_first=first) for each in ours] if first else ours


def budgets(full: Row) -> list[int]:
    """From just above the system prompt and the schemas, up to the largest request."""
    replays, window = [each.steps for each in full.replays if each.steps], full.tariff.window
    if not replays:
        return []
    fixed = sorted(steps[0].fixed for steps in replays)
    floor = fixed[math.ceil(0.95 * len(fixed)) - 1]  # one odd conversation doesn't set it
    largest = max(step.tokens for steps in replays for step in steps)
    found: dict[int, None] = {}
    room: float = LEAST_ROOM
    while (budget := _rounded(floor + room)) < largest and budget <= (window or budget):
        if budget - floor >= 0.8 * LEAST_ROOM:
            found[budget] = None
        room *= GROWTH
    return list(found)


def _rounded(tokens: float) -> int:
    """To two significant figures, and a multiple of 50."""
    step = max(50, 10 ** (len(str(int(tokens))) - 2))
    return int(round(tokens / step) * step)


def _variants(strategy: Strategy, ladder: Sequence[int]) -> Iterator[list[Strategy]]:
    """As it is, then with each value that a setting suggests: each at every budget, if it can."""
    current = settings_of(strategy).items()
    limits = [{"max_tokens": b} for b in ladder] if takes(strategy, "max_tokens") else [{}]
    settings = settings_for(strategy).values()
    suggested = [({s.name: value}, s.tries_from) for s in settings for value in s.tries]
    for change, least in [({}, 0), *suggested]:
        found = []
        for limit in limits:
            changes = limit | change
            if limit.get("max_tokens", least) >= least:
                with suppress(MemoireError):  # a user's class may refuse these values
                    same = changes.items() <= current
                    found.append(strategy if same else create(strategy, **changes))
        yield found
