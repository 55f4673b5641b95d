"""What a lesson is: settings, an experiment, and the few lines of Python behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any, Generic, TypeVar

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.models.base import Model
from memoire.strategies.base import Strategy
from memoire.text.tokens import DEFAULT_MODEL
from memoire.words import say

T = TypeVar("T")


@dataclass(frozen=True)
class Knob:
    options: Sequence[Any]
    default: Any


@dataclass(frozen=True)
class Setup:
    language: str
    model: Model
    knobs: Mapping[str, Any]
    own: Sequence[Strategy] = ()
    """The user's own strategies, which the app was started with."""

    def say(self, key: str, **details: Any) -> str:
        """A message as a person would type it, with plain spaces."""
        return say(key, self.language, **details).replace("\u00a0", " ")


@dataclass(frozen=True)
class Result(Generic[T]):
    outcome: str
    """The prediction that came true."""
    finding: Note
    data: T
    """What the page draws."""
    conversation: Conversation
    settings: Mapping[str, Any]
    """The chat's settings under which to open that conversation."""


@dataclass(frozen=True)
class Lesson(Generic[T]):
    key: str
    """Its words in the catalogue, and its files in data/lessons, are named after this."""
    knobs: Mapping[str, Knob]
    predictions: Sequence[str]
    run: Callable[[Setup], Result[T]]
    blanks: Callable[[Setup], Mapping[str, Any]] = field(default=lambda _: {})
    """What its code needs besides the knobs."""
    more_predictions: Callable[[Setup], Sequence[str]] = field(default=lambda _: ())

    def predictions_for(self, setup: Setup) -> list[str]:
        return list(dict.fromkeys([*self.predictions, *self.more_predictions(setup)]))

    def defaults(self) -> dict[str, Any]:
        return {name: knob.default for name, knob in self.knobs.items()}

    def code(self, setup: Setup, library: str = "memoire") -> str | None:
        """Ours, or `langchain`'s where it has a way. Values go in through `repr`."""
        path = files("memoire").joinpath("data", "lessons", f"{self.key}.{library}.txt")
        if not path.is_file():
            return None
        values = {"default_model": DEFAULT_MODEL, **setup.knobs, **self.blanks(setup)}
        template = Template(path.read_text(encoding="utf-8"))
        return template.substitute({name: repr(value) for name, value in values.items()})
