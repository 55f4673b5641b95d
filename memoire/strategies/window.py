"""The sliding window: keep the latest messages that fit, and forget the rest."""

from dataclasses import dataclass
from typing import Annotated

from memoire.errors import Note
from memoire.strategies.base import Selection, Turn
from memoire.strategies.eviction import start_after_evictions
from memoire.strategies.settings import Setting, check

KEEP_FIRST = Setting(
    least=0, choices=range(11), label="keep_first", help="help_keep_first", short="keep_first_short"
)
WHOLE_TURNS = Setting(
    label="whole_turns", help="help_whole_turns", short="whole_turns_short", mends="strict_turns"
)
EVICT_TO = Setting(
    share=True,
    choices=(0.25, 0.5, 0.75, 0.9, 1.0),
    label="evict_to",
    help="help_evict_to",
    short="evict_to_short",
    tries=(0.75,),
    tries_from=1400,  # below this, what is left is too short for a provider to cache
)


@dataclass(frozen=True, kw_only=True)
class Window:
    k: int | None = None
    max_tokens: int | None = 1200
    whole_turns: Annotated[bool, WHOLE_TURNS] = False
    """Open on a user message, as some servers demand."""
    evict_to: Annotated[float, EVICT_TO] = 1.0
    """The share of both limits that a full window empties to."""
    keep_first: Annotated[int, KEEP_FIRST] = 0
    """So many first messages always stay."""
    ignores_question = True

    def __post_init__(self) -> None:
        check(self)

    def select(self, turn: Turn) -> Selection:
        if self.keep_first or self.whole_turns or self.evict_to < 1:
            return self._select_with_options(turn)
        tail = turn.transcript.tail(tokens=turn.room, messages=self.k)
        kept = range(tail.start, len(turn.transcript))
        return Selection(kept=kept, limit=tail.limit, cut=tail.start)

    def _select_with_options(self, turn: Turn) -> Selection:
        transcript = turn.transcript
        first = transcript.head(self.keep_first)
        if turn.room is not None and transcript.request_tokens(first) > turn.room:
            return Selection(kept=first, limit="keep_first")
        turn = turn.less(transcript.request_tokens(first))
        if first and transcript.fits(first[-1] + 1, turn.room, self.k):
            return Selection(kept=range(len(transcript)))
        tail = transcript.tail(tokens=turn.room, messages=self.k)
        cut, limit, reason = tail.start, tail.limit, None
        if self.evict_to < 1:
            cut = start_after_evictions(turn, self.k, self.evict_to)
            if cut > tail.start:
                limit, reason = "evict_to", Note("evicted_ahead", share=self.evict_to)
        start = transcript.next_user(cut) if self.whole_turns else cut
        latest = range(start, len(transcript))
        kept = [*first, *latest] if first else latest
        return Selection(kept=kept, limit=limit, cut=cut, reason=reason)
