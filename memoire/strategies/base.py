"""What a strategy is shown (a `Turn`), and what it answers (a `Selection`)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from memoire.messages import Message, RollingSummary
from memoire.transcript import Transcript


@dataclass(frozen=True, kw_only=True)
class Turn:
    transcript: Transcript
    """The messages before the question."""
    question: str
    room: int | None
    """The tokens that `system_tokens`, the question and its steps leave. `None` is no limit."""
    budget: int | None = None
    """The strategy's own `max_tokens`."""
    system_tokens: int = 0
    """What opens every request: the system prompt and the tools' schemas."""
    summaries: Sequence[RollingSummary] = ()
    """Those written with this model, cap and instructions, from the one that covers least."""
    summary_room: int = 0
    """What a summary at its cap takes out of `room`, with its heading."""
    steps: range = range(0)
    """In a tool loop, the positions in `whole` of the calls and results after the question."""
    room_with_steps: int | None = None
    """The room for the past and the steps together, for a strategy that chooses among steps."""
    system: str = ""

    @property
    def whole(self) -> Transcript:
        """The transcript and, in a tool loop, the question and its steps."""
        return self.transcript.until(self.steps.stop) if self.steps else self.transcript

    def less(self, tokens: int) -> "Turn":
        """The same turn, once these tokens are set aside."""
        if not tokens or self.room is None:
            return self
        system_tokens, room = self.system_tokens + tokens, max(0, self.room - tokens)
        return replace(self, system_tokens=system_tokens, room=room)

    @property
    def summary(self) -> RollingSummary | None:
        """The latest summary."""
        return self.summaries[-1] if self.summaries else None


@dataclass(frozen=True, kw_only=True)
class Selection:
    kept: Sequence[int] = ()
    """Positions before the question to send as messages."""
    summarized: int = 0
    """How many messages, from the first, a summary must stand for."""
    recalled: Sequence[int] = ()
    """Older positions to quote before the question, the most useful first."""
    shortened: Mapping[int, str] = field(default_factory=dict)
    """For a position, the text to send in its place. The position need not be in `kept` too."""
    steps: Sequence[int] | None = None
    """Which of `Turn.steps` to send. `None` is all of them."""
    limit: str | None = None
    """The name of the setting that left the rest out, such as `"k"` or `"max_tokens"`."""
    cut: int | None = None
    """Where that limit fell, if `kept` starts later in order to open on a user message."""
    reason: str | None = None
    """Why the rest is left out, as a sentence. By default it is worked out from `limit`."""
    rewritten: "Rewritten | None" = None


@dataclass(frozen=True)
class Rewritten:
    """What a function sends that is not in the transcript, or that every other strategy sends."""

    system: str
    asks: bool
    """Whether it sends the question as it is."""
    added: Sequence[tuple[int, Message]]
    """Its own messages, each with the position that it comes before."""


class Strategy(Protocol):
    """Settings, and a choice of messages. It stores nothing and calls no model.

    Four attributes are optional: `max_tokens`, from which `Turn.room` is worked out; `k`; and, for
    the summaries that it asks for, `summary_tokens` (their cap) and `summary_instructions`.
    """

    def select(self, turn: Turn) -> Selection: ...


def share_of(limit: int | None, share: float) -> int | None:
    """Part of a limit, where `None` is no limit."""
    return None if limit is None else int(limit * share)
