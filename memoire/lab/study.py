"""Run conversations under strategies, and keep each replay, probe outcome and answer."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.lab import probes
from memoire.lab.kept import NO_ANSWER, Keeping
from memoire.lab.probes import Outcome, ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.replay import Replay, exchanges, replay, require_summary, summary_failure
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

Tools = Sequence[Mapping[str, Any]]
Progress = Callable[[float], None]
"""Told the share that is done, before each step. It stops the work by raising."""


@dataclass(frozen=True)
class Answer:
    text: str
    right: bool
    """Whether the expected answer is in its text."""
    failure: str | None = None
    """Why there is no text: `context_overflow`, or one of `NO_ANSWER`."""


@dataclass
class Trial:
    """One conversation under one strategy."""

    replay: Replay
    outcomes: dict[ReadyProbe, Outcome] = field(default_factory=dict)
    answers: dict[ReadyProbe, Answer] = field(default_factory=dict)
    waiting: set[ReadyProbe] = field(default_factory=set)
    """Probes that need one more summary. Until it is paid for, the last one stands in."""

    def has(self, probe: ReadyProbe, ask: bool) -> bool:
        return (
            probe in (self.answers if ask and not is_reference(probe) else self.outcomes)
            and probe not in self.waiting
        )


@dataclass(eq=False)
class Case:
    """A conversation and its probes: the file's or else automatic ones, and its references."""

    conversation: Conversation
    probes: list[ReadyProbe]

    @classmethod
    def of(cls, conversation: Conversation) -> "Case":
        asked = probes.from_file(conversation) or probes.automatic(conversation)
        return cls(conversation, asked + probes.references(conversation))

    @property
    def left_out(self) -> list[Note]:
        """The notes on its file, but for those that `figures.incomplete` gives."""
        return [
            n for n in self.conversation.notes if n.code not in ("read_empty", "read_one_sided")
        ]

    def grown(self, conversation: Conversation) -> "Case":
        """The case of a chat that has changed. If it only went on, its probes stay as they are."""
        held = self.conversation
        if conversation.probes != held.probes or not held.probes:
            return Case.of(conversation)
        if conversation.messages[: len(held.messages)] != held.messages:
            return Case.of(conversation)
        stay = [probe for probe in self.probes if probe.origin in ("file", "user")]
        had_automatic = any(probe.origin == "automatic" for probe in self.probes)
        automatic = probes.automatic(conversation) if had_automatic else []
        return Case(conversation, automatic + stay + probes.references(conversation))


class Study:
    def __init__(
        self,
        model: Model,
        system: str = "",
        *,
        tools: Tools | None = None,
        summarizer: Model | None = None,
        executor: Executor | None = None,
    ) -> None:
        """Given a `Keeping`, it shares that one's calls. Otherwise it keeps its own.

        `tools` take the place of each conversation's own schemas.
        """
        self.keeping, self.system, self.tools = Keeping.of(model), system, tools
        self.summary_keeping = self.keeping.beside(summarizer) if summarizer else None
        self.model = self.keeping.model
        self.summarizer = self.summary_keeping.model if self.summary_keeping else None
        self._called, self._executor = _called(self.keeping), executor
        self._trials: OrderedDict[tuple[Case, object], Trial] = OrderedDict()
        self._derived: dict[Case, Derived] = {}
        self._latest = 0

    @property
    def simulated(self) -> bool:
        return is_simulated(self.model)

    @property
    def summaries_simulated(self) -> bool:
        return is_simulated(self.summarizer or self.model)

    def tools_of(self, case: Case) -> Tools | None:
        return case.conversation.tools if self.tools is None else self.tools

    @property
    def spent(self) -> list[Usage]:
        """Every call that was really made to a paid model."""
        return self.keeping.spent

    def trial(self, case: Case, strategy: Strategy) -> Trial:
        """As `run` left it."""
        return self._trials[case, key_of(strategy)]

    def summarizes(self, cases: Sequence[Case], strategy: Strategy) -> bool:
        """Whether it asked for a summary, in a replay or a probe that `run` has made."""
        logs = (self.trial(case, strategy).replay.memory.log for case in cases)
        return any(any(log.read().summaries.values()) for log in logs)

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
        total = len(strategies) * sum(_turns(case) + len(case.probes) for case in cases)
        done, self._latest = 0, len(cases) * len(strategies)

        def step(_: Context) -> None:
            nonlocal done
            done += 1
            progress(done / total)

        for case in cases:
            for strategy in strategies:
                goal = done + _turns(case) + len(case.probes)
                key = case, key_of(strategy)
                with (
                    strategy_errors(),
                    self.keeping.run(),
                    (self.summary_keeping or self.keeping).run(),
                ):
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
        # Strategies share a search index, but each is billed for its own summaries.
        memory = Memory(
            strategy,
            system=self.system,
            model=self._called,
            tools=self.tools_of(case),
            summarizer=_called(self.summary_keeping) if self.summary_keeping else None,
        )
        memory.extend(case.conversation.messages)
        stored = memory.log.read()
        stored.derived = self._derived.setdefault(case, stored.derived)
        return memory

    def _probe(self, case: Case, trial: Trial, ask: bool, step: Callable[[Context], None]) -> None:
        for probe in list(case.probes):
            if trial.has(probe, ask):
                continue
            context = probes.request_for(probe, trial.replay)
            step(context)
            if (failure := summary_failure(context)) and failure.code == "not_kept":
                trial.waiting.add(probe)
                context = trial.replay.memory.preview(probe.question)
                trial.outcomes[probe] = probes.outcome(probe, context, trial.replay)
                continue
            require_summary(context)
            if not trial.has(probe, ask=False):
                trial.outcomes[probe] = probes.outcome(probe, context, trial.replay)
                trial.waiting.discard(probe)
            if ask and not is_reference(probe) and (answer := self._answer(probe, context)):
                trial.answers[probe] = answer

    def _answer(self, probe: ReadyProbe, context: Context) -> Answer | None:
        """A refusal or an overflow is a result, and no failure. `None` under `kept_only`."""
        try:
            text = Metered(self._called, Request(context.messages), context.tokens).finish()
        except MemoireError as error:
            if error.code in ("context_overflow", *NO_ANSWER):
                return Answer("", False, error.code)
            if error.code == "not_kept":
                return None
            raise
        return Answer(text, holds(text, probe.answer))


def _called(keeping: Keeping) -> Model:
    return keeping.model if is_simulated(keeping.model) else Retrying(keeping)


def is_reference(probe: ReadyProbe) -> bool:
    """It is a value that a tool call needs: it is looked for in the request, and never asked."""
    return str(probe.origin) == "reference"


def _turns(case: Case) -> int:
    return len(exchanges(case.conversation.messages))
