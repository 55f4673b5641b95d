"""Join words that were split at the end of a line: "reim-" and "bursement"."""

import re
from collections.abc import Sequence, Set

from memoire.search import fold

_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN = re.compile(r"(\w+(?:-\w+)*)-$")
_SUSPENDED = re.compile(r"(?:and|or|et|ou) \w+-")
_LONGEST_WORD = 60
# Halves that take a hyphen far more often than they are a syllable of a longer word.
_COMPOUND = re.compile(
    r"(?:self|non|well|half|demi|semi|rendez|peut)-.*"
    r"|.*-(?:time|term|based|free|up|(?:t-)?(?:ils?|je|vous|nous)|memes?|dessus|dessous)"
)


def mended(lines: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    """The lines, with their pages. One that ends a broken word joins the one that began it."""
    if not any(line.endswith("-") for _, line in lines):
        return list(lines)
    written = set(_WORD.findall(fold(" ".join(line for _, line in lines))))
    found: list[tuple[int, list[str]]] = []
    before, fenced = "", False
    for page, line in lines:
        rest = line.lstrip()
        start = _BROKEN.search(before[-_LONGEST_WORD:]) if before.endswith("-") else None
        end = _WORD.match(rest)
        tabular = any(mark in before.lstrip() + rest for mark in "|\t")
        if start and end and rest[0].islower() and not (fenced or tabular):
            parts = found[-1][1]
            if _SUSPENDED.match(rest):  # "pre-" and "and post-sale"
                parts.append(" ")
            elif not _is_compound(start[1], end[0], written):
                parts[-1] = parts[-1][:-1]
            parts.append(rest)
        else:
            found.append((page, [line]))
        before = line
        fenced ^= rest.startswith(("```", "~~~"))
    return [(page, "".join(parts)) for page, parts in found]


def _is_compound(start: str, end: str, written: Set[str]) -> bool:
    """Whether the hyphen stays, as in "part-time". The document's own spelling comes first."""
    hyphenated, joined = fold(f"{start}-{end}"), fold(start + end)
    if hyphenated in written or joined in written:
        return hyphenated in written
    after_a_figure_or_capitals = not start[-1].islower()  # "30-day", "EU-wide"
    return after_a_figure_or_capitals or bool(_COMPOUND.fullmatch(hyphenated))
