"""Run conversations under strategies, and keep each replay, probe outcome and answer."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial

from memoire.lab import jobs
from memoire.lab.example_trials import example_trial
from memoire.lab.kept import Keeping
from memoire.lab.replay import exchanges
from memoire.lab.replayer import Replayer, Tools
from memoire.lab.trial import Case, Trial
from memoire.lab.workers import Cores
from memoire.models.base import Model, Usage, is_simulated
from memoire.models.retrying import Retrying
from memoire.reader import Reader
from memoire.strategies import BASELINE, is_built_in, key_of
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors

__all__ = ["Case", "Progress", "Study", "Tools"]

_STEPS_KEPT, _OVERHEAD = 10_000, 50
_STEPS_READY = 40_000
"""Past so many, steps are held compressed."""
Progress = Callable[[float], None]
"""Told the share that is done, before each step. It stops the work by raising."""


class Study:
    def __init__(
        self,
        model: Model,
        system: str = "",
        *,
        tools: Tools | None = None,
        summarizer: Model | None = None,
        executor: Executor | Cores | None = None,
    ) -> None:
        """Given a `Keeping`, it shares that one's calls. Otherwise it keeps its own.

        `tools` take the place of each conversation's own schemas. With no `executor`, all the
        work is done in the calling thread.
        """
        self.keeping, self.system, self.tools = Keeping.of(model), system, tools
        self.summary_keeping = self.keeping.beside(summarizer) if summarizer else None
        self.model = self.keeping.model
        self.summarizer = self.summary_keeping.model if self.summary_keeping else None
        writer = _called(self.summary_keeping) if self.summary_keeping else None
        self._replayer = Replayer(_called(self.keeping), writer, system, tools)
        self._executor = executor
        self._trials: OrderedDict[tuple[Case, object], Trial] = OrderedDict()
        self._latest = self._steps_ready = 0

    @property
    def simulated(self) -> bool:
        return is_simulated(self.model)

    @property
    def summaries_simulated(self) -> bool:
        return is_simulated(self.summarizer or self.model)

    @property
    def is_free(self) -> bool:
        return self.simulated and self.summaries_simulated

    def tools_of(self, case: Case) -> Tools | None:
        return self._replayer.tools_of(case)

    @property
    def spent(self) -> list[Usage]:
        """Every call that was really made to a paid model."""
        return self.keeping.spent

    def trial(self, case: Case, strategy: Strategy) -> Trial:
        """As `run` left it."""
        return self._trials[case, key_of(strategy)]

    def has(self, cases: Sequence[Case], strategies: Sequence[Strategy], ask: bool = False) -> bool:
        trials = [(c, self._trials.get((c, key_of(s)))) for c in cases for s in strategies]
        return all(trial and all(trial.has(p, ask) for p in c.probes) for c, trial in trials)

    def can_show(self, cases: Sequence[Case], strategies: Sequence[Strategy]) -> bool:
        """Whether there are figures for all these, though some probes may be waiting."""
        trials = [(c, self._trials.get((c, key_of(s)))) for c in cases for s in strategies]
        return all(trial and trial.outcomes.keys() >= {*c.probes} for c, trial in trials)

    def run(
        self,
        cases: Sequence[Case],
        strategies: Sequence[Strategy],
        *,
        ask: bool = False,
        progress: Progress = lambda _: None,
    ) -> None:
        """Replay and probe what isn't yet. With `ask`, the model also answers each probe."""
        sizes = {
            case: len(exchanges(case.conversation.messages)) + len(case.probes) for case in cases
        }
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
                    goal = done + sizes[case] * (key not in counted)
                    self._run_here(case, strategy, ask, advance, close=len(cases) > 1)
                    counted.add(key)
                    done = goal

        if self._executor and self._is_portable and not ask:
            # The baseline is quick, counts each message once for all, and shows what to skip.
            here([strategy for strategy in strategies if type(strategy) is type(BASELINE)])
            with closing(self._run_elsewhere(sizes, strategies)) as ended:
                for keys in ended:
                    counted.update(keys)
                    advance(sum(sizes[case] for case, _ in keys))
        here(strategies)

    def forget_old(self) -> None:
        """Drop the trials that were asked for longest ago, but none of the latest run's."""
        size = sum(trial.size + _OVERHEAD for trial in self._trials.values())
        for key in list(self._trials)[: -self._latest or None]:
            if size > _STEPS_KEPT:
                size -= self._trials.pop(key).size + _OVERHEAD
        self._steps_ready = sum(len(trial.unpacked or ()) for trial in self._trials.values())

    def _run_here(
        self, case: Case, strategy: Strategy, ask: bool, step: Callable[[], None], close: bool
    ) -> None:
        key = case, key_of(strategy)
        if not (trial := self._trials.get(key)) and (trial := self._as_baseline(case, strategy)):
            step()
        summarizing = (self.summary_keeping or self.keeping).run()
        with strategy_errors(), self.keeping.run(), summarizing:
            trial = trial or example_trial(self._replayer, case, strategy)
            trial = self._trials[key] = trial or self._replayer.replayed(case, strategy, step)
            self._trials.move_to_end(key)
            self._replayer.probe(case, trial, ask, step)
        if close and trial.opened and self._is_portable:
            trial.close(self._has_room(trial.size))

    def _as_baseline(self, case: Case, strategy: Strategy) -> Trial | None:
        """With a budget that the conversation never reaches, our strategies send everything."""
        full = self._trials.get((case, key_of(BASELINE)))
        budget = getattr(strategy, "max_tokens", None)
        if not (full and budget and is_built_in(strategy)) or getattr(strategy, "k", None):
            return None
        if full.largest > budget:
            return None
        steps = full.opened.steps if full.opened else full.unpacked
        new_memory = partial(self._replayer.memory, case, strategy)
        return Trial(new_memory, packed=full.packed, unpacked=steps, outcomes=dict(full.outcomes))

    def _has_room(self, steps: int) -> bool:
        room = self._steps_ready + steps <= _STEPS_READY
        self._steps_ready += steps * room
        return room

    @property
    def _is_portable(self) -> bool:
        """Only the reader works elsewhere. Paid calls stay here, where they are kept and capped."""
        return all(type(model) is Reader for model in (self.model, self.summarizer or self.model))

    def _run_elsewhere(
        self, sizes: Mapping[Case, int], strategies: Sequence[Strategy]
    ) -> Generator[list[tuple[Case, object]], None, None]:
        """Give the keys of the trials as they come back. What doesn't come is left to do here."""

        def lacks(case: Case, strategy: Strategy) -> bool:
            held = (case, key_of(strategy)) in self._trials
            return not (held or self._as_baseline(case, strategy))

        assert self._executor
        work = jobs.planned(self._replayer, sizes, strategies, lacks)
        with closing(jobs.results(self._executor, work)) as ended:
            for results in ended:
                for case, strategy, (packed, outcomes, largest) in results:
                    self._trials[case, key_of(strategy)] = Trial(
                        partial(self._replayer.memory, case, strategy),
                        packed=packed,
                        unpacked=packed.steps() if self._has_room(packed.count) else None,
                        outcomes=dict(zip(case.probes, outcomes, strict=True)),
                        largest=largest,
                    )
                yield [(case, key_of(strategy)) for case, strategy, _ in results]


def _called(keeping: Keeping) -> Model:
    return keeping.model if is_simulated(keeping.model) else Retrying(keeping)
