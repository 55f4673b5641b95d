"""Estimate a token count with no vocabulary, for French and English.

The text is cut where o200k_base cuts it before merging. Most pieces are then one token; long
words are more, and more so in French, which that vocabulary covers less well.
"""

import re

from memoire.text.language import detect

_PIECE = re.compile(
    r"(?P<lead>[^\w\n]|_)?(?P<word>[^\W\d_]+)(?:'(?:s|t|re|ve|m|ll|d)\b)?"
    r"|\d{1,3}| ?(?P<marks>(?:[^\w\s]|_)+)\n*|\s*\n+|\s+(?!\S)|\s"
)
_RULE = re.compile(r"([-=*_.#~─])\1{3,}")
"""A line of dashes or dots, as in a table, for which the vocabulary has long tokens."""
_TOKENS_PER_EXTRA_LETTER = {"en": 0.02, "fr": 0.1, None: 0.08}
_LAST_LATIN = "\u024f"
_FIRST_IDEOGRAPH = "\u2e80"


def estimate(text: str) -> int:
    per_letter = _TOKENS_PER_EXTRA_LETTER[detect(text)]
    total = 0.0
    for piece in _PIECE.finditer(text):
        if word := piece["word"]:
            total += _word(word, per_letter) + 0.25 * (piece["lead"] not in (None, " "))
        elif marks := piece["marks"]:
            rest, rules = _RULE.subn("", marks)
            ruled = rules + (len(marks) - len(rest)) / 48
            total += max(1.0, ruled + sum(map(_mark, rest)))
        else:
            total += 1 + len(piece[0]) // 64
    return round(total)


def _word(word: str, per_letter: float) -> float:
    size = len(word)
    if word[0] > _LAST_LATIN:
        return max(1.0, size * (0.75 if word[0] >= _FIRST_IDEOGRAPH else 0.3))
    if size > 18 or (size > 2 and word.isupper()):
        return 0.6 + size / 4
    extra = max(0, size - 4)
    return 1 + extra * (per_letter + 0.05 * word[0].isupper()) + 0.12 * (not word.isascii())


def _mark(mark: str) -> float:
    if mark.isascii():
        return 0.34
    return 1.8 if mark > "\uffff" else 0.9
