"""The sliding window: keep the latest messages that fit, and forget the rest.

A window that slides at each turn changes the start of each prompt, so a provider's cache never
hits. With `evict_to`, a full window drops more than it must, then stays put until it is full again.
"""

from dataclasses import dataclass

from memoire.errors import BadArgumentError, require_type
from memoire.strategies.base import Selection, Turn, check_limits, share_of
from memoire.text.tokens import PER_REPLY
from memoire.transcript import Transcript


@dataclass(frozen=True, kw_only=True)
class Window:
    k: int | None = None
    max_tokens: int | None = 1200
    whole_turns: bool = False
    """Open on a user message, as some servers demand."""
    evict_to: float = 1.0
    """The share of both limits that a full window empties to."""

    def __post_init__(self) -> None:
        check_limits(self.k, self.max_tokens)
        require_type("whole_turns", self.whole_turns, bool)
        share = self.evict_to
        if isinstance(share, bool) or not isinstance(share, int | float) or not 0 < share <= 1:
            raise BadArgumentError("bad_share", name="evict_to", value=repr(share))

    def select(self, turn: Turn) -> Selection:
        transcript = turn.transcript
        tail = transcript.tail(tokens=turn.room, messages=self.k)
        cut, limit = tail.start, tail.limit
        if self.evict_to < 1:
            cut = self._evict(transcript, self._last_cut(turn), turn.room)
            limit = "evict_to" if cut > tail.start else limit
        start = transcript.next_user(cut) if self.whole_turns else cut
        return Selection(kept=range(start, len(transcript)), limit=limit, cut=cut)

    def _evict(self, past: Transcript, cut: int, room: int | None) -> int:
        """Where a window that began at `cut` begins now."""
        if past.fits(cut, tokens=room, messages=self.k):
            return cut
        emptied = past.start_of_tail(share_of(room, self.evict_to), share_of(self.k, self.evict_to))
        # The last exchange stays if it fits: a follow-up leans on its exact words.
        return min(emptied, max(past.start_of_tail(room, self.k), past.last_user() or 0))

    def _last_cut(self, turn: Turn) -> int:
        """Where the window began at the last question.

        It is replayed from the transcript, not remembered from the last call, so that a restart
        or another process builds the same prompt.
        """
        transcript, tokenizer = turn.transcript, turn.transcript.tokenizer
        key = (self, turn.system_tokens, tokenizer.name)
        with transcript.derived.lock:
            cuts = transcript.derived.get(key, lambda: [0])  # cuts[n] is the cut after n messages
            for position in range(len(cuts) - 1, len(transcript)):
                cut, message = cuts[-1], transcript[position]
                if message.role == "user":
                    fixed = turn.system_tokens + tokenizer.message(message) + PER_REPLY
                    room = None if self.max_tokens is None else max(0, self.max_tokens - fixed)
                    cut = self._evict(transcript.before(position), cut, room)
                cuts.append(cut)
            return cuts[len(transcript)]
