"""The forms in which a conversation can be saved."""

from collections.abc import Callable
from dataclasses import dataclass

from memoire.formats import native
from memoire.formats.conversation import Conversation


@dataclass(frozen=True)
class Export:
    suffix: str
    mime: str
    write: Callable[[Conversation], bytes]


EXPORTS = {"json": Export(".json", "application/json", native.write)}
