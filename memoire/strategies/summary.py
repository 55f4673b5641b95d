"""The rolling summary: older messages are folded into a summary, the latest go word for word.

Folding costs a model call. So when the messages no longer fit, most of them are folded at once,
and the next few turns need no call at all.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Annotated

from memoire.strategies.base import Selection, Turn, share_of
from memoire.strategies.settings import Setting, check

LARGEST_SUMMARY = 1000
_INSTRUCTIONS = Setting(label="instructions", help="help_instructions", short="short_instructions")


@dataclass(frozen=True, kw_only=True)
class Summary:
    k: int | None = None
    max_tokens: int | None = 1200
    instructions: Annotated[str | None, _INSTRUCTIONS] = None
    ignores_question = True

    def __post_init__(self) -> None:
        check(self)

    @property
    def summary_tokens(self) -> int:
        """The summary's cap: a quarter of the budget."""
        return max(1, min((self.max_tokens or 1200) // 4, LARGEST_SUMMARY))

    @property
    def summary_instructions(self) -> str | None:
        return self.instructions

    def select(self, turn: Turn) -> Selection:
        return fold(turn, k=self.k)


def fold(turn: Turn, *, k: int | None = None, leave: int = 0) -> Selection:
    """Keep the latest messages, `k` at most, and ask for a summary of the others.

    Once it has to fold, it leaves `leave` tokens of the room unused, for `recall`.
    """
    transcript, end = turn.transcript, len(turn.transcript)
    if transcript.start_of_tail(tokens=turn.room, messages=k) == 0:
        return Selection(kept=range(end))

    room = None if turn.room is None else max(0, turn.room - turn.summary_room - leave)
    tail = transcript.tail(tokens=room, messages=k)

    # Of the summaries already paid for, the oldest that reaches the tail keeps most words.
    paid = bisect_left(turn.summaries, tail.start, key=lambda summary: summary.covers)
    if paid < len(turn.summaries):
        start = turn.summaries[paid].covers
    else:
        # A share of the budget, not of the room, so that the question doesn't move the fold.
        start = transcript.start_of_tail(share_of(turn.budget, 0.17), share_of(k, 0.5))
        # The last exchange stays if it fits: a follow-up leans on its exact words.
        start = min(start, transcript.last_user() or 0)
        start = transcript.next_user(max(start, tail.start))
    return Selection(kept=range(start, end), summarized=start, limit=tail.limit)
