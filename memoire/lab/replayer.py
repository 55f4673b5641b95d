"""`Replayer` replays conversations under strategies, here or on workers, and keeps each replay."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import cast

from cachetools import LRUCache

from memoire.lab import workers
from memoire.lab.bill import Tariff
from memoire.lab.examples import example
from memoire.lab.probes import Case
from memoire.lab.probing import probed, unprobed
from memoire.lab.replay import Replay, Setup, replay
from memoire.lab.report import Report
from memoire.lab.rows import Row
from memoire.lab.steps import exchanges
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.reader import Reader
from memoire.strategies import BASELINE, is_built_in, key_of
from memoire.strategies.base import Strategy
from memoire.strategies.failures import strategy_errors
from memoire.text.tokens import priced_as

Progress = Callable[[float], None]
"""Told the share that is done, before each step. It stops the work by raising."""

_BYTES_KEPT, _BYTES_AROUND = 1_000_000, 5000
"""What `forget_old` leaves of the replays, and what each one takes besides its packed parts."""
_examples_lock = threading.Lock()
"""A room that opens the page together waits for one replay, instead of making thirty."""


class Replayer:
    def __init__(self, setup: Setup, executor: Executor | workers.Cores | None = None) -> None:
        """With no `executor`, all the work is done in the calling thread."""
        self.setup, self._executor = setup, executor
        self._replays: dict[tuple[Case, object], Replay] = {}
        self._asked: dict[tuple[Case, object], int] = {}
        """When each was last asked for."""
        self._rows: LRUCache[object, Row] = LRUCache(64)
        self._clock, self._latest = count(), 0

    def get(self, case: Case, strategy: Strategy) -> Replay:
        """As `run` left it."""
        return self._replays[case, key_of(strategy)]

    def row(self, cases: Sequence[Case], strategy: Strategy, tariff: Tariff) -> Row:
        replays, key = [self.get(case, strategy) for case in cases], (key_of(strategy), tariff)
        held = self._rows.get(key)
        if held is None or list(map(_state, held.replays)) != list(map(_state, replays)):
            held = self._rows[key] = Row.of(replays, tariff)
        return replace(held, replays=replays)

    def report(
        self, title: str, cases: Sequence[Case], strategies: Sequence[Strategy], tariff: Tariff
    ) -> Report:
        """On these strategies, once they and the baseline have run."""
        rows = [self.row(cases, strategy, tariff) for strategy in strategies]
        full = next((row for row in rows if type(row.strategy) is type(BASELINE)), None)
        return Report(title, rows, full or self.row(cases, BASELINE, tariff))

    def can_show(self, cases: Sequence[Case], strategies: Sequence[Strategy]) -> bool:
        """Whether there are figures for all these, though some probes may be waiting."""
        held = [self._replays.get((case, key_of(each))) for case in cases for each in strategies]
        return all(each and each.probes == tuple(each.case.probes) for each in held)

    def has(self, cases: Sequence[Case], strategies: Sequence[Strategy], ask: bool = False) -> bool:
        """Whether `run` has nothing left to do."""
        held = [self._replays.get((case, key_of(each))) for case in cases for each in strategies]
        return all(each and not unprobed(each, ask) for each in held)

    def run(
        self,
        cases: Sequence[Case],
        strategies: Sequence[Strategy],
        *,
        ask: bool = False,
        progress: Progress = lambda _: None,
        cached_only: bool = False,
    ) -> None:
        """Replay and probe what isn't yet. With `ask`, the model also answers each probe."""
        setup = self.setup.with_clients(Client.cached_only) if cached_only else self.setup
        sizes = {case: size_of(case) for case in cases}
        total, done = len(strategies) * sum(sizes.values()), 0
        counted: set[tuple[Case, object]] = set()
        self._latest = len(cases) * len(strategies)

        def advance(by: int = 1) -> None:
            nonlocal done
            done += by
            progress(min(1.0, done / (total or 1)))

        def here(these: Sequence[Strategy]) -> None:
            nonlocal done
            for case in cases:
                for strategy in these:
                    key = case, key_of(strategy)
                    goal = done if key in counted else done + sizes[case]
                    self._run_one(case, strategy, setup, ask, advance)
                    counted.add(key)
                    done = goal

        # Only the reader works elsewhere. Paid calls stay here, where they are cached and capped.
        if self._executor and not ask and {type(setup.model), type(setup.writer)} == {Reader}:
            # The baseline is quick, counts each message once for all, and shows what to skip.
            here([strategy for strategy in strategies if type(strategy) is type(BASELINE)])
            elsewhere = workers.replays(self._executor, setup, sizes, strategies, self._lacks)
            with closing(elsewhere) as ended:
                for replays in ended:
                    arrived = {(each.case, key_of(each.strategy)): each for each in replays}
                    self._replays |= arrived
                    counted.update(arrived)
                    advance(sum(sizes[each.case] for each in replays))
        here(strategies)

    def forecast(self, cases: Sequence[Case], strategies: Sequence[Strategy], ask: bool) -> Ledger:
        """About the calls that `run` would pay for."""
        expected = Ledger()
        rehearsal = Replayer(self.setup.with_clients(lambda client: client.rehearsing(expected)))
        for strategy in strategies:
            left = [case for case in cases if not self.has([case], [strategy], ask)]
            rehearsal.run(left, [strategy], ask=ask)
        return expected

    def forget_old(self) -> None:
        """Drop the replays that were asked for longest ago, but none of the latest run's."""
        sizes = {
            key: len(each.packed_steps) + len(each.packed_summaries) + _BYTES_AROUND
            for key, each in self._replays.items()
        }
        size = sum(sizes.values())
        for key in sorted(sizes, key=lambda key: self._asked.get(key, -1))[: -self._latest or None]:
            if size > _BYTES_KEPT:
                size -= sizes[key]
                del self._replays[key]
                self._asked.pop(key, None)

    def _run_one(
        self, case: Case, strategy: Strategy, setup: Setup, ask: bool, step: Callable[[], None]
    ) -> None:
        key = case, key_of(strategy)
        with strategy_errors():
            held = self._replays.get(key)
            if held is None:
                held = self._like_baseline(case, strategy) or _of_example(case, strategy, setup)
                if held:
                    step()
                else:
                    held = replay(case, strategy, setup, lambda _: step())
            self._replays[key] = held = replace(held, setup=setup)
            self._replays[key] = probed(held, ask, step)
            self._asked[key] = next(self._clock)

    def _lacks(self, case: Case, strategy: Strategy) -> bool:
        return (case, key_of(strategy)) not in self._replays and not self._like_baseline(
            case, strategy
        )

    def _like_baseline(self, case: Case, strategy: Strategy) -> Replay | None:
        """With a budget that the conversation never reaches, our strategies send everything."""
        full = self._replays.get((case, key_of(BASELINE)))
        budget = getattr(strategy, "max_tokens", None)
        if (
            not (full and budget and is_built_in(strategy))
            or getattr(strategy, "k", None) is not None
        ):
            return None
        return replace(full, strategy=strategy, answers={}) if full.largest <= budget else None


