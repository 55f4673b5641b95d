"""The sliding window: keep the latest messages that fit, and forget the rest."""

from dataclasses import dataclass

from memoire.errors import BadArgumentError
from memoire.strategies.base import Selection, Turn, check_limits


@dataclass(frozen=True, kw_only=True)
class Window:
    k: int | None = None
    max_tokens: int | None = 1200
    whole_turns: bool = False
    """Open on a user message, as some servers demand."""

    def __post_init__(self) -> None:
        check_limits(self.k, self.max_tokens)
        if not isinstance(self.whole_turns, bool):
            got = type(self.whole_turns).__name__
            raise BadArgumentError("bad_type", name="whole_turns", expected="bool", got=got)

    def select(self, turn: Turn) -> Selection:
        transcript = turn.transcript
        tail = transcript.tail(tokens=turn.room, messages=self.k)
        start = transcript.next_user(tail.start) if self.whole_turns else tail.start
        return Selection(kept=range(start, len(transcript)), limit=tail.limit, cut=tail.start)
