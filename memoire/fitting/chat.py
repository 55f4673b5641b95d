"""Chat Completions: each message is one piece."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memoire.fitting.shape import (
    MEDIA_TOKENS,
    Piece,
    Sent,
    Shape,
    changed,
    field_of,
    read_content,
    role_of,
    weight,
)
from memoire.messages import Message, dumped


def read(items: Sequence[Mapping[str, Any]]) -> Iterator[Piece]:
    for index, item in enumerate(items):
        role, calls, answers = role_of(item), item.get("tool_calls"), item.get("tool_call_id")
        # Legacy function calls have no id: the name ties a result to its call.
        if not calls and (legacy := dumped(item.get("function_call"))):
            calls = [{"id": field_of(legacy, "name"), "function": legacy}]
        if role == "function":
            role, answers = "tool", item.get("name")
        text, extra = read_content(item.get("content") or item.get("refusal"))
        reasoning = item.get("reasoning_content") if calls else None
        if not reasoning:
            names = ("reasoning_content", "reasoning", "reasoning_details")
            extra += max(weight(item.get(name)) for name in names)
        message = Message(
            role,
            text,
            name=item.get("name"),
            tool_calls=calls,
            tool_call_id=answers,
            reasoning_content=reasoning,
            extra_tokens=extra + (MEDIA_TOKENS if item.get("audio") else 0),
        )
        yield Piece(message, (index,), instructions=role == "system")


def write(item: Any, sent: Sent) -> Any:
    [(_, text)] = sent
    return item if text is None else changed(item, content=text)


SHAPE = Shape(write=write)
