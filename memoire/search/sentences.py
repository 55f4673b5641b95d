"""Cut a text into sentences, each of them word for word as it was written."""

import re
from collections.abc import Iterator

GAP = "[…]"
"""It stands where an excerpt leaves text out."""
_END = re.compile(r"""(?<![.!?…])[.!?…]+(?:["”’')*_]|\s»)*(?=\s)|[。！？]+[」』”]*""")
_LINE = re.compile(r".+")
_BULLET = re.compile(r"^(?:[-*•>]|#{1,6}|\d{1,2}[.)])\s+")
_MARKER = re.compile(r"[#*\s]*\d{1,2}\.")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(])(?:Mrs?|Ms|Dr|Pr|Prof|Mme|Mlle|Ste?|Jr|vs|cf|e\.g|i\.e|p\.? ?ex|[Aa]rt|av|bd"
    r"|approx|env|[Tt][ée]l|[A-Z](?:\.[A-Z])*)$"
)
_NAME_OR_NUMBER = re.compile(r"\s+(?!(?:I|My|We|The|It|Je|J|Mon|Ma|Mes|Le|La|Il|Elle|On)\b)\w")
_RUNS_ON = re.compile(r"\s+[a-z]")


def sentences(text: str) -> list[str]:
    """A line break or a gap always ends a sentence. A list's bullets are left out."""
    lines = (_BULLET.sub("", raw.strip()) for raw in text.replace(GAP, "\n").splitlines())
    found = (line[start:end].strip() for line in lines for start, end in _spans(line))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends, with its bullet or its number."""
    for line in _LINE.finditer(text):
        marker = _MARKER.match(line[0])
        for start, end in _spans(line[0], marker.end() if marker else 0):
            yield line.start() + start, line.start() + end


def _spans(line: str, skipped: int = 0) -> Iterator[tuple[int, int]]:
    start = 0
    for end in _END.finditer(line, skipped):
        if not _is_abbreviation(line, end):
            yield start, end.end()
            start = end.end()
    yield start, len(line)


def _is_abbreviation(line: str, end: re.Match[str]) -> bool:
    if end[0] != ".":
        return False
    before = line[max(0, end.start() - 12) : end.start()]
    if before.endswith(("etc", "a.m", "p.m")):
        return bool(_RUNS_ON.match(line, end.end()))
    return bool(_ABBREVIATION.search(before) and _NAME_OR_NUMBER.match(line, end.end()))
