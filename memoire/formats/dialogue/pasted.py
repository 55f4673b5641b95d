"""Read a dialogue from plain text or Markdown, in which a label opens each message."""

import re
from collections import defaultdict
from collections.abc import Mapping

from memoire.errors import Note
from memoire.formats.conversation import Conversation, FileError
from memoire.formats.dialogue.labels import Label, labels_of
from memoire.formats.dialogue.turns import speakers_of
from memoire.formats.markdown import unescaped, unquoted
from memoire.messages import Message
from memoire.text.dates import read_dates

_SIDES = {"user", "assistant"}
_RULE = re.compile(r"\s*(?:-{3,}|\*{3,}|_{3,}|={3,})\s*")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_WRAPPED = re.compile(r"\s*+```\w*+\n((?:(?!```).)*+)```\s*+", re.DOTALL)


def read(text: str, file: str, roles: Mapping[str, str] = {}) -> list[Conversation]:
    text = _TERMINAL_COLOUR.sub("", text)
    wrapped = _WRAPPED.fullmatch(text)
    lines = (wrapped[1] if wrapped else text).split("\n")
    labels = _in_one_style(labels_of(lines, roles))
    speakers, inferred = speakers_of(labels, lines, file, roles)
    if not speakers:
        raise FileError("text_no_speaker", file=file)
    above = [line for line in lines[: speakers[0].index] if any(map(str.isalnum, line))]
    dates, undated = read_dates({each.index + 1: each.date for each in speakers if each.date})
    notes = inferred + list(undated.values())[:1]
    if any(note.code == "dates_ambiguous" for note in undated.values()):
        dates = {}
    if above[1:]:
        notes.append(Note("text_above", count=len(above) - 1))
    ends = [each.index for each in speakers[1:]] + [len(lines)]
    messages = [
        Message(each.role or "", _text(each, lines, end), each.name, dates.get(each.index + 1))
        for each, end in zip(speakers, ends, strict=True)
    ]
    title = unescaped(above[0].strip().lstrip("#").strip())[:200] if above else ""
    return [Conversation(title, messages, notes=notes)]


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
