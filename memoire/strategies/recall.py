"""Recall: a short window, and the older messages that bear on the question, word for word.

They are found by keyword search, so there is no model to call. Whatever room they leave goes back
to the window. A long message may be quoted as an excerpt: see `filling.py`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from memoire.search.forms import Forms
from memoire.search.messages import MessageIndex
from memoire.strategies import quoting
from memoire.strategies.base import Selection, Turn, share_of
from memoire.strategies.filling import fill, last_share, long_exchange
from memoire.strategies.settings import check
from memoire.transcript import Transcript

WINDOW_SHARE = 0.1
AMPLE = 4000
"""In tokens: with this much left for quotes, a long last exchange goes whole."""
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
        # The last exchange stays if it fits, unless a long message in it would take the room.
        last = transcript.last_user() or 0
        fits = tail.start <= last
        if fits and (
            room is None
            or not long_exchange(transcript)
            or transcript.request_tokens(range(last, end))
            <= max(room * last_share(turn.question), room - AMPLE)
        ):
            start = min(start, last)
        start = transcript.next_user(start)
        found = recall(turn, Selection(kept=range(start, end)))
        recalled, excerpts = found.recalled, found.shortened
        if fits and start > last and end - 1 in recalled and not excerpts.keys() & range(last, end):
            older = [position for position in recalled if position < last]
            spent = quoting.tokens_of(transcript, older, excerpts)
            if room is None or transcript.fits(last, room - spent):
                recalled = older

        # The window takes back the room that is left, and that of any quote that it then reaches.
        while True:
            spent = quoting.tokens_of(transcript, recalled, excerpts)
            tail = transcript.tail(None if room is None else room - spent, self.k)
            start = transcript.next_user(tail.start)
            older = [position for position in recalled if position < start]
            if older == recalled:
                break
            recalled = older
        return Selection(
            kept=range(start, end),
            recalled=older,
            shortened={position: text for position, text in excerpts.items() if position < start},
            limit=tail.limit,
            cut=tail.start,
        )


def recall(turn: Turn, selection: Selection) -> Selection:
    """The selection, plus the messages that bear on the question, in the room that it leaves.

    A long message may be quoted as an excerpt, whose text is in `shortened`.
    """
    transcript, spare = turn.transcript, ROOM_WITHOUT_BUDGET
    shortened = {i: text for i, text in selection.shortened.items() if i not in selection.recalled}
    kept: Collection[int] = selection.kept
    if shortened:
        kept = {*kept, *(i for i in shortened if i < len(transcript))}
    if turn.room is not None:
        spare = turn.room - transcript.request_tokens(kept) + _saved(transcript, shortened)
        spare = max(0, spare - (turn.summary_room if selection.summarized else 0))
    index = transcript.derived.get("message index", MessageIndex)
    question = transcript.derived.get("forms", Forms).widened(turn.question, transcript)
    ranked = index.ranked(question, transcript, matches=10 + spare // USUAL_MESSAGE)
    left_out = [position for position in ranked if position not in kept]
    latest = [i for i in long_exchange(transcript) if i not in kept and turn.question.strip()]
    quotes = fill(transcript, question, spare, latest, left_out)
    return replace(selection, recalled=list(quotes.tokens), shortened=shortened | quotes.excerpts)


def _saved(transcript: Transcript, shortened: Mapping[int, str]) -> int:
    count = transcript.tokenizer.message
    past = ((transcript[i], text) for i, text in shortened.items() if i < len(transcript))
    return sum(count(message) - count(message.with_content(text)) for message, text in past)
