"""Responses items: the reasoning, the text and the calls of one reply are a single piece."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from memoire.fitting.shape import (
    Piece,
    Sent,
    Shape,
    changed,
    field_of,
    read_content,
    role_of,
    weight,
)
from memoire.messages import Message, dumped, kind_of
from memoire.text.items import text_of

Item = Mapping[str, Any]
_OWN_PARTS = ("input_text", "output_text", "input_image", "input_file")
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")


def recognizes(items: Sequence[Item]) -> bool:
    contents = (item["content"] for item in items if isinstance(item.get("content"), list))
    return any("role" not in item for item in items) or any(
        kind_of(part) in _OWN_PARTS for content in contents for part in content
    )


def read(items: Sequence[Item]) -> Iterator[Piece]:
    roles = [_role(item) for item in items]
    for index in reversed(range(len(items) - 1)):
        if kind_of(items[index]) == "reasoning" and roles[index + 1] == "other":
            roles[index] = "other"  # reasoning goes wherever the next item goes
    listed = list(zip(items, roles, strict=True))
    results = {_call_id(item): item for item, role in listed if role == "tool"}
    called = {_call_id(item) for item, role in listed if role == "assistant"}
    server_has_calls = "user" not in roles or any(kind_of(i) == "item_reference" for i in items)

    for role, run in groupby(range(len(items)), key=roles.__getitem__):
        if role == "assistant":
            indexes = tuple(run)
            yield Piece(_reply([items[index] for index in indexes], results), indexes)
            continue
        for index in run:
            item = items[index]
            if role == "other" or (
                role == "tool" and server_has_calls and _call_id(item) not in called
            ):
                yield Piece(Message("system", "", extra_tokens=weight(item)), (index,))
            elif role == "tool":
                text, extra = _output(item)
                message = Message(role, text, tool_call_id=_call_id(item), extra_tokens=extra)
                yield Piece(message, (index,))
            else:
                text, extra = read_content(item.get("content"))
                message = Message(role, text, extra_tokens=extra)
                yield Piece(message, (index,), instructions=role == "system")


def _role(item: Item) -> Any:
    """One of our roles; or "other" for an unknown item, which is always sent."""
    kind = kind_of(item)
    if "role" in item and kind in ("", "message"):
        return role_of(item)
    if kind.endswith("_call_output") or kind == "mcp_approval_response":
        return "tool"
    replies = kind.endswith("_call") or kind in ("reasoning", "mcp_approval_request")
    return "assistant" if replies else "other"


def _call_id(item: Item) -> Any:
    return item.get("call_id") or item.get("approval_request_id") or item.get("id")


def _reply(items: Sequence[Item], results: Mapping[Any, Item]) -> Message:
    texts, calls, extra = [], [], 0
    for item in items:
        result = results.get(_call_id(item))
        if "role" in item:
            text, more = read_content(item.get("content"))
            texts.append(text)
            extra += more
        elif result or kind_of(item) in ("function_call", "custom_tool_call"):
            arguments = next(filter(None, map(item.get, _ARGUMENTS)), "")
            name = item.get("name", kind_of(item))
            calls.append({"id": _call_id(item), "name": name, "arguments": arguments})
            # No text can replace a computer's screenshot, so it weighs as long as its call stays.
            extra += weight(result["output"]) if result and _is_screenshot(result) else 0
        else:
            extra += weight(item)
    return Message("assistant", "\n".join(texts), tool_calls=calls, extra_tokens=extra)


def _is_screenshot(result: Any) -> bool:
    return bool(field_of(result, "type") == "computer_call_output")


def _output(item: Item) -> tuple[str, int]:
    output = None if _is_screenshot(item) else item.get("output")
    if not isinstance(output, list | tuple):
        return read_content(output)
    parts = list(map(dumped, output))
    if kind_of(item) == "shell_call_output":
        return "\n".join(text_of(field_of(p, s)) for p in parts for s in ("stdout", "stderr")), 0
    return read_content(parts)


def write(item: Any, sent: Sent) -> Any:
    [(piece, text)] = sent
    if text is None:
        return item
    if piece.message.role == "tool":
        output = field_of(item, "output")
        if output is None or _is_screenshot(item):
            return item
        if field_of(item, "type") == "shell_call_output":
            return changed(item, output=[changed(p, stdout=text, stderr="") for p in output[-1:]])
        return changed(item, output=text)
    if field_of(item, "role") is None:  # reasoning and calls stay whole
        return item
    content = field_of(item, "content")
    if piece.message.role == "user" or isinstance(content, str):
        return changed(item, content=text)
    parts = [part for part in content if field_of(part, "type") == "output_text"]
    return changed(item, content=[changed(parts[0], text=text, annotations=[])]) if parts else item


SHAPE = Shape(write=write, text_type="input_text")
