"""Recall: a short window, and the older messages that bear on the question, word for word.

They are found by keyword search, so there is no model to call. Whatever room they leave goes back
to the window.
"""

from dataclasses import dataclass, replace

from memoire.search.messages import MessageIndex
from memoire.strategies import quoting
from memoire.strategies.base import Selection, Turn, share_of
from memoire.strategies.settings import check

WINDOW_SHARE = 0.1
USUAL_MESSAGE = 40
"""In tokens: it tells how many matches could fit, and so how many are worth ranking."""
ROOM_WITHOUT_BUDGET = 1200
"""The tokens to recall when only `k` is a limit."""


@dataclass(frozen=True, kw_only=True)
class Recall:
    k: int | None = None
    max_tokens: int | None = 1200

    def __post_init__(self) -> None:
        check(self)

    def select(self, turn: Turn) -> Selection:
        transcript, room, end = turn.transcript, turn.room, len(turn.transcript)
        tail = transcript.tail(tokens=room, messages=self.k)
        if tail.start == 0:
            return Selection(kept=range(end))

        start = transcript.start_of_tail(share_of(room, WINDOW_SHARE), self.k)
        # The last exchange stays if it fits: a follow-up leans on its exact words.
        start = min(start, max(tail.start, transcript.last_user() or 0))
        start = transcript.next_user(start)
        recalled = recall(turn, Selection(kept=range(start, end))).recalled

        # The window takes back the room that is left, and that of any quote that it then reaches.
        while True:
            _, spent = quoting.fitting(transcript, recalled)
            tail = transcript.tail(None if room is None else room - spent, self.k)
            start = transcript.next_user(tail.start)
            older = [position for position in recalled if position < start]
            if older == recalled:
                break
            recalled = older
        return Selection(kept=range(start, end), recalled=older, limit=tail.limit, cut=tail.start)


def recall(turn: Turn, selection: Selection) -> Selection:
    """The selection, plus the messages that bear on the question, in the room that it leaves."""
    transcript, spare = turn.transcript, ROOM_WITHOUT_BUDGET
    if turn.room is not None:
        spare = turn.room - transcript.tokens(selection.kept)
        spare = max(0, spare - (turn.summary_room if selection.summarized else 0))
    index = transcript.derived.get("message index", MessageIndex)
    ranked = index.ranked(turn.question, transcript, matches=10 + spare // USUAL_MESSAGE)
    left_out = [position for position in ranked if position not in selection.kept]
    return replace(selection, recalled=quoting.fitting(transcript, left_out, spare)[0])
