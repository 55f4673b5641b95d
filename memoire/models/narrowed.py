"""Give a model a smaller context window than its own, to demonstrate an overflow."""

from collections.abc import Iterator
from dataclasses import dataclass

from memoire.models.base import Model, Request, Usage, Wrapper, overflow, priced_as
from memoire.text.tokens import tokenizer_for


@dataclass(frozen=True)
class Narrowed(Wrapper):
    model: Model
    context_window: int

    def stream(self, request: Request) -> Iterator[str | Usage]:
        tokens = tokenizer_for(priced_as(self)).chat(request.messages)
        if tokens > self.context_window:
            raise overflow(tokens, self.context_window)
        yield from self.model.stream(request)
