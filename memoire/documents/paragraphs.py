"""Where prose changes subject, and what each of its sentences is about."""

import re
from collections.abc import Iterable, Iterator

from memoire.search import lexicon, terms, words
from memoire.search.terms import STOP_WORDS

_ARTICLES = frozenset("the a an our your each every all le la l les un une nos notre votre".split())
_LINKS = frozenset("of de d du des".split())
_AUXILIARIES = frozenset(
    "is are was were has have can may must will est sont ont peut peuvent doit doivent se".split()
)
_PRONOUN = re.compile(
    r"(?:(?:after|before) that |then |but |ensuite |mais )?"
    r"(?:it|its|they|their|this|these|elles?|ils|son|sa|ses|leurs?|cela|c est|ce|cet|cette|ces"
    r"|cel(?:ui|le) ci|il(?! (?:faut|y a|existe|est \w+ d[e ])))\b"
)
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


def is_figure(word: str) -> bool:
    return word[0].isdigit() or "number" in lexicon.meaning(word).member_of


def subject_of(sentence: str) -> list[str]:
    """The words that it opens with, up to its verb: "swimming pool", "terrains squash"."""
    found = words(sentence[:_OPENING])
    if _PRONOUN.match(" ".join(found)):
        return []
    subject: list[str] = []
    for word in found:
        if word in _AUXILIARIES:
            return subject[:3]
        if word in _ARTICLES and not subject:
            continue
        if word in _LINKS and subject:
            continue
        if word in STOP_WORDS or is_figure(word):
            break
        subject.append(word)
    return subject[:-1][:2] or subject


def inherited(sentences: Iterable[str]) -> Iterator[str]:
    """For each sentence of a paragraph, the earlier subject that its "It" or "A court" recalls."""
    opening: list[str] = []
    latest: list[str] = []
    for sentence in sentences:
        if _PRONOUN.match(" ".join(words(sentence[:_OPENING]))):
            yield " ".join(latest)
            continue
        latest = subject_of(sentence)
        # "A court" is one of the "Squash courts", but "Tennis courts" are not.
        same = bool(latest) and set(terms(" ".join(latest))) <= set(terms(" ".join(opening)))
        latest, opening = opening if same else latest, opening or latest
        yield " ".join(opening) if same else ""


def _leads_in(parts: list[str]) -> bool:
    last = parts[-1].strip()
    label = len(parts) == 1 and len(last.split()) <= _LEAD_IN and last[-1:].isalpha()
    return label or last.endswith((":", "?", ",", ";"))


def _continues(part: str) -> bool:
    opening = " ".join(words(part[:_OPENING]))
    short = len(part.split()) <= _FEW_WORDS and part.rstrip().endswith((".", "!"))
    recalls = _PRONOUN.match(opening) or _CONNECTIVE.match(opening)
    return bool(short or recalls or part[:1].islower() or _ATTACHED.match(part))
