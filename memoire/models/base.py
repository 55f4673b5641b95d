"""The `Model` protocol: a `Request` goes in; text and a `Usage` come out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from memoire.errors import ModelError, Note
from memoire.messages import ChatMessage

Purpose = Literal["answer", "summary", "rewrite"]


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
        for name in ("input_tokens", "output_tokens", "cached_tokens"):  # clients give None for 0
            vars(self)[name] = int(getattr(self, name) or 0)


class Model(Protocol):
    """Anything with a name that streams text, then a `Usage` if it has one.

    Three attributes are optional: `priced_as`, the name whose tokenizer and prices apply;
    `context_window`, the tokens that one request and its reply may take together; and `simulated`,
    true of a stand-in that costs nothing and answers at once.
    """

    @property
    def name(self) -> str: ...

    def stream(self, request: Request) -> Iterable[str | Usage]: ...


class Wrapper:
    """A model that calls another, and has its name, prices, window and address.

    It is never `simulated`: around the reader, it stands for a real model.
    """

    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    def __getattr__(self, attribute: str) -> Any:
        if attribute in ("priced_as", "context_window", "base_url"):
            return getattr(self.model, attribute)
        raise AttributeError(attribute)


def priced_as(model: Model) -> str:
    return getattr(model, "priced_as", None) or model.name


def context_window(model: Model) -> int | None:
    return getattr(model, "context_window", None)


def is_simulated(model: Model) -> bool:
    return bool(getattr(model, "simulated", False))


def overflow(tokens: int | None = None, window: int | None = None) -> ModelError:
    figures = Note("overflow_figures", tokens=tokens, window=window) if tokens and window else ""
    return ModelError("context_overflow", figures=figures, tokens=tokens, window=window)
