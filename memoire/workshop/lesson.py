"""What a lesson is: settings, an experiment, and the few lines of Python behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any, Generic, TypeVar

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.messages import RollingSummary
from memoire.models.base import Model, is_simulated
from memoire.strategies.base import Strategy
from memoire.text.tokens import DEFAULT_MODEL, priced_as
from memoire.words import say

T = TypeVar("T")


class Python(str):
    """A blank that is code already, and goes into a lesson's code as it is."""

    def __repr__(self) -> str:
        return str(self)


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
    printed: Sequence[object] = field(default=(), kw_only=True)
    """What the lesson's code prints, one value for each `print`."""
    summaries: Sequence[RollingSummary] = field(default=(), kw_only=True)
    """Those that the experiment wrote. The chat opens with them."""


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
        """Ours, or `langchain`'s where it has a way. Values go in through `repr`.

        `$model` is the experiment's model. A template that uses it imports `Reader`.
        """
        path = files("memoire").joinpath("data", "lessons", f"{self.key}.{library}.txt")
        if not path.is_file():
            return None
        template = path.read_text(encoding="utf-8")
        values = {"default_model": DEFAULT_MODEL, "language": setup.language, **setup.knobs}
        filled = {name: repr(value) for name, value in {**values, **self.blanks(setup)}.items()}
        name = priced_as(setup.model)
        if is_simulated(setup.model):
            model = "Reader()" if name == DEFAULT_MODEL else f"Reader(priced_as={name!r})"
        else:
            # With no address, since a host's is not for its visitors to read.
            model = f"OpenAIModel({setup.model.name!r})"
            template = template.replace("Reader", "OpenAIModel")
        return Template(template).substitute(filled, model=model)
