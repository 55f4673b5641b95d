"""Write the reader's summary: the sentences with the most facts, in their order."""

import re
from typing import NamedTuple

from memoire.reader.finding import continues, corrects, corrects_the_last
from memoire.reader.intent import utterances
from memoire.reader.parsing import USER, Parsed, being, parse
from memoire.reader.replying import language_of
from memoire.reader.sources import Said, Sent, summary_line
from memoire.search import lexicon, words
from memoire.text.caching import cached_if_short
from memoire.text.language import detect
from memoire.text.tokens import Tokenizer
from memoire.words import say

_DEFAULT_LIMIT = 300
_EMPHASIS = re.compile(r"(?<![\w*])\*\*+(?=\S)|(?<=\S)\*\*+(?![\w*])")
_FIGURES = frozenset({"number", "date", "email"})


class _Weighed(NamedTuple):
    worth: float
    subjects: tuple[tuple[str | None, str], ...]
    """The attributes that it gives, each with its owner."""


@cached_if_short
def _weighed(text: str, role: str) -> _Weighed:
    parsed = parse(text, detect(text), role)
    subjects = tuple(
        (word.owner, topic)
        for word in parsed.words
        for topic in word.evokes
        if lexicon.topics()[topic].kind == "attribute"
    )
    return _Weighed(_worth(role, text, parsed), subjects)


def _size(line: str, tokenizer: Tokenizer) -> int:
    return tokenizer.count(line) + 1


def summarize(sent: Sent, tokenizer: Tokenizer, limit: int | None) -> str:
    limit = max(1, _DEFAULT_LIMIT if limit is None else limit)
    facts = _facts([said for said in sent.said if said.role != "system"])
    lines = [summary_line(fact) for fact in facts]
    weighed = [_weighed(fact.text, fact.role) for fact in facts]
    worth = [each.worth for each in weighed]
    corrected_by = _corrections(facts, weighed)
    ranked = [n for n in sorted(range(len(facts)), key=lambda n: -worth[n]) if worth[n] > 0]

    kept: list[int] = []
    room = limit + 1  # the last line needs no line break
    for position in ranked:
        if room < 4:
            break
        # A fact that was corrected is kept with its corrections, or not at all.
        together = [position]
        while together[0] in corrected_by:
            together.insert(0, corrected_by[together[0]])
        new = [n for n in together if n not in kept]
        if (size := sum(_size(lines[n], tokenizer) for n in new)) <= room:
            kept += new
            room -= size
    while kept:
        summary = "\n".join(lines[position] for position in sorted(kept))
        if tokenizer.count(summary) <= limit:
            return summary
        kept.pop()
    ranked = [position for position in ranked if position not in corrected_by]
    nothing = say("reader_empty_summary", language_of(sent.question, sent.said))
    return tokenizer.cut(lines[ranked[0]] if ranked else nothing, limit).strip() or "…"


def _facts(messages: list[Said]) -> list[Said]:
    """Each statement once. A fact that the user gives again moves to where it was last given."""
    facts: dict[tuple[str | None, ...], Said] = {}
    for said in messages:
        for text, found in _statements(said.text, said.role, bool(said.echo)):
            key = (said.speaker, *found)
            if said.role == "user" and not said.echo:
                facts.pop(key, None)
            facts.setdefault(key, said._replace(text=text))
    return list(facts.values())


@cached_if_short
def _statements(message: str, role: str, echo: bool) -> list[tuple[str, list[str]]]:
    """Each with its words."""
    texts: list[str] = []
    joinable = False
    for text, intent in utterances(
        _EMPHASIS.sub("", message), from_user=role == "user" and not echo
    ):
        if intent == "statement" and joinable and continues(text):
            texts[-1] += " " + text  # "His name is Rex." means nothing alone
            joinable = False
        elif joinable := intent == "statement":
            texts.append(text)
            joinable = role == "user" and len(text) < 80
    return [(text, words(text)) for text in texts]


def _corrections(facts: list[Said], weighed: list[_Weighed]) -> dict[int, int]:
    """For each fact that a later one may correct, the position of that one."""
    corrected_by: dict[int, int] = {}
    latest: dict[tuple[str | None, ...], int] = {}
    previous = None
    for position, (fact, sentence) in enumerate(zip(facts, weighed, strict=True)):
        if fact.role != "user":
            continue
        subjects = [(fact.speaker, *subject) for subject in sentence.subjects]
        if previous is not None and corrects_the_last(fact.text):
            corrected_by[previous] = position
        elif corrects(fact.text):
            corrected_by |= {latest[key]: position for key in subjects if key in latest}
        latest |= dict.fromkeys(subjects, position)
        previous = position
    return corrected_by


def _worth(role: str, text: str, parsed: Parsed) -> float:
    """Facts for the length. It depends on the sentence alone, so a good one survives each round."""
    topics = lexicon.topics()
    names = figures = everyday = 0
    introduces = attribute = False
    for word in parsed.words:
        names += word.proper
        figures += not _FIGURES.isdisjoint(word.member_of)
        everyday += bool(word.member_of or being(word))
        attribute |= any(topics[topic].kind == "attribute" for topic in word.evokes)
        introduces |= (
            bool(word.evokes & {"name", "possible_name"}) and word.owner == USER and word.direct
        )
    value = min(names, 3) + min(figures, 3) + 0.5 * min(everyday, 3)
    value += 0.1 * min(len(parsed.words), 6)
    if value < 0.25 and USER not in parsed.people:
        return 0.0  # "Good idea."
    if role == "user":
        if USER in parsed.people:
            value += 1 + 1.5 * attribute + 6 * introduces
        elif figures >= 3 and not text.endswith((".", "!")):
            value *= 0.1  # a line of a pasted log or table is all figures, and seldom a fact
        value = 3 * (value + (value > 1 and corrects(text)))
    elif not names + figures:
        value *= 0.3
    return value / (8 + len(parsed.tokens))
