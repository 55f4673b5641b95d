"""Read a request back into its question, its passages and a list of who said what."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from memoire.messages import ROLES, ChatMessage, Passage
from memoire.text import blocks, escaping
from memoire.words import LANGUAGES, say

_LABELLED = re.compile(r"\[([^\]\n]+?)(?:, (\d{4}-\d\d-\d\d))?\] (.*)")
_SOURCE = re.compile(r"(.*?)(?:(?:^|, )(\d{4}-\d\d-\d\d))?", re.DOTALL)
_STOCK = """not_found not_in_documents noted greeting welcome goodbye abilities
    empty_summary""".split()
_QUOTING = {"reader_quote": "source", "reader_quote_of": "source", "reader_passage": "title"}


class Said(NamedTuple):
    """A message, or a line of a summary."""

    text: str
    role: str
    speaker: str | None = None
    day: str | None = None
    echo: bool = False
    """True for a sentence that the reader itself quoted in an earlier reply."""


@dataclass(frozen=True)
class Sent:
    said: list[Said]
    """Oldest first: the system prompt, the summary, recalled messages, then the latest ones."""
    question: str
    passages: list[Passage] | None


def read_request(messages: Sequence[ChatMessage]) -> Sent:
    last = max((n for n, m in enumerate(messages) if m.get("role") == "user"), default=None)
    old: list[Said] = []
    recent: list[Said] = []
    question, passages = "", None
    for position, message in enumerate(messages):
        role, text = message.get("role", "user"), _text(message)
        role = "system" if role == "developer" else role
        bodies: dict[str, str] = {}
        if role == "system" or position == last:
            bodies, text = blocks.split(text, role)
        if position == last:
            question = text
            passages = blocks.read_cited(bodies["documents"]) if "documents" in bodies else None
        else:
            (old if role == "system" else recent).extend(_unwrapped(Said(text, role)))
        if "summary" in bodies:
            old.extend(_summary_lines(bodies["summary"]))
        for quote in blocks.read_quoted(bodies["earlier"]) if "earlier" in bodies else ():
            old.extend(_unwrapped(_spoken(quote.text, quote.speaker, quote.day)))
    return Sent(old + recent, question, passages)


def summary_line(said: Said) -> str:
    """A sentence as a summary holds it. One that has no label is the user's."""
    label, text = blocks.speaker(said.speaker, said.role), " ".join(said.text.splitlines())
    plain = label == "user" and not escaping.opens_like_a_label(text)
    return text if plain else f"[{label}] {text}"


def _summary_lines(summary: str) -> Iterator[Said]:
    for line in summary.splitlines():
        labelled = _LABELLED.fullmatch(line)
        said = _spoken(labelled[3], labelled[1], labelled[2]) if labelled else Said(line, "user")
        yield from _unwrapped(said)


def _spoken(text: str, speaker: str, day: str | None) -> Said:
    role = speaker.partition(" (")[0]  # as `blocks.speaker` writes a name beside its role
    return Said(text, role if role in ROLES else "user", None if speaker in ROLES else speaker, day)


def _text(message: ChatMessage) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        return "\n".join(p.get("text", "") if isinstance(p, dict) else str(p) for p in content)
    return str(content)


def _unwrapped(said: Said) -> list[Said]:
    """The message itself or, if the reader wrote it, only the sentences that it quoted."""
    stock, openings, frames = _own_words()
    if said.role != "assistant" or not said.text.startswith(openings):
        return [said] if said.text else []
    found = []
    for line in said.text.split("\n"):
        if quoting := next(filter(None, (frame.fullmatch(line) for frame in frames)), None):
            source = _SOURCE.fullmatch(quoting.groupdict().get("source", ""))
            speaker, day = source.groups() if source else (None, None)
            if title := quoting.groupdict().get("title"):
                speaker = blocks.speaker(title, "document")
            found.append(_spoken(quoting["quote"], speaker or "user", day)._replace(echo=True))
        elif line and line not in stock:
            found.append(said._replace(text=line))
    return found


@cache
def _own_words() -> tuple[frozenset[str], tuple[str, ...], list[re.Pattern[str]]]:
    """The reader's stock lines, how any reply of its own begins, and its ways of quoting."""
    stock = frozenset(say(f"reader_{key}", language) for key in _STOCK for language in LANGUAGES)
    frames = [(k, say(k, x, source="SOURCE", quote="QUOTE")) for k in _QUOTING for x in LANGUAGES]
    openings = (*stock, *(re.split("SOURCE|QUOTE", frame)[0] for _, frame in frames))
    patterns = [
        re.escape(frame)
        .replace("SOURCE", f"(?P<{_QUOTING[key]}>.+?)")
        .replace("QUOTE", "(?P<quote>.+)")
        for key, frame in frames
    ]
    return stock, openings, [re.compile(pattern) for pattern in patterns]
