"""The `Model` protocol: a `Request` goes in; text and a `Usage` come out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from memoire.errors import ModelError, Note
from memoire.messages import ChatMessage

Purpose = Literal["answer", "summary", "rewrite", "aside"]


@dataclass(frozen=True)
class Request:
    messages: list[ChatMessage]
    max_tokens: int | None = None
    """The output limit. `None` leaves it to the model."""
    purpose: Purpose = "answer"


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    estimated: bool = False
    """True when these are our own counts, not the server's."""
    cut: bool | None = field(default=None, kw_only=True, compare=False, repr=False)
    """Whether the output limit ended the reply. `None` leaves it to be told from the counts."""

    def __post_init__(self) -> None:
        if {type(self.input_tokens), type(self.output_tokens), type(self.cached_tokens)} != {int}:
            for name in ("input_tokens", "output_tokens", "cached_tokens"):
                vars(self)[name] = int(getattr(self, name) or 0)  # clients give None for 0


class Model(Protocol):
    """Anything with a name that streams text, then a `Usage` if it has one.

    Three attributes are optional: `priced_as`, the name whose tokenizer and prices apply;
    `context_window`, the tokens that one request and its reply may take together; and `simulated`,
    true of a stand-in that calls no server, such as the reader.
    """

    @property
    def name(self) -> str: ...

    def stream(self, request: Request) -> Iterable[str | Usage]: ...


def context_window(model: Model) -> int | None:
    return getattr(model, "context_window", None)


def is_simulated(model: Model) -> bool:
    return bool(getattr(model, "simulated", False))


def overflow(tokens: int | None = None, window: int | None = None) -> ModelError:
    figures = Note("overflow_figures", tokens=tokens, window=window) if tokens and window else ""
    return ModelError("context_overflow", figures=figures, tokens=tokens, window=window)
