"""The strategy seam: what a strategy is shown, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from memoire.errors import require_count
from memoire.messages import RollingSummary
from memoire.transcript import Transcript


@dataclass(frozen=True, kw_only=True)
class Turn:
    transcript: Transcript
    """The messages before the question."""
    question: str
    room: int | None
    """The tokens that the system prompt and the question leave. `None` is no limit."""
    system_tokens: int = 0
    summaries: Sequence[RollingSummary] = ()
    """Those already written by this model at this cap, from the one that covers least."""
    summary_room: int = 0
    """What a summary at its cap takes out of `room`, with its heading."""

    @property
    def summary(self) -> RollingSummary | None:
        """The latest summary."""
        return self.summaries[-1] if self.summaries else None


@dataclass(frozen=True, kw_only=True)
class Selection:
    kept: Sequence[int] = ()
    """Positions to send word for word, as messages."""
    summarized: int = 0
    """How many messages, from the first, a summary must stand for."""
    recalled: Sequence[int] = ()
    """Older positions to quote before the question, the most useful first."""
    limit: str | None = None
    """The setting that left the rest out: `"k"`, `"max_tokens"` or `"evict_to"`."""
    cut: int | None = None
    """Where that limit fell, if `kept` starts later in order to open on a user message."""


class Strategy(Protocol):
    """Settings, and a choice of messages. It stores nothing and calls no model.

    Three attributes are optional: `max_tokens`, from which `Turn.room` is worked out; `k`; and
    `summary_tokens`, the cap of the summaries that it asks for.
    """

    def select(self, turn: Turn) -> Selection: ...


def check_limits(k: int | None, max_tokens: int | None) -> None:
    require_count("k", k, least=0, optional=True)
    require_count("max_tokens", max_tokens, least=1, optional=True)


def share_of(limit: int | None, share: float) -> int | None:
    """Part of a limit, where `None` is no limit."""
    return None if limit is None else int(limit * share)
