"""Replay one conversation under one strategy, and put its probes to it: a `Trial` comes out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from memoire.errors import MemoireError
from memoire.lab import probes
from memoire.lab.kept import NO_ANSWER
from memoire.lab.probes import ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.replay import replay, require_summary, summary_failure
from memoire.lab.trial import Answer, Case, Trial
from memoire.memory import Memory
from memoire.models.base import Model, Request, priced_as
from memoire.models.calls import Metered
from memoire.prompt.context import Context
from memoire.strategies.base import Strategy
from memoire.text.tokens import tokenizer_for
from memoire.transcript import Derived, Transcript

Tools = Sequence[Mapping[str, Any]]


class Replayer:
    def __init__(
        self, model: Model, summarizer: Model | None, system: str, tools: Tools | None
    ) -> None:
        self.model, self.summarizer, self.system, self.tools = model, summarizer, system, tools
        # An index lasts while an open trial uses it, or until the next conversation's is made.
        self._derived: WeakValueDictionary[Case, Derived] = WeakValueDictionary()
        self._last_derived: Derived | None = None

    def tools_of(self, case: Case) -> Tools | None:
        return case.conversation.tools if self.tools is None else self.tools

    def memory(self, case: Case, strategy: Strategy) -> Memory:
        memory = Memory(
            strategy,
            system=self.system,
            model=self.model,
            tools=self.tools_of(case),
            summarizer=self.summarizer,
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

    def replayed(self, case: Case, strategy: Strategy, step: Callable[[], None]) -> Trial:
        """`step` is called at each request, here and in `probe`."""
        trial = Trial(partial(self.memory, case, strategy))
        trial.opened = replay(trial.new_memory(), lambda _: step())
        trial.largest = max((each.tokens for each in trial.steps), default=0)
        return trial

    def probe(self, case: Case, trial: Trial, ask: bool, step: Callable[[], None]) -> None:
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
            if ask and not probe.is_reference and (answer := self._answer(probe, context)):
                trial.answers[probe] = answer

    def _answer(self, probe: ReadyProbe, context: Context) -> Answer | None:
        """A refusal or an overflow is a result, and no failure. `None` under `kept_only`."""
        try:
            text = Metered(self.model, Request(context.messages), context.tokens).finish()
        except MemoireError as error:
            if error.code in ("context_overflow", *NO_ANSWER):
                return Answer("", False, error.code)
            if error.code == "not_kept":
                return None
            raise
        return Answer(text, holds(text, probe.answer))
