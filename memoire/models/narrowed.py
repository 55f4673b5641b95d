"""A model behind a smaller window than its own, to reach saturation in a demonstration."""

from collections.abc import Iterator
from dataclasses import dataclass

from memoire.models.base import Model, Request, Usage, overflow, priced_as
from memoire.text.tokens import tokenizer_for


@dataclass(frozen=True)
class Narrowed:
    model: Model
    context_window: int

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def priced_as(self) -> str:
        return priced_as(self.model)

    @property
    def base_url(self) -> str | None:
        return getattr(self.model, "base_url", None)

    def stream(self, request: Request) -> Iterator[str | Usage]:
        tokens = tokenizer_for(self.priced_as).chat(request.messages)
        if tokens > self.context_window:
            raise overflow(tokens, self.context_window)
        yield from self.model.stream(request)