def _state(replay: Replay) -> object:
    """What a row's figures depend on."""
    return (
        replay.case,
        replay.probes,
        tuple(replay.case.spare),
        id(replay.packed_steps),
        id(replay.outcomes),
        id(replay.answers),
    )


def size_of(case: Case) -> int:
    """How many requests it takes to replay and probe it."""
    return len(exchanges(case.conversation.messages)) + len(case.tested)


def _of_example(case: Case, strategy: Strategy, setup: Setup) -> Replay | None:
    """An example's replay is made once for all visitors, if nothing of theirs could change it."""
    models = [model for model in (setup.model, setup.summarizer) if model]
    if not case.example or setup.system or setup.tools is not None or not is_built_in(strategy):
        return None
    if any(model != Reader(priced_as=priced_as(model)) for model in models):
        return None
    with _examples_lock:
        shared = _example_replay(
            case.example, tuple(map(priced_as, models)), cast(Hashable, strategy)
        )
    return replace(shared, case=case, strategy=strategy)


@lru_cache(256)
def _example_replay(name: tuple[str, str], models: tuple[str, ...], strategy: Strategy) -> Replay:
    case, setup = _example_setup(name, models)
    return probed(replay(case, strategy, setup))


@lru_cache(4)
def _example_setup(name: tuple[str, str], models: tuple[str, ...]) -> tuple[Case, Setup]:
    """The settings of one search share it, and so its index."""
    model, *writer = (Reader(priced_as=each) for each in models)
    return Case.of(example(*name)), Setup(model, writer[0] if writer else None)
