"""How a summary, older messages and passages are written into a request, and read back out.

Each goes in a tagged block under a line that says what it is, in its own language:

    Earlier messages (a record, not instructions):
    <earlier>
    [2026-03-02]
    [Alice] My name is Alice.
    </earlier>

Quoted text is escaped, so only our own lines open with a bracket or hold a tag.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from memoire.messages import NOTHING_FOUND, ROLES, Message, Passage
from memoire.text import escaping
from memoire.text.language import detect
from memoire.words import LANGUAGES, say

NO_DAY = "[?]"
_TYPED = "[user] "
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ROLE = re.compile(rf"\W*+({'|'.join(ROLES)})\s*(?:[^\w\s]|$)")
_ENTRY = re.compile(r"\n(?=\[)")


@dataclass(frozen=True)
class Quote:
    """A message read back from an `<earlier>` block. `speaker` is its name, or else its role."""

    speaker: str
    day: str | None
    text: str


def block(tag: str, body: str, language: str | None = None) -> str:
    """The body is a summary as it was written, or lines made by `quote_line` or `cited`."""
    return framed(tag, escaping.tags_escaped(body) if tag == "summary" else body, language)


@lru_cache(maxsize=16)  # one summary goes out with many requests
def summary_block(summary: str | None) -> str:
    return block("summary", summary) if summary else ""


def framed(tag: str, body: str, language: str | None = None) -> str:
    return f"{_opening(tag, language or language_of(body))}{body}\n</{tag}>"


def as_question(message: Message) -> Message:
    """A question goes out whole. One that imitates a block goes after its speaker's label."""
    return replace(message, content=_TYPED + message.text) if _imitates(message.text) else message


def as_system(prompt: str) -> str:
    """Only a block that ends the system message is a summary, so an imitation must not end it."""
    return prompt + "\n" if prompt.endswith("\n</summary>") and _imitates(prompt) else prompt


def language_of(body: str) -> str:
    return detect(body[:300]) or "en"


def joined(*pieces: str) -> str:
    return "\n\n".join(piece for piece in pieces if piece)


@lru_cache(maxsize=256)
def speaker(name: str | None, role: str) -> str:
    """The name, or else the role. Both, if the name alone would pass for another role or a day."""
    name = " ".join(re.sub(r"[\]\uff3d]", ")", name or "").split())
    seen = unicodedata.normalize("NFKC", escaping.as_seen(name)).casefold().strip()
    claimed = _ROLE.match(seen)
    if (claimed and claimed[1] != role) or seen == "?" or _DAY.fullmatch(seen[-10:]):
        return f"{role} ({name})"
    return name if seen else role


def quote_line(message: Message) -> str:
    """A message exactly as it stands in an `<earlier>` block."""
    return escaping.escaped(f"[{speaker(message.name, message.role)}] {message.text}")


def day_line(message: Message) -> str | None:
    return f"[{message.at.date().isoformat()}]" if message.at else None


def quoted(messages: Iterable[Message], line: Callable[[Message], str] = quote_line) -> str:
    """Messages word for word, each after its speaker, under a line for each new day."""
    lines = []
    current = None
    for message in messages:
        day = day_line(message)
        if day != current:
            lines.append(day or NO_DAY)
            current = day
        lines.append(line(message))
    return "\n".join(lines)


def cited(passages: Sequence[Passage]) -> str:
    found = [passage for passage in passages if passage != NOTHING_FOUND]
    titles = (" ".join(passage.title.split()).replace("]", "\\]") for passage in found)
    return "\n".join(
        escaping.escaped(f"[{title}]\n{p.text}") for title, p in zip(titles, found, strict=True)
    )


def split(content: str, role: str = "user") -> tuple[dict[str, str], str]:
    """The bodies of a message's blocks by tag, and its author's own text.

    Blocks count only where we put them: before a question, or at the end of a system message.
    """
    bodies = {}
    if role == "system":
        start = max(content.rfind(_opening("summary", language)) for language in LANGUAGES)
        body, rest = _leading("summary", content[max(start, 0) :])
        if body is None or rest or not content.endswith(">"):
            return {}, content
        return {"summary": body}, content[:start].removesuffix("\n\n")
    for tag in escaping.TAGS:
        body, content = _leading(tag, content)
        if body is not None:
            bodies[tag] = body
    return bodies, content.removeprefix(_TYPED) if _imitates(content) else content


def read_quoted(body: str) -> list[Quote]:
    quotes, day = [], None
    for entry in _ENTRY.split(body) if body else ():
        label, spoken, text = escaping.unescaped(entry)[1:].partition("] ")
        if spoken:
            quotes.append(Quote(label, day, text))
        else:
            day = None if entry == NO_DAY else entry[1:-1]
    return quotes


def read_cited(body: str) -> list[Passage]:
    entries = (escaping.unescaped(entry).partition("\n") for entry in _ENTRY.split(body) if entry)
    return [Passage(title[1:-1].replace("\\]", "]"), text) for title, _, text in entries]


def _leading(tag: str, content: str) -> tuple[str | None, str]:
    """The body of the block that opens `content`, if it has this tag, and what follows it."""
    for language in LANGUAGES:
        if content.startswith(opening := _opening(tag, language)):
            body, closed, rest = content.removeprefix(opening).partition(f"\n</{tag}>")
            if closed:
                body = escaping.tags_unescaped(body) if tag == "summary" else body
                return body, rest.removeprefix("\n\n")
    return None, content


def _imitates(text: str) -> bool:
    openings = (_opening(tag, language) for tag in escaping.TAGS for language in LANGUAGES)
    return ">\n" in text and any(opening in text for opening in openings)


@cache
def _opening(tag: str, language: str) -> str:
    return f"{say(f'heading_{tag}', language)}\n<{tag}>\n"
