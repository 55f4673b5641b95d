"""Pick the sentence or table row of a passage that answers a question."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from memoire.messages import Passage
from memoire.search import sentences, words
from memoire.search.concepts import OTHER, PRICE, Concept, concepts, meanings_in, places_in
from memoire.search.index import rarity
from memoire.search.passages import TABLE_RULE, WITHIN, Field, about_another_place
from memoire.search.subjects import inherited, is_figure

_ANSWER_MARK = re.compile(r"^(?:\*\*)?(?:A|R|Answer|Réponse)\s?[:.](?:\*\*)?\s+")
_STEP = re.compile(r"^\s*\d{1,2}[.)]\s", re.MULTILINE)
_AMOUNT = re.compile(r"(?i)[$€£]|\d\s?(?:eur|usd|gbp|chf|cad|dollar|pound)")
_SEVERAL = re.compile(r" (?:and|et|&) ")
_FOLLOWS_UP = re.compile(
    r"(?i)^\W*(?:and|et|(?:what|how) about|same|pareil)\b|\b(?:it|its|they|them|ça|cela)\b"
)
_ASKS_NO_FIGURE = re.compile(r"(?i)\W*(?:how (?:do|can|to)|where|who|why|is|comment|où|qui)\b")


@dataclass(frozen=True)
class _Line:
    text: str
    cells: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    subject: str = ""
    """What its "It" stands for."""

    @property
    def searched(self) -> str:
        return " ".join([self.text, *self.header, self.subject])


def answering(question: str, passages: Sequence[Passage], earlier: Sequence[str]) -> str | None:
    """From the first passage; `None` if it only has the figures of something else.

    `earlier` questions, latest first, choose the line when this one doesn't: "And for meals?".
    """
    passage, asked = passages[0], concepts(question)
    lines = list(_lines(passage.text)) or [_Line(passage.title)]
    sent = Field(f"{each.title}\n{each.text}" for each in passages)
    named = [concept for concept in asked if concept.name or concept.place]
    absent = [concept for concept in named if 0 not in sent.matches(concept)]
    nowhere = any(concept.place and not sent.matches(concept) for concept in absent)
    if nowhere and about_another_place(passage, {concept.term for concept in asked}):
        return None

    field, title = Field(line.searched for line in lines), Field([passage.title])
    if _only_for_other_places(asked, lines, field, title):
        return None
    worth = _worth(asked, field, title, len(lines))
    # Earlier questions only choose among the lines that have the most of this one.
    fitting = _fitting(asked, field, passage.title, len(lines))
    before = [concept for text in earlier for concept in concepts(text)]
    if not any(concept.place for concept in named):
        # The place that was last spoken of still holds.
        place = [concept for concept in before if concept.place][:1]
        worth = _added(worth, _worth(place, field, title, len(lines)), fitting)
        asked += place
        absent += [c for c in place if c.name and 0 not in sent.matches(c)]
    if any(concept.place for concept in absent):
        for n in range(len(lines)) if any(c.place for c in named) else fitting:
            text = lines[n].text
            worth[n] += 2 if OTHER in meanings_in(text) else -2 * bool(places_in(text))
    rows = [n for n, line in enumerate(lines) if line.cells]
    if rows and len({round(worth[n], 3) for n in rows}) == 1:
        if absent and len(rows) > 1 and max(worth) <= worth[rows[0]]:
            return None
        recalled = (_worth(concepts(text), field, title, len(lines)) for text in earlier)
        extra = next((each for each in recalled if len({each[n] for n in rows}) > 1), None)
        worth = _added(worth, extra, fitting.intersection(rows)) if extra else worth
    elif not rows:
        for text in _leaned_on(question, earlier):
            carried = [c for c in concepts(text) if not (c.place or (c.name and named))]
            extra = _worth(carried, field, title, len(lines))
            if len({extra[n] for n in fitting}) > 1:
                # The others fall back as well, or the runner-up would be quoted too.
                most = max(extra[n] for n in fitting)
                worth = _added(worth, [2 * each - most for each in extra], fitting)
                break
    if not rows and _STEP.search(passage.text) and max(worth) < 1:
        return " ".join(passage.text.split())  # one step of a procedure is no answer

    # When a word of the question is nowhere, any of the figures may be the one.
    subjects = [c for c in asked if not (c.light or c.name or c.place)]
    unsure = max(worth) < 1 and any(not (field.matches(c) or title.matches(c)) for c in subjects)
    # The title says what the passage is about; its rule usually comes first, with a figure.
    figure = 0.2 if _ASKS_NO_FIGURE.match(question) else 0.7
    # Asked for a price, "seven days" is no figure where another line has "£11".
    priced = {n for n in fitting if _AMOUNT.search(lines[n].text)}
    priced = priced if any(PRICE in concept.synonyms for concept in asked) else set()
    worth = [
        w
        + figure * (n in priced if priced else _has_figure(line))
        + 0.25 * (n == 0 and not line.cells)
        for n, (w, line) in enumerate(zip(worth, lines, strict=True))
    ]
    kept = _kept(lines, worth, [concept for concept in asked if concept.name], field)
    if unsure and not rows and len(places_in(passage.text)) < 2:
        kept = sorted({*kept, *[n for n, line in enumerate(lines) if _has_figure(line)][:3]})
    return " ".join(_written(lines[n], asked) for n in kept)


def _only_for_other_places(
    asked: Sequence[Concept], lines: Sequence[_Line], field: Field, title: Field
) -> bool:
    """True of "Meals in Lyon?" when each line on meals names a place, and none names Lyon."""
    wanted = {concept.term for concept in asked if concept.place}
    subjects = [c for c in asked if not (c.light or c.place or title.matches(c))]
    places = [places_in(lines[n].searched) for c in subjects for n in field.matches(c)]
    general = any(OTHER in meanings_in(line.text) for line in lines)
    elsewhere = all(found and found.isdisjoint(wanted) for found in places)
    return bool(wanted and places) and elsewhere and not general


def _fitting(asked: Sequence[Concept], field: Field, title: str, size: int) -> set[int]:
    """The lines with the most of the question's own words, those of the title aside."""
    # Under "Plans and refunds", not every line is about refunds.
    heading = Field(part for part in title.split(WITHIN) if not _SEVERAL.search(part))
    firm = [
        replace(concept, topics=frozenset())
        for concept in asked
        if not concept.light or concept.term == PRICE
    ]
    own = [c for c in firm if PRICE in c.synonyms or not heading.matches(c)]
    held = Counter(n for concept in own for n in field.matches(concept))
    most = max(held.values(), default=0)
    return {n for n in range(size) if held[n] == most}


