"""Stand-ins that let a summarizing strategy be replayed without paying for a summary."""

from collections.abc import Iterator
from dataclasses import dataclass

from memoire.models.base import Model, Request, context_window, priced_as


@dataclass(frozen=True)
class Understudy:
    """Counts as a model does, and fills each summary to its cap with a one-token word."""

    name: str
    context_window: int | None

    @classmethod
    def of(cls, model: Model) -> "Understudy":
        return cls(priced_as(model), context_window(model))

    def stream(self, request: Request) -> Iterator[str]:
        yield "and " * (request.max_tokens or 1)
