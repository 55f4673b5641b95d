"""Run conversations under strategies, and keep each replay, probe outcome and answer."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.lab import probes
from memoire.lab.kept import NO_ANSWER, Keeping
from memoire.lab.probes import Outcome, ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.replay import exchanges, replay, require_summary, summary_failure
from memoire.lab.trial import Answer, Packed, Trial
from memoire.lab.workers import CORES_FAILED, Cores, Parcel, finished
from memoire.memory import Memory
from memoire.models.base import Model, Request, Usage, is_simulated, priced_as
from memoire.models.calls import Metered
from memoire.models.retrying import Retrying
from memoire.prompt.context import Context
from memoire.reader import Reader
from memoire.strategies import BASELINE, is_built_in, key_of
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors
from memoire.text.tokens import tokenizer_for
from memoire.transcript import Derived, Transcript

_STEPS_KEPT, _OVERHEAD = 10_000, 50
_STEPS_READY = 40_000
"""Past so many, steps are held compressed."""
_STEPS_A_JOB = 500
_WORTH_PROCESSES = 6000
"""The calls and probes that take longer to replay than processes take to start."""

Tools = Sequence[Mapping[str, Any]]
Progress = Callable[[float], None]
"""Told the share that is done, before each step. It stops the work by raising."""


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
        self._called, self._executor = _called(self.keeping), executor
        self._trials: OrderedDict[tuple[Case, object], Trial] = OrderedDict()
        # An index lasts while an open trial uses it, or until the next conversation's is made.
        self._derived: WeakValueDictionary[Case, Derived] = WeakValueDictionary()
        self._last_derived: Derived | None = None
        self._latest = self._steps_ready = 0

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
        return any(self.trial(case, strategy).summarizes for case in cases)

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

    def _memory(self, case: Case, strategy: Strategy) -> Memory:
        memory = Memory(
            strategy,
            system=self.system,
            model=self._called,
            tools=self.tools_of(case),
            summarizer=_called(self.summary_keeping) if self.summary_keeping else None,
        )
        memory.extend(case.conversation.messages)
        # Strategies share a search index, but each is billed for its own summaries.
        stored = memory.log.read()
        stored.derived = self._derived.setdefault(case, stored.derived)
        self._last_derived = stored.derived
        # Once the running totals are known, a tail is found by bisection.
        tokenizer = tokenizer_for(priced_as(self.model))
        Transcript(stored.messages, len(stored.messages), tokenizer, stored.derived).total()
        return memory

    def _run_here(
        self, case: Case, strategy: Strategy, ask: bool, step: Callable[[], None], close: bool
    ) -> None:
        key = case, key_of(strategy)
        trial = self._trials.get(key) or self._as_baseline(case, strategy)
        summarizing = (self.summary_keeping or self.keeping).run()
        with strategy_errors(), self.keeping.run(), summarizing:
            if trial is None:
                trial = Trial(partial(self._memory, case, strategy))
                trial.opened = replay(trial.new_memory(), lambda _: step())
                trial.largest = max((each.tokens for each in trial.steps), default=0)
            self._trials[key] = trial
            self._trials.move_to_end(key)
            self._probe(case, trial, ask, step)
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
        new_memory = partial(self._memory, case, strategy)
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
        executor, jobs = self._executor, self._jobs(sizes, strategies)
        failures: tuple[type[Exception], ...] = ()
        if isinstance(executor, Cores):
            # Unasked, we move no user's strategy: it may count on the state of its process.
            jobs = [job for job in jobs if is_built_in(job.strategies.content[0])]
            large = sum(job.size for job in jobs) >= _WORTH_PROCESSES
            executor, failures = executor.executor(start=large and len(jobs) > 1), CORES_FAILED
        if executor is None:
            return
        with suppress(*failures), closing(finished(executor, _work, jobs)) as ended:
            for results in ended:
                yield [key for job, result in results for key in self._receive(job, result)]

    def _jobs(self, cases: Mapping[Case, int], strategies: Sequence[Strategy]) -> list["_Job"]:
        """One class's settings stay together, to share its index. Short conversations do too."""
        jobs = []
        tokenizer = tokenizer_for(priced_as(self.model)).name
        setup = self.model, self.summarizer, self.system, self.tools, tokenizer
        unique = {key_of(strategy): strategy for strategy in strategies}
        for kind in dict.fromkeys(map(type, strategies)):
            family, job = {k: s for k, s in unique.items() if type(s) is kind}, None
            for case, size in cases.items():
                wanted = [
                    place
                    for place, (key, strategy) in enumerate(family.items())
                    if (case, key) not in self._trials and not self._as_baseline(case, strategy)
                ]
                if wanted:
                    if job is None or job.size >= _STEPS_A_JOB:
                        jobs.append(job := _Job(*setup, Parcel([*family.values()])))
                    job.cases.append((case, wanted))
                    job.size += size * len(wanted)
        return sorted(jobs, key=lambda job: -job.size)

    def _receive(self, job: "_Job", results: list["_Result"]) -> Iterator[tuple[Case, object]]:
        asked = ((case, job.strategies.content[n]) for case, places in job.cases for n in places)
        for (case, strategy), (packed, outcomes, largest) in zip(asked, results, strict=False):
            self._trials[case, key_of(strategy)] = Trial(
                partial(self._memory, case, strategy),
                packed=packed,
                unpacked=packed.steps() if self._has_room(packed.count) else None,
                outcomes=dict(zip(case.probes, outcomes, strict=True)),
                largest=largest,
            )
            yield case, key_of(strategy)

    def _probe(self, case: Case, trial: Trial, ask: bool, step: Callable[[], None]) -> None:
        for probe in list(case.probes):
            if trial.has(probe, ask):
                continue
            played = trial.opened = trial.replay
            context = probes.request_for(probe, played)
            trial.largest = max(trial.largest, context.tokens)
            step()
            if (failure := summary_failure(context)) and failure.code == "not_kept":
                trial.waiting.add(probe)
                context = played.memory.preview(probe.question)
                trial.outcomes[probe] = probes.outcome(probe, context, played)
                continue
            require_summary(context)
            if not trial.has(probe, ask=False):
                trial.outcomes[probe] = probes.outcome(probe, context, played)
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
    return probe.origin == "reference"


@dataclass
class _Job:
    """All that a worker needs to run some conversations under the settings of one class."""

    model: Model
    summarizer: Model | None
    system: str
    tools: Tools | None
    tokenizer: str
    strategies: Parcel
    cases: list[tuple[Case, list[int]]] = field(default_factory=list)
    """Each with the places, among the strategies, of those to run on it."""
    size: int = 0


_Result = tuple[Packed, list[Outcome], int]


def _work(job: _Job) -> list[_Result]:
    """In a worker. It stops at a failure, which the caller meets in turn, with a traceback."""
    results: list[_Result] = []
    # A worker that has no vocabulary would count other tokens.
    if job.strategies.content and tokenizer_for(priced_as(job.model)).name == job.tokenizer:
        with suppress(MemoireError):
            study = Study(job.model, job.system, tools=job.tools, summarizer=job.summarizer)
            for case, places in job.cases:
                for strategy in (job.strategies.content[place] for place in places):
                    study.run([case], [strategy])
                    trial = study.trial(case, strategy)
                    trial.close(keep_steps=False)
                    assert trial.packed
                    outcomes = [trial.outcomes[probe] for probe in case.probes]
                    results.append((trial.packed, outcomes, trial.largest))
    return results