def _added(worth: Sequence[float], extra: Sequence[float], where: set[int]) -> list[float]:
    return [w + extra[n] * (n in where) for n, w in enumerate(worth)]


def _leaned_on(question: str, earlier: Sequence[str]) -> Iterator[str]:
    """The earlier questions that a follow-up needs, back to the first that stands alone."""
    for later, text in pairwise([question, *earlier]):
        if not _FOLLOWS_UP.search(later):
            return
        yield text


def _has_figure(line: _Line) -> bool:
    return any(map(is_figure, words(line.text)))


def _worth(asked: Sequence[Concept], field: Field, title: Field, size: int) -> list[float]:
    worth = [0.0] * size
    for concept in asked:
        found = field.matches(concept)
        word = replace(concept, synonyms=frozenset(), topics=frozenset())
        exact = field.matches(word)
        in_title = title.matches(word if exact else replace(concept, topics=frozenset()))
        weight = 0.25 if concept.light or in_title else 2.5 if concept.name else 1.2
        weight *= rarity(len(exact or found) or 1, size) / rarity(1, size)
        for n, match in found.items():
            # In steps, so that a row doesn't win by being a word shorter than the next.
            worth[n] += weight * (1.0 if n in exact else 0.7 if match > 0.55 and not exact else 0.3)
    return worth


def _kept(
    lines: Sequence[_Line], worth: Sequence[float], names: Sequence[Concept], field: Field
) -> list[int]:
    best, *others = sorted(range(len(lines)), key=lambda n: -worth[n])
    if lines[best].cells:
        compared = [field.matches(name) for name in names]
        also = {min(found) for found in compared if len(found) == 1}
        return sorted({best} | {n for n in others if n in also or worth[n] == worth[best]})[:6]
    if lines[best].text.endswith(":"):
        return list(range(best, len(lines)))
    if len(lines[best].text) < 12 and best + 1 < len(lines):  # a bare "Yes."
        return [best, best + 1]
    if not others or lines[others[0]].cells or worth[others[0]] < max(0.7 * worth[best], 0.65):
        return [best]
    rival = places_in(lines[others[0]].text) - places_in(lines[best].text)
    if rival and names and rival.isdisjoint(name.term for name in names):
        return [best]
    return sorted([best, others[0]])


def _lines(text: str) -> Iterator[_Line]:
    raw = text.splitlines()
    header: tuple[str, ...] = ()
    for line, following in zip(raw, [*raw[1:], ""], strict=False):
        cells = tuple(cell.strip(" *") for cell in re.split(r"\||\t", line.strip().strip("|")))
        if TABLE_RULE.fullmatch(line):
            continue
        if len(cells) < 2:
            header = ()
            said = list(sentences(_ANSWER_MARK.sub("", line).replace("**", "")))
            for sentence, subject in zip(said, inherited(said), strict=True):
                yield _Line(sentence, subject=subject)
        elif TABLE_RULE.fullmatch(following) or (
            not header and re.search(r"\||\t", following) and not any(map(str.isdigit, line))
        ):
            header = cells
        else:
            yield _Line(" | ".join(cells), cells, header if len(header) == len(cells) else ())


def _written(line: _Line, asked: Sequence[Concept]) -> str:
    """A row with its columns' names. Where each column is a place or a product, only that one."""
    if not line.header:
        return line.text
    header = Field(line.header)
    named = {n for concept in asked if concept.name for n in header.matches(concept) if n}
    columns = sorted(named) or range(1, len(line.cells))
    cells = (f"{line.header[n]} {line.cells[n]}".strip() for n in columns if line.cells[n])
    return f"{line.cells[0]} – {', '.join(cells)}."
