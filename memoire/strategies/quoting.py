"""Count the tokens of recalled messages and excerpts. Each line's count is cached."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from memoire.messages import Message
from memoire.text import blocks
from memoire.text.language import detect
from memoire.text.tokens import Tokenizer
from memoire.transcript import Transcript
from memoire.words import LANGUAGES

_BY_LINE = ("o200k_base", "cl100k_base")
"""No token of these holds a line break and then a bracket, so the counts of our lines add up."""
# A long run is counted in slices that depend on its place.
_IRREGULAR = re.compile(r"[^\W\d_]{256}|[\W_]{256}|\A[\W_]+\Z")


class _Line(NamedTuple):
    tokens: int
    day: str
    adds_up: bool


class _Lines(dict[int, _Line]):
    def __init__(self) -> None:
        self.excerpts: dict[int, tuple[str, _Line]] = {}
        """The latest excerpt of each message, which is read again until its request is built."""

    def count(self, transcript: Transcript, position: int) -> _Line:
        self[position] = line = _line(transcript.tokenizer, transcript[position])
        return line


class Quotes:
    """The messages to quote, whole or as excerpts, and about how many tokens they take."""

    def __init__(self, transcript: Transcript, room: float = math.inf) -> None:
        self._transcript, self._lines = transcript, _lines_of(transcript)
        self._days = {blocks.NO_DAY}
        self.left = room - _frame_tokens(transcript.tokenizer)
        self.tokens: dict[int, int] = {}
        """For each position, in the order that they were added."""
        self.excerpts: dict[int, str] = {}

    def add(self, position: int, excerpt: str | None = None, most: float = math.inf) -> bool:
        """Quote a message, or quote it anew, if it fits and takes no more than `most`."""
        transcript = self._transcript
        if excerpt is None and position not in self._lines:
            message, far = transcript[position], 2 * most
            if len(message.text) > far and transcript.tokenizer.message(message) > far:
                return False  # not worth counting as a quote
        tokens, day, _ = _line_as(transcript, self._lines, position, excerpt)
        cost = tokens - self.tokens.get(position, 0)
        if day not in self._days:
            cost += _day_tokens(transcript.tokenizer, day)
        if cost > self.left or tokens > most:
            return False
        self.left -= cost
        self.tokens[position] = tokens
        self._days.add(day)
        if excerpt is not None:
            self.excerpts[position] = excerpt
        elif self.excerpts:
            self.excerpts.pop(position, None)
        return True

    def add_together(self, texts: Mapping[int, str | None]) -> bool:
        """All of these messages or none, as for a tool call and its results."""
        lines = [_line_as(self._transcript, self._lines, i, text) for i, text in texts.items()]
        days = {line.day for line in lines} - self._days
        cost = sum(line.tokens for line in lines)
        cost += sum(_day_tokens(self._transcript.tokenizer, day) for day in days)
        return cost <= self.left and all(self.add(*each) for each in texts.items())


def tokens_of(transcript: Transcript, recalled: Sequence[int], excerpts: Mapping[int, str]) -> int:
    """About how many tokens these quotes take, with their heading."""
    if not recalled:
        return 0
    tokenizer, held = transcript.tokenizer, _lines_of(transcript)
    lines = [_line_as(transcript, held, i, excerpts.get(i)) for i in recalled]
    days = {line.day for line in lines} - {blocks.NO_DAY}
    around = _frame_tokens(tokenizer) + sum(_day_tokens(tokenizer, day) for day in days)
    return around + sum(line.tokens for line in lines)


def question_with(
    transcript: Transcript, recalled: Sequence[int], excerpts: Mapping[int, str], question: str
) -> int | None:
    """The exact tokens of a question under its quotes; `None` if it must be counted whole."""
    tokenizer, lines = transcript.tokenizer, _lines_of(transcript)
    if tokenizer.name not in _BY_LINE or _IRREGULAR.search(question):
        return None
    total, current, positions = 0, blocks.NO_DAY, sorted(recalled)
    for position in positions:
        tokens, day, adds_up = _line_as(transcript, lines, position, excerpts.get(position))
        if not adds_up:
            return None
        total += tokens if day == current else tokens + _day_tokens(tokenizer, day)
        current = day
    language = detect(question) or blocks.language_of(
        blocks.quoted(
            transcript[i].with_content(excerpts[i]) if i in excerpts else transcript[i]
            for i in positions
        )
    )
    around = blocks.joined(blocks.block("earlier", blocks.NO_DAY, language), question)
    return total + tokenizer.framed("user", around) - _day_tokens(tokenizer, blocks.NO_DAY)


def _line(tokenizer: Tokenizer, message: Message) -> _Line:
    text = blocks.quote_line(message)
    return _Line(
        tokens=tokenizer.count(text + "\n"),
        day=blocks.day_line(message) or blocks.NO_DAY,
        adds_up=not _IRREGULAR.search(text),
    )


def _line_as(transcript: Transcript, lines: _Lines, position: int, excerpt: str | None) -> _Line:
    if excerpt is None:
        return lines.get(position) or lines.count(transcript, position)
    held = lines.excerpts.get(position)
    if held is None or held[0] != excerpt:
        line = _line(transcript.tokenizer, transcript[position].with_content(excerpt))
        held = lines.excerpts[position] = excerpt, line
    return held[1]


def _lines_of(transcript: Transcript) -> _Lines:
    return transcript.derived.get(("quoted lines", transcript.tokenizer.name), _Lines)


@lru_cache(maxsize=4096)
def _day_tokens(tokenizer: Tokenizer, day: str) -> int:
    return tokenizer.count(day + "\n")


@lru_cache(maxsize=64)
def _frame_tokens(tokenizer: Tokenizer) -> int:
    return 1 + max(tokenizer.count(blocks.block("earlier", "", each)) for each in LANGUAGES)
