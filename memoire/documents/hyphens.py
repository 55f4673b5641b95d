"""Mend the words that a margin broke in two: "reim-" and "bursement", but "part-time"."""

import re
from collections.abc import Sequence, Set

from memoire.search import fold, lexicon

_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN = re.compile(r"(\w+(?:-\w+)*)-$")
_SUSPENDED = re.compile(r"(?:and|or|et|ou) \w+-")
_LINKED = re.compile(r"(?:t|a|of|to|the|en)-")
_ENDING = re.compile(
    r"e[rnd]s?|est|ly|ness|ages?|less|ners?|i(?:ng|sh|al|c|[er]|t|s)\w*|ways?|e?ments?"
)
_LONGEST_WORD = 60
# Halves that take a hyphen far more often than they are a syllable of a longer word.
_OPENERS = frozenset(
    """self non part well half full long short high third twenty thirty forty fifty sixty
    demi semi apres rendez week celui celle ceux celles peut petit lave dix vingt""".split()
)
_CLOSERS = frozenset(
    """based free friendly related owned only term class up il ils je vous nous meme memes
    dessus dessous joint jointe""".split()
)


def mended(lines: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    """The lines, with their pages. One that ends a broken word joins the one that began it."""
    if not any(line.endswith("-") for _, line in lines):
        return list(lines)
    written = set(_WORD.findall(fold(" ".join(_whole_words(lines)))))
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


def _whole_words(lines: Sequence[tuple[int, str]]) -> list[str]:
    """The lines without the halves, which would otherwise vouch for themselves."""
    texts = [line.strip() for _, line in lines]
    return [
        " ".join(line.split()[before.endswith("-") : -1 if line.endswith("-") else None])
        for before, line in zip(["", *texts], texts, strict=False)
    ]


def _is_compound(start: str, end: str, written: Set[str]) -> bool:
    first, second = fold(start), fold(end)
    if {f"{first}-{second}{plural}" for plural in ("", "s")} & written:
        return True
    if first + second in written:
        return False
    if not start[-1].islower() and not (len(start) == 2 and start.istitle()):  # "30-day"
        return True
    if "-" in first and len(first.rpartition("-")[2]) < 4 and "-" in second:  # "out-of-the-way"
        return True
    if lexicon.phrase_at([first, second], 0, None)[0] > 1:
        return True
    sense = lexicon.meaning(first + second)
    if sense.names or sense.evokes or _ENDING.fullmatch(second):
        return False
    return first in _OPENERS or second in _CLOSERS or bool(_LINKED.match(second))
