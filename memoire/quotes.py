"""Fill a number of tokens with quoted messages, each line counted once and for all."""

from collections.abc import Iterable
from functools import lru_cache

from memoire import layout
from memoire.prompt import block_overhead
from memoire.tokens import Tokenizer
from memoire.transcript import Transcript

_MISSES = 12
"""How many messages may prove too long before the block counts as full."""


class Quotes:
    """The messages of an `<earlier>` block that is being filled, and the tokens that it takes."""

    def __init__(self, transcript: Transcript, room: int) -> None:
        self._transcript, self._room = transcript, room
        self.positions: list[int] = []
        self.tokens = 0

    def fill(self, candidates: Iterable[int]) -> None:
        """Take, in order, those that fit. A tool call and its results go together."""
        transcript, tokenizer = self._transcript, self._transcript.tokenizer
        used, misses = block_overhead(tokenizer, "earlier"), 0
        days: set[str | None] = {None}
        seen: set[int] = set()
        for position in candidates:
            if position in seen:
                continue
            members = transcript.group(position)[1]
            seen.update(members)
            if position not in members:
                continue
            group = [transcript[member] for member in members]
            new_days = set(map(layout.day_line, group)) - days
            cost = sum(tokenizer.count(layout.quote_line(m) + "\n") for m in group)
            cost += sum(_day_tokens(tokenizer, day) for day in new_days)
            if used + cost <= self._room:
                self.positions += members
                self.tokens = used = used + cost
                days |= new_days
            elif (misses := misses + 1) == _MISSES:
                break


@lru_cache(maxsize=4096)
def _day_tokens(tokenizer: Tokenizer, day: str) -> int:
    return tokenizer.count(day + "\n")
