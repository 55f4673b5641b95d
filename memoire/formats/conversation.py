"""What reading a file gives: conversations and their probes, or a `FileError`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from memoire.errors import MemoireError, Note
from memoire.messages import Message
from memoire.shapes.schemas import Tool


class FileError(MemoireError, ValueError):
    """A file that can't be read. The message names it, the cause and the place."""


@dataclass(frozen=True)
class Probe:
    """A question to put at the end, and the positions of the messages that answer it."""

    question: str
    answer: str | None = None
    evidence: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Conversation:
    title: str
    messages: list[Message]
    probes: list[Probe] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list, compare=False)
    """What the file held and the messages don't, with counts: images, other branches..."""
    tools: list[Tool] | None = None
    """The schemas of the tools that the model could call, if the file has them."""

    @property
    def silent_sides(self) -> list[str]:
        """Which of the user and the assistant say nothing."""
        spoken = {m.role for m in self.messages if m.tool_calls or m.text.strip()}
        return [side for side in ("user", "assistant") if side not in spoken]


class Conversations(list[Conversation]):
    """The conversations that could be read. `problems` names each one that couldn't."""

    def __init__(self, found: Iterable[Conversation] = (), problems: Iterable[Note] = ()) -> None:
        super().__init__(found)
        self.problems = list(problems)
