"""The `History` protocol, and `Journal`: the same with summaries, as our own stores have it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from memoire.errors import require_type
from memoire.messages import Message, RollingSummary


class History(Protocol):
    @property
    def messages(self) -> Sequence[Message]: ...

    def add_message(self, message: Message) -> None: ...

    def clear(self) -> None: ...


@dataclass(frozen=True)
class Cursor:
    """How much of a conversation a reader already holds."""

    generation: str = ""
    messages: int = 0
    summaries: int = 0


@dataclass(frozen=True)
class Changes:
    """What follows a cursor; or everything, if the generation is not the cursor's."""

    generation: str
    messages: Sequence[Message] = ()
    summaries: Sequence[RollingSummary] = ()
    rewound: bool = False
    """This is everything too: the store holds less than the cursor, as after a restored backup."""


class Journal(ABC):
    """A history that can be read from a position, and that keeps summaries.

    Its generation changes whenever what it held is gone, by `clear()` or by expiry.
    """

    @property
    def messages(self) -> list[Message]:
        return list(self.read(Cursor()).messages)

    @property
    def identity(self) -> Hashable:
        """Equal for two objects that stand for the same conversation."""
        return self

    def add_message(self, message: Message) -> None:
        require_type("message", message, Message)
        self.append([message])

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def append(self, messages: Sequence[Message]) -> None:
        """Store all of these, in order, or none."""

    @abstractmethod
    def read(self, cursor: Cursor) -> Changes: ...

    @abstractmethod
    def add_summary(self, generation: str, summary: RollingSummary) -> None:
        """Store it, unless the conversation has moved to another generation."""
