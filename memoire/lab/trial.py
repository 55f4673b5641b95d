"""`Case` is a conversation with its probes. `Trial` is its results under one strategy."""

import pickle
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.lab import probes
from memoire.lab.probes import Outcome, ReadyProbe
from memoire.lab.replay import Replay, Step
from memoire.memory import Memory
from memoire.messages import RollingSummary

_FIELDS = [each.name for each in fields(Step)]


@dataclass(eq=False)
class Case:
    """A conversation and its probes: the file's or else automatic ones, and its references."""

    conversation: Conversation
    probes: list[ReadyProbe]
    example: tuple[str, str] | None = None
    """The topic and the language, if its messages are those of one of our examples."""

    @classmethod
    def of(cls, conversation: Conversation) -> "Case":
        asked = probes.from_file(conversation) or probes.automatic(conversation)
        return cls(conversation, asked + probes.references(conversation))

    @property
    def calls_tools(self) -> bool:
        return any(message.tool_calls for message in self.conversation.messages)

    @property
    def left_out(self) -> list[Note]:
        """The notes on its file, but for those that `figures.incomplete` gives."""
        return [
            n for n in self.conversation.notes if n.code not in ("read_empty", "read_one_sided")
        ]

    def grown(self, conversation: Conversation) -> "Case":
        """The case of a chat that has changed. If it only went on, its probes stay as they are."""
        held = self.conversation
        if conversation.probes != held.probes or not held.probes:
            return Case.of(conversation)
        if conversation.messages[: len(held.messages)] != held.messages:
            return Case.of(conversation)
        stay = [probe for probe in self.probes if probe.origin in ("file", "user")]
        had_automatic = any(probe.origin == "automatic" for probe in self.probes)
        automatic = probes.automatic(conversation) if had_automatic else []
        return Case(conversation, automatic + stay + probes.references(conversation))


@dataclass(frozen=True)
class Answer:
    text: str
    right: bool
    """Whether the expected answer is in its text."""
    failure: str | None = None
    """Why there is no text: `context_overflow`, or one of `NO_ANSWER`."""


@dataclass(frozen=True)
class Packed:
    """Steps and summaries, compressed: to leave a worker, or to be held by the million."""

    data: bytes
    count: int

    @classmethod
    def of(cls, steps: list[Step], summaries: list[RollingSummary]) -> "Packed":
        rows = list(map(attrgetter(*_FIELDS), steps))
        return cls(zlib.compress(pickle.dumps((rows, summaries)), 1), len(rows))

    def steps(self) -> list[Step]:
        rows, _ = pickle.loads(zlib.decompress(self.data))
        return [Step(**dict(zip(_FIELDS, row, strict=True))) for row in rows]

    def summaries(self) -> list[RollingSummary]:
        return list(pickle.loads(zlib.decompress(self.data))[1])


@dataclass(slots=True)
class Trial:
    """It is open while it holds a `Memory`, with its search index, and closed once it doesn't."""

    new_memory: Callable[[], Memory]
    opened: Replay | None = None
    packed: Packed | None = None
    unpacked: list[Step] | None = None
    """The steps of a closed trial, if there is room to keep them ready."""
    outcomes: dict[ReadyProbe, Outcome] = field(default_factory=dict)
    answers: dict[ReadyProbe, Answer] = field(default_factory=dict)
    waiting: set[ReadyProbe] = field(default_factory=set)
    """Probes that need one more summary. Until it is paid for, the last one stands in."""
    largest: int = 0
    """The largest request, those of the probes included."""

    @property
    def steps(self) -> list[Step]:
        if self.opened:
            return self.opened.steps
        return self.unpacked or (self.packed.steps() if self.packed else [])

    @property
    def replay(self) -> Replay:
        return self.opened or Replay(self._reopened, self.steps)

    @property
    def size(self) -> int:
        return self.packed.count if self.packed else len(self.steps)

    def has(self, probe: ReadyProbe, ask: bool) -> bool:
        asked = ask and not probe.is_reference
        return probe in (self.answers if asked else self.outcomes) and probe not in self.waiting

    def close(self, keep_steps: bool) -> None:
        if self.opened:
            self.packed = Packed.of(self.opened.steps, self.opened.memory.log.summaries())
            self.unpacked, self.opened = self.opened.steps if keep_steps else None, None

    def _reopened(self) -> Memory:
        memory = self.new_memory()
        memory.log.add_summaries(self.packed.summaries() if self.packed else ())
        return memory
