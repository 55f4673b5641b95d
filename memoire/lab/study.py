"""Run conversations under strategies, and keep each replay, probe outcome and answer."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from memoire.errors import MemoireError
from memoire.formats.conversation import Conversation
from memoire.lab import probes
from memoire.lab.probes import Outcome, ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.replay import Replay, replay, require_summary
from memoire.memory import Memory
from memoire.models.base import Model, Request, Usage, is_simulated
from memoire.models.calls import Metered
from memoire.models.retrying import Retrying
from memoire.prompt.context import Context
from memoire.strategies import key_of
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors
from memoire.transcript import Derived

_STEPS_KEPT, _OVERHEAD = 10_000, 50

Progress = Callable[[float], None]
"""Told the share that is done, before each step. It stops the work by raising."""


@dataclass(frozen=True)
class Answer:
    text: str
    right: bool
    """Whether the expected answer is in its text."""


@dataclass
class Trial:
    """One conversation under one strategy."""

    replay: Replay
    outcomes: dict[ReadyProbe, Outcome] = field(default_factory=dict)
    answers: dict[ReadyProbe, Answer] = field(default_factory=dict)


@dataclass(eq=False)
class Case:
    """A conversation and its probes: the file's, or else automatic ones."""

    conversation: Conversation
    probes: list[ReadyProbe]

    @classmethod
    def of(cls, conversation: Conversation) -> "Case":
        return cls(conversation, probes.from_file(conversation) or probes.automatic(conversation))


class Study:
    def __init__(self, model: Model, system: str = "") -> None:
        self.model, self.system = model, system
        self._retrying = Retrying(model)
        self.spent: list[Usage] = []
        """Every call made to the model."""
        self._trials: OrderedDict[tuple[Case, object], Trial] = OrderedDict()
        self._derived: dict[Case, Derived] = {}
        self._latest = 0

    @property
    def simulated(self) -> bool:
        return is_simulated(self.model)

    def trial(self, case: Case, strategy: Strategy) -> Trial:
        """As `run` left it."""
        return self._trials[case, key_of(strategy)]

    def summarizes(self, cases: Sequence[Case], strategy: Strategy) -> bool:
        """Whether it asked for a summary, in a replay or a probe that `run` has made."""
        logs = (self.trial(case, strategy).replay.memory.log for case in cases)
        return any(any(log.read().summaries.values()) for log in logs)

    def has(self, cases: Sequence[Case], strategies: Sequence[Strategy], ask: bool = False) -> bool:
        trials = [(c, self._trials.get((c, key_of(s)))) for c in cases for s in strategies]
        return all(
            trial and all(probe in (trial.answers if ask else trial.outcomes) for probe in c.probes)
            for c, trial in trials
        )

    def run(
        self,
        cases: Sequence[Case],
        strategies: Sequence[Strategy],
        *,
        ask: bool = False,
        progress: Progress = lambda _: None,
    ) -> None:
        """Replay and probe what isn't yet. With `ask`, the model also answers each probe."""
        total = len(strategies) * sum(_turns(case) + len(case.probes) for case in cases)
        done, self._latest = 0, len(cases) * len(strategies)

        def step(context: Context) -> None:
            nonlocal done
            self.spent += [call.usage for call in context.calls]
            done += 1
            progress(done / total)

        for case in cases:
            for strategy in strategies:
                goal = done + _turns(case) + len(case.probes)
                key = case, key_of(strategy)
                with strategy_errors():
                    if key not in self._trials:
                        self._trials[key] = Trial(replay(self._memory(case, strategy), step))
                    self._trials.move_to_end(key)
                    self._probe(case, self._trials[key], ask, step)
                done = goal

    def forget_old(self) -> None:
        """Drop the trials that were asked for longest ago, but none of the latest run's."""
        size = sum(len(trial.replay.steps) + _OVERHEAD for trial in self._trials.values())
        for key in list(self._trials)[: -self._latest or None]:
            if size > _STEPS_KEPT:
                size -= len(self._trials.pop(key).replay.steps) + _OVERHEAD
        cases = {case for case, _ in self._trials}
        self._derived = {case: held for case, held in self._derived.items() if case in cases}

    def _memory(self, case: Case, strategy: Strategy) -> Memory:
        # Strategies share a search index, but each pays for its own summaries.
        memory = Memory(strategy, system=self.system, model=self._retrying)
        memory.extend(case.conversation.messages)
        stored = memory.log.read()
        stored.derived = self._derived.setdefault(case, stored.derived)
        return memory

    def _probe(self, case: Case, trial: Trial, ask: bool, step: Callable[[Context], None]) -> None:
        replies: dict[object, str | None] = {}
        for probe in list(case.probes):
            if probe in (trial.answers if ask else trial.outcomes):
                continue
            context = probes.request_for(probe, trial.replay)
            step(context)
            require_summary(context)
            trial.outcomes.setdefault(probe, probes.outcome(probe, context, trial.replay))
            if ask:
                asked = probe.question, probe.asked_at
                text = replies[asked] = replies.get(asked) or self._reply(context)
                trial.answers[probe] = Answer(text or "", holds(text or "", probe.answer))

    def _reply(self, context: Context) -> str | None:
        """`None` if the request overflows, which is a result and no failure."""
        metered = Metered(self._retrying, Request(context.messages), context.tokens)
        try:
            return metered.finish()
        except MemoireError as error:
            if error.code != "context_overflow":
                raise
            return None
        finally:
            self.spent += [metered.call.usage] if metered.call else []


def _turns(case: Case) -> int:
    return sum(message.role == "user" for message in case.conversation.messages)
