"""Recall: a short window, and the older messages that bear on the question, word for word.

They are found by keyword search, so there is no model to call. Whatever room they leave goes back
to the window.
"""

from dataclasses import dataclass

from memoire.quotes import Quotes
from memoire.search.messages import MessageIndex
from memoire.strategies.base import Selection, Turn, check_limits, share_of

WINDOW_SHARE = 0.1
ROOM_WITHOUT_BUDGET = 1200
"""The tokens to recall when only `k` is a limit."""


@dataclass(frozen=True, kw_only=True)
class Recall:
    k: int | None = None
    max_tokens: int | None = 1200

    def __post_init__(self) -> None:
        check_limits(self.k, self.max_tokens)

    def select(self, turn: Turn) -> Selection:
        transcript, room, end = turn.transcript, turn.room, len(turn.transcript)
        tail = transcript.tail(tokens=room, messages=self.k)
        if tail.start == 0:
            return Selection(kept=range(end))

        start = transcript.start_of_tail(share_of(room, WINDOW_SHARE), self.k)
        # The last exchange stays if it fits: a follow-up leans on its exact words.
        start = min(start, max(tail.start, transcript.last_user() or 0))
        start = transcript.next_user(start)

        spare = ROOM_WITHOUT_BUDGET if room is None else room - transcript.tokens(range(start, end))
        quotes = Quotes(transcript, spare)
        quotes.fill(position for position in _most_useful_first(turn) if position < start)

        if room is not None:
            tail = transcript.tail(tokens=room - quotes.tokens, messages=self.k)
        start = transcript.next_user(tail.start)
        recalled = [position for position in quotes.positions if position < start]
        return Selection(
            kept=range(start, end), recalled=recalled, limit=tail.limit, cut=tail.start
        )


def _most_useful_first(turn: Turn) -> list[int]:
    index = turn.transcript.derived.get("message index", MessageIndex)
    return index.ranked(turn.question, turn.transcript)
