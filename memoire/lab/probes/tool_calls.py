"""What a tool call copies from earlier messages: references, and the lines that an edit quotes."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from memoire.messages import Message, call_parts, kept_on_message, strings_in
from memoire.text.references import mentions, references, searchable

_TO_REPLACE = re.compile(r"search|find|original", re.IGNORECASE)
_IN_PATCH = re.compile(r"^[ -](?!--)(.*)", re.MULTILINE)
_PATCH = re.compile(r"^@@|^\*\*\* Update File", re.MULTILINE)
_SEARCH_BLOCK = re.compile(r"^<{5,} SEARCH\n(.*?)^={5,}", re.MULTILINE | re.DOTALL)
_SED = re.compile(r"\bsed .{0,40}?['\"\d]s([/|#@])(?P<old>(?:\\.|[^\\\n])+?)\1")
_REPLACE = re.compile(r"\.replace\(\s*('{3}|\"{3}|['\"])(?P<old>.{1,4000}?)\1", re.DOTALL)
_REPLACEMENT = re.compile(r"new|replace", re.IGNORECASE)
_SHORTEST_LINE = 12


class Use(NamedTuple):
    tool: str
    value: str
    position: int
    """Of the message that makes the call."""
    source: int
    """The user's message or the result that first gave the value."""
    holders: tuple[int, ...]
    """Every earlier message that holds it."""


def uses(messages: Sequence[Message], start: int = 0) -> Iterator[Use]:
    """From `start`, each value once for each model call, even if its tool calls use it twice."""
    if not any(message.tool_calls for message in messages):
        return
    texts = [searchable(message.text) for message in messages]
    first_question = next((i for i, m in enumerate(messages) if m.role == "user"), len(messages))

    @cache
    def holders(value: str) -> tuple[int, ...]:
        return tuple(i for i, text in enumerate(texts) if value in text and mentions(text, value))

    for position in range(max(start, first_question), len(messages)):
        tools: dict[str, str] = {}
        for tool, arguments in map(call_parts, messages[position].tool_calls or ()):
            tools |= {value: tool for value in _values(arguments) if value not in tools}
        for value, tool in tools.items():
            places = holders(value.lower())
            earlier = places[: bisect_left(places, position)]
            source = next((i for i in earlier if messages[i].role in ("user", "tool")), None)
            if source is not None:
                yield Use(tool, value, position, source, earlier)


def edits(messages: Sequence[Message]) -> Iterator[Use]:
    """Each edit, with the lines that it quotes as its value, and where each was last seen."""
    for position, message in enumerate(messages):
        for tool, arguments in map(call_parts, message.tool_calls or ()):
            seen = {}
            for line in _quoted_lines(arguments):
                earlier = (i for i in reversed(range(position)) if line in readable(messages[i]))
                if (holder := next(earlier, None)) is not None:
                    seen[line] = holder
            if holders := tuple(sorted(set(seen.values()))):
                yield Use(tool, "\n".join(seen), position, holders[0], holders)


@kept_on_message
def readable(message: Message) -> str:
    """Its text as it is, and as the model reads it: without JSON's escapes."""
    texts = [message.content or "", *(call_parts(call)[1] for call in message.tool_calls or ())]
    return "\n".join(dict.fromkeys([texts[0], *(s for t in texts for _, s in strings_in(t))]))


def _quoted_lines(arguments: str) -> list[str]:
    """The text to be replaced: in an argument such as `old_string`, a patch, or a command."""
    strings, quoted = strings_in(arguments), []
    replaces = any(_REPLACEMENT.match(key) for key, _ in strings)
    for key, text in strings:
        if key.lower().startswith("old") or (replaces and _TO_REPLACE.match(key)):
            quoted.append(text)
        else:
            quoted += [re.sub(r"\\(\W)", r"\1", found["old"]) for found in _SED.finditer(text)]
            quoted += [found["old"] for found in _REPLACE.finditer(text)]
            quoted += (
                _IN_PATCH.findall(text) if _PATCH.search(text) else _SEARCH_BLOCK.findall(text)
            )
    lines = (line.strip() for text in quoted for line in text.splitlines())
    return [line for line in dict.fromkeys(lines) if len(line) >= _SHORTEST_LINE]


def _values(arguments: str) -> list[str]:
    """The names of the arguments come from the schema, so they need no memory."""
    try:
        values = json.loads(arguments, object_pairs_hook=lambda pairs: [v for _, v in pairs])
        return references(json.dumps([values], ensure_ascii=False))
    except (ValueError, RecursionError):
        return references(arguments)
