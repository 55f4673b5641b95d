"""Estimate the calls that a run would make, by running it first on a model that calls nothing."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoire.lab.kept import Keeping, KeptCalls
from memoire.lab.study import Case, Study
from memoire.models.base import Model, Request, Usage, context_window, priced_as
from memoire.strategies.base import Strategy

USUAL_REPLY = 150


@dataclass(frozen=True)
class DryRun:
    """A model that calls no server. It fills each reply to its cap with a one-token word."""

    name: str
    context_window: int | None

    @classmethod
    def of(cls, model: Model) -> "DryRun":
        return cls(priced_as(model), context_window(model))

    def stream(self, request: Request) -> Iterator[str]:
        yield "and " * (request.max_tokens or USUAL_REPLY)


def dry(model: Keeping) -> Keeping:
    """A copy that makes up the calls that are not kept. Its `spent` is then the forecast."""
    other = copy.copy(model)
    other.model, other.kept, other.spent = DryRun.of(model), KeptCalls(behind=model.kept), []
    return other


def expected_calls(
    study: Study, cases: Sequence[Case], strategies: Sequence[Strategy], *, ask: bool
) -> list[Usage]:
    """About what `study.run` would spend on the calls that are not kept."""
    model = study.model if study.simulated and study.summarizer else dry(study.keeping)
    summarizer = study.summarizer
    if study.summary_keeping and not study.summaries_simulated:
        summarizer = dry(study.summary_keeping)
    rehearsal = Study(model, study.system, tools=study.tools, summarizer=summarizer)
    for strategy in strategies:
        left = [case for case in cases if not study.has([case], [strategy], ask)]
        rehearsal.run(left, [strategy], ask=ask)
        rehearsal.forget_old()
    return rehearsal.spent
