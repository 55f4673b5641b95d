"""Count the tokens of recalled messages. Each line's count is cached."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from memoire.text import blocks
from memoire.text.language import detect
from memoire.text.tokens import Tokenizer
from memoire.transcript import Transcript
from memoire.words import LANGUAGES

_MISSES = 12
"""How many messages may prove too long before the block counts as full."""
_BY_LINE = ("o200k_base", "cl100k_base")
"""No token of these holds a line break and then a bracket, so the counts of our lines add up."""
# The first is escaped in a block, and a long run is counted in slices that depend on its place.
_IRREGULAR = re.compile(r"</earlier>|[^\W\d_]{256}|[\W_]{256}|\A[\W_]+\Z")


class _Line(NamedTuple):
    tokens: int
    day: str
    adds_up: bool
    alone: bool
    """Whether it can be sent without another message."""


class _Lines(dict[int, _Line]):
    def count(self, transcript: Transcript, position: int) -> _Line:
        message = transcript[position]
        text = blocks.quote_line(message)
        self[position] = line = _Line(
            tokens=transcript.tokenizer.count(text + "\n"),
            day=blocks.day_line(message) or blocks.NO_DAY,
            adds_up=not _IRREGULAR.search(text),
            alone=message.role in ("user", "assistant") and not message.tool_calls,
        )
        return line


def fitting(
    transcript: Transcript, candidates: Iterable[int], room: float = math.inf
) -> tuple[list[int], int]:
    """Those that fit in `room`, taken in order, and about how many tokens they take.

    A tool call and its results go together.
    """
    tokenizer, lines = transcript.tokenizer, _lines_of(transcript)
    used, misses = _frame_tokens(tokenizer), 0
    taken: dict[int, None] = {}
    days = {blocks.NO_DAY}
    for position in candidates:
        cost, day, _, alone = lines.get(position) or lines.count(transcript, position)
        members: tuple[int, ...] = (position,)
        if not alone:
            members = transcript.group(position)[1]
            if position in taken or position not in members:
                continue
            cost = sum((lines.get(i) or lines.count(transcript, i)).tokens for i in members)
        if day not in days:
            cost += _day_tokens(tokenizer, day)
        if used + cost <= room:
            taken.update(dict.fromkeys(members))
            days.add(day)
            used += cost
        elif (misses := misses + 1) >= _MISSES and taken:
            break
    return list(taken), used if taken else 0


def question_with(transcript: Transcript, recalled: Sequence[int], question: str) -> int | None:
    """The exact tokens of a question under its quotes; `None` if it must be counted whole."""
    tokenizer, lines = transcript.tokenizer, _lines_of(transcript)
    if tokenizer.name not in _BY_LINE or _IRREGULAR.search(question):
        return None
    total, current, positions = 0, blocks.NO_DAY, sorted(recalled)
    for position in positions:
        tokens, day, adds_up, _ = lines.get(position) or lines.count(transcript, position)
        if not adds_up:
            return None
        total += tokens if day == current else tokens + _day_tokens(tokenizer, day)
        current = day
    language = detect(question) or blocks.language_of(
        blocks.quoted(transcript[i] for i in positions)
    )
    around = blocks.joined(blocks.block("earlier", blocks.NO_DAY, language), question)
    return total + tokenizer.framed("user", around) - _day_tokens(tokenizer, blocks.NO_DAY)


def _lines_of(transcript: Transcript) -> _Lines:
    return transcript.derived.get(("quoted lines", transcript.tokenizer.name), _Lines)


@lru_cache(maxsize=4096)
def _day_tokens(tokenizer: Tokenizer, day: str) -> int:
    return tokenizer.count(day + "\n")


@lru_cache(maxsize=64)
def _frame_tokens(tokenizer: Tokenizer) -> int:
    return 1 + max(tokenizer.count(blocks.block("earlier", "", each)) for each in LANGUAGES)
