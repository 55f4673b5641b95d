"""Cut a long message into parts, and choose those that bear on a question.

An excerpt is its parts word for word and in order, with `GAP` wherever text is left out.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from memoire.search.index import keys_in, rarity
from memoire.search.messages import keys_of
from memoire.search.pointing import point_named
from memoire.search.sentences import GAP, sentence_spans

_PIECE = re.compile(r"\S.{0,238}(?:\S(?!\S)|$)|\S{1,120}")
"""Text with no full stop, such as a log or JSON, is cut at a space if it has one."""
_POINTS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^#{1,6} [* ]*(?:[^\W\d]+ )?(\d\d?)\b",  # "### Step 2"
        r"^\**(?:[^\W\d]+ )?(\d\d?)(?:[.)]\**\s|、| ?:\**\s)",  # "2. Rest", "**Day 2:**"
        r"^#{2,6} ()",
        r"^[-*•] ()",
        r"(?:\A|\n\n)()(?=\S)",
    )
]
"""How the points of a message may be marked. The first form that it has twice is the one."""
_SHORTEST = 20
_NEXT_TO = 0.3
"""The share of a part's score that passes to the next, and to the first of its point."""


class Parts:
    """The sentences of one text, cut and indexed once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans = [
            piece.span() for span in sentence_spans(text) for piece in _PIECE.finditer(text, *span)
        ]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for part, (start, end) in enumerate(self._spans):
            for key in set().union(*keys_in(text[start:end])):
                self._holders[key].append(part)
        self._points = list(self._find_points())
        self._opener = {part: parts[0] for _, parts in self._points for part in parts}
        # With nothing to go by: how it opens and ends, then the start of each point, and so on.
        depth = {part: part - first + 1 for part, first in self._opener.items()}
        depth |= {0: 0, len(self._spans) - 1: 0}
        self._outline = sorted(range(len(self._spans)), key=lambda part: depth.get(part, part))

    def excerpt(self, question: str, length: int, *, fill: bool = False) -> str:
        """The parts that bear on the question, in about `length` characters; "" if none does.

        With `fill`, the text is the one that the question follows: a point can be named by its
        number, and an outline takes the room that is left.
        """
        scores = self._scores(question)
        wanted = sorted(scores, key=scores.__getitem__, reverse=True)
        if fill:
            wanted = [*self._point(point_named(question)), *wanted, *self._outline]
        chosen = []
        for part in dict.fromkeys(wanted):
            start, end = self._spans[part]
            if (size := end - start + len(GAP)) <= length:
                chosen.append(part)
                length -= size
            elif length < _SHORTEST or not (chosen or fill):
                break  # it is full; or, without its best part, the rest would mislead
        return self._joined(sorted(chosen))

    def _scores(self, question: str) -> dict[int, float]:
        scores: defaultdict[int, float] = defaultdict(float)
        for key, weight in keys_of(question).items():
            if holders := self._holders.get(key):
                gain = weight * rarity(len(holders), len(self._spans))
                for part in holders:
                    scores[part] += gain
        for part, score in list(scores.items()):
            for near in (part + 1, self._opener.get(part, part)):
                if near < len(self._spans):
                    scores[near] = max(scores[near], score * _NEXT_TO)
        return scores

    def _point(self, number: int | None) -> list[int]:
        if number == -1:
            return list(self._points[-1][1]) if self._points else []
        return [part for each, parts in self._points if each == number for part in parts]

    def _find_points(self) -> Iterator[tuple[int, range]]:
        """Each point's number, and its parts."""
        forms = (list(form.finditer(self._text)) for form in _POINTS)
        marks = next((found for found in forms if len(found) > 1), [])
        ends = [end for _, end in self._spans]
        firsts = [*(bisect_right(ends, mark.start()) for mark in marks), len(ends)]
        for count, mark in enumerate(marks):
            if parts := range(firsts[count], firsts[count + 1]):
                yield int(mark[1] or count + 1), parts

    def _joined(self, parts: list[int]) -> str:
        pieces, done = [], 0
        for part in parts:
            start, end = self._spans[part]
            between = self._text[done:start]
            pieces += [f" {GAP} " if between.strip() else between, self._text[start:end]]
            done = end
        if pieces and self._text[done:].strip():
            pieces.append(f" {GAP}")
        return "".join(pieces).strip()
