"""Reference probes: the values that a tool call copies from the user or from an earlier result."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from memoire.messages import Message, call_parts
from memoire.text.references import mentions, references, searchable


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


def _values(arguments: str) -> list[str]:
    """The names of the arguments come from the schema, so they need no memory."""
    try:
        values = json.loads(arguments, object_pairs_hook=lambda pairs: [v for _, v in pairs])
        return references(json.dumps([values], ensure_ascii=False))
    except (ValueError, RecursionError):
        return references(arguments)
