"""Read a dialogue from plain text or Markdown, in which a label opens each message."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from memoire.errors import Note
from memoire.formats.conversation import Conversation, FileError
from memoire.formats.dialogue.labels import Label, labels_of
from memoire.formats.dialogue.people import is_person
from memoire.formats.dialogue.turns import GREETING, speakers_of
from memoire.formats.invisible import visible
from memoire.formats.markdown import unescaped, unquoted
from memoire.formats.progress import Check
from memoire.formats.sides import system_answers
from memoire.messages import Message
from memoire.text.dates import read_dates

_SIDES = {"user", "assistant"}
_SAMPLE, _SAMPLE_LINES = 20_000, 100
_RULE = re.compile(r"\s*(?:-{3,}|\*{3,}|_{3,}|={3,})\s*")
_LINE = re.compile(r"^.*", re.MULTILINE)
_WRAPPED = re.compile(r"\s*+```\w*+\n((?:(?!```).)*+)```\s*+", re.DOTALL)


def read(
    text: str, file: str, roles: Mapping[str, str] = {}, check: Check | None = None
) -> list[Conversation]:
    if check:
        check(0, _likely_messages(text, roles))
    text = visible(text)
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1]
    # Line by line at first, so that a text past the limits is refused before it is split.
    labels = labels_of((line[0] for line in _LINE.finditer(text)), roles, check)
    lines = text.split("\n")
    marked = labels_of(lines, roles, check, marked=True)
    labels = marked if _is_marked(marked, labels, lines) else labels
    labels, renamed = _with_system_as_bot(labels, lines, roles)
    speakers, inferred = speakers_of(_in_one_style(labels), lines, file, roles)
    if not speakers:
        raise FileError("text_no_speaker", file=file)
    above = [line for line in lines[: speakers[0].index] if any(map(str.isalnum, line))]
    dates, undated = read_dates({each.index + 1: each.date for each in speakers if each.date})
    notes = renamed + inferred + list(undated.values())[:1]
    if any(note.code == "dates_ambiguous" for note in undated.values()):
        dates = {}
    if above[1:]:
        notes.append(Note("text_above", count=len(above) - 1))
    ends = [each.index for each in speakers[1:]] + [len(lines)]
    messages = [
        Message(each.role or "", _text(each, lines, end), each.name, dates.get(each.index + 1))
        for each, end in zip(speakers, ends, strict=True)
    ]
    if blank := sum(not message.text for message in messages):
        notes.append(Note("text_blank", count=blank))
    title = unescaped(above[0].strip().lstrip("#").strip())[:200] if above else ""
    return [Conversation(title, messages, notes=notes)]


def _likely_messages(text: str, roles: Mapping[str, str]) -> int:
    """How many lines open as the first messages do. It is quick, even on a huge text."""
    lines = text[:_SAMPLE].split("\n")[:_SAMPLE_LINES]
    known = (label for label in labels_of(lines, roles, None) if label.role)
    openings = Counter(lines[x.index].removesuffix(x.rest).rstrip() for x in known)
    return sum(text.count(f"\n{opening}") for opening, _ in openings.most_common(2) if opening)


def _is_marked(marked: list[Label], plain: list[Label], lines: list[str]) -> bool:
    """Whether "Agent - Bob" is a speaker and their words, rather than a speaker and their name."""
    known = [label for label in marked if label.role]
    if not known or not any(label.style.startswith("marked") for label in known):
        return not known
    first = next(label for label in known if label.style.startswith("marked"))
    if {label.role for label in known if label.index < first.index} >= _SIDES:
        return False
    at = {label.index: label for label in plain}
    ends = [label.index for label in known[1:]] + [len(lines)]
    headers = [
        _is_header(at.get(label.index), lines, end)
        for label, end in zip(known, ends, strict=True)
        if label.style.startswith("marked")
    ]
    return sum(headers) <= len(headers) / 2


def _is_header(label: Label | None, lines: list[str], end: int) -> bool:
    if not label or not _text(label, lines, end):
        return False
    name = label.name
    return not name or "@" in name or (is_person(name) and not GREETING.match(name))


def _with_system_as_bot(
    labels: list[Label], lines: list[str], roles: Mapping[str, str]
) -> tuple[list[Label], list[Note]]:
    """Unless names answer the user more often: "System: Linux" is then part of a complaint."""
    names = sum(not label.role and is_person(label.word) for label in labels)
    order = [label.role for label in labels if label.role and label.style != "aside"]
    exported = all(line.startswith(("#", ">")) for line in lines if line)  # by us, as Markdown
    if exported or order.count("system") <= names or not system_answers(order, roles):
        return labels, []
    renamed = [replace(x, role="assistant") if x.role == "system" else x for x in labels]
    return renamed, [Note("system_as_assistant")]


def _in_one_style(labels: list[Label]) -> list[Label]:
    """Those in the first style that both sides use: any other is quoted within a message."""
    styles = defaultdict(list)
    for label in labels:
        if label.role:
            styles[label.style].append(label.role)
    both = [style for style, roles in styles.items() if set(roles) >= _SIDES]
    if both[:2] == ["inline", "stamped"] and len(styles["inline"]) == 2:
        both.pop(0)  # a transcript that opens by naming its two parties
    if both:
        return [label for label in labels if label.style == both[0]]
    return [
        label
        for label in labels
        if label.style != "bare" and (label.style != "#" or label.index or label is labels[-1])
    ]


def _text(label: Label, lines: list[str], end: int) -> str:
    body = [label.rest, *lines[label.index + 1 : end]]
    while body and (not body[-1].strip() or (len(body) > 1 and _RULE.fullmatch(body[-1]))):
        body.pop()
    text = "\n".join(body).strip()
    return text if label.rest else unquoted(text)
