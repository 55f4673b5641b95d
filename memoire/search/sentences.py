"""Cut a text into sentences, each of them word for word as it was written."""

import re

_END = re.compile(r"""(?<![.!?…])[.!?…]+(?:["”’')*_]|\s»)*(?=\s)""")
_BULLET = re.compile(r"^(?:[-*•>]|#{1,6}|\d{1,2}[.)])\s+")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(])(?:Mrs?|Ms|Dr|Pr|Prof|Mme|Mlle|Ste?|Jr|vs|cf|e\.g|i\.e|p\.? ?ex|[Aa]rt|av|bd"
    r"|approx|env|[Tt][ée]l|[A-Z](?:\.[A-Z])*)$"
)
_NAME_OR_NUMBER = re.compile(r"\s+(?!(?:I|My|We|The|It|Je|J|Mon|Ma|Mes|Le|La|Il|Elle|On)\b)\w")
_RUNS_ON = re.compile(r"\s+[a-z]")


def sentences(text: str) -> list[str]:
    """A line break always ends a sentence. A list's bullets are left out."""
    found = []
    for raw in text.splitlines():
        line = _BULLET.sub("", raw.strip())
        start = 0
        for end in _END.finditer(line):
            if not _is_abbreviation(line, end):
                found.append(line[start : end.end()].strip())
                start = end.end()
        found.append(line[start:].strip())
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def _is_abbreviation(line: str, end: re.Match[str]) -> bool:
    if end[0] != ".":
        return False
    before = line[max(0, end.start() - 12) : end.start()]
    if before.endswith(("etc", "a.m", "p.m")):
        return bool(_RUNS_ON.match(line, end.end()))
    return bool(_ABBREVIATION.search(before) and _NAME_OR_NUMBER.match(line, end.end()))
