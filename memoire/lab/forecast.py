"""Stand-ins that let work be tried, or priced, without paying for a call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memoire.lab.study import Case, Study
from memoire.models.base import Model, Request, Usage, context_window, priced_as
from memoire.strategies import summarizes
from memoire.strategies.base import Strategy

USUAL_REPLY = 150


@dataclass(frozen=True)
class Understudy:
    """Counts as a model does, and fills each summary to its cap with a one-token word."""

    name: str
    context_window: int | None

    @classmethod
    def of(cls, model: Model) -> "Understudy":
        return cls(priced_as(model), context_window(model))

    def stream(self, request: Request) -> Iterator[str]:
        yield "and " * (request.max_tokens or USUAL_REPLY)


def expected_calls(
    study: Study, cases: Sequence[Case], strategies: Sequence[Strategy], *, ask: bool
) -> list[Usage]:
    """About what `study.run` would spend on what it has not done yet."""
    rehearsal = Study(Understudy.of(study.model), study.system)
    for strategy in strategies:
        if ask or summarizes(strategy):
            left = [case for case in cases if not study.has([case], [strategy], ask)]
            rehearsal.run(left, [strategy], ask=ask)
    return rehearsal.spent
