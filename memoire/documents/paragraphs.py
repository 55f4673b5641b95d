"""Split prose that has no headings into paragraphs, one for each subject."""

import re

from memoire.search import words
from memoire.search.subjects import OPENS_WITH_PRONOUN

_CONNECTIVE = re.compile(
    r"(?:however|otherwise|but|and|also|then|in (?:that|this) case|for example|after that"
    r"|cependant|toutefois|sinon|mais|et|ensuite|dans ce cas|par exemple|en revanche)\b"
)
_ATTACHED = re.compile(r"\s*(?:[-*+•–>]\s|\||\d{1,2}[.)]\s|```|~~~)|[ \t]|[^\n]*[|\t]")
_BLANK_LINE = re.compile(r"(?<=\n\n)")
_LINE_OF_SENTENCES = re.compile(r"(?<=[.!?]\n)")
_FEW_WORDS, _LEAD_IN = 3, 8
_OPENING = 120


def paragraphs(text: str) -> list[str]:
    """The text in parts, one for each subject. A list or an "It…" stays with what it follows."""
    # Text from a PDF has no blank lines: a paragraph ends where a line ends with its sentence.
    breaks = _BLANK_LINE if "\n\n" in text else _LINE_OF_SENTENCES
    found: list[list[str]] = []
    fenced = False
    for part in breaks.split(text):
        if found and (fenced or _leads_in(found[-1]) or _continues(part)):
            found[-1].append(part)
        else:
            found.append([part])
        fenced ^= (part.count("```") + part.count("~~~")) % 2 == 1
    return ["".join(parts) for parts in found]


def _leads_in(parts: list[str]) -> bool:
    last = parts[-1].strip()
    label = len(parts) == 1 and len(last.split()) <= _LEAD_IN and last[-1:].isalpha()
    return label or last.endswith((":", "?", ",", ";"))


def _continues(part: str) -> bool:
    opening = " ".join(words(part[:_OPENING]))
    short = len(part.split()) <= _FEW_WORDS and part.rstrip().endswith((".", "!"))
    recalls = OPENS_WITH_PRONOUN.match(opening) or _CONNECTIVE.match(opening)
    return bool(short or recalls or part[:1].islower() or _ATTACHED.match(part))
