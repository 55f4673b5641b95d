"""LangChain's messages as ours, and ours as LangChain's."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core import messages as lc

from memoire.errors import BadArgumentError
from memoire.messages import ROLES, TEXT_PARTS, Message, call_parts

_ROLE_OF_CLASS: dict[type, str] = {
    lc.HumanMessage: "user",
    lc.AIMessage: "assistant",
    lc.SystemMessage: "system",
    lc.ToolMessage: "tool",
}
_ROLE_NAMES = {"human": "user", "ai": "assistant", "developer": "system"}
# A reply's reasoning, the tools that its provider ran, and copies of what `tool_calls` holds.
_WORKINGS = ("reasoning", "thinking", "tool_", "function_call", "search_call", "interpreter_call")


def listed(messages: Any) -> list[lc.BaseMessage]:
    """Messages in any of LangChain's spellings: objects, (role, text) pairs, dicts or strings."""
    if isinstance(messages, str | Mapping | lc.BaseMessage) or not isinstance(messages, Iterable):
        raise BadArgumentError("langchain_not_messages", got=type(messages).__name__)
    return [_as_object(item) for item in messages]


def _as_object(item: Any) -> lc.BaseMessage:
    if isinstance(item, lc.BaseMessage):
        return item
    if isinstance(item, Message):
        return to_langchain(item)
    try:
        return lc.convert_to_messages([item])[0]
    except (ValueError, KeyError, TypeError, NotImplementedError) as error:
        raise BadArgumentError("langchain_not_a_message", got=type(item).__name__) from error


def role_of(message: lc.BaseMessage) -> str:
    for kind in type(message).__mro__:
        if kind in _ROLE_OF_CLASS:
            return _ROLE_OF_CLASS[kind]
    given = message.role if isinstance(message, lc.ChatMessage) else message.type
    role = _ROLE_NAMES.get(given.lower(), given.lower())
    if role not in ROLES:
        raise BadArgumentError("bad_role", role=repr(given), roles=", ".join(ROLES))
    return role


def from_langchain(message: lc.BaseMessage, *, storing: bool = False) -> Message:
    """When `storing`, a block that isn't text is refused, since it could not be given back."""
    role, extras = role_of(message), message.additional_kwargs
    text = _text(message, role, storing) or extras.get("refusal") or ""
    calls = _calls(message) if role == "assistant" else None
    answers = getattr(message, "tool_call_id", None) or extras.get("tool_call_id")
    lost = next((key for key in ("audio", "function_call") if extras.get(key)), None)
    if storing and lost and not calls:  # some providers repeat a tool call as a function call
        raise BadArgumentError("langchain_not_text", kind=repr(lost))
    if role == "tool" and answers is None:
        raise BadArgumentError("langchain_no_call_id")
    return Message(
        role,
        (text or None) if calls else text,
        name=message.name or extras.get("name"),
        tool_calls=calls,
        tool_call_id=answers if role == "tool" else None,
    )


def _text(message: lc.BaseMessage, role: str, storing: bool) -> str:
    if isinstance(message.content, str):
        return message.content
    pieces = []
    for block in message.content:
        if isinstance(block, str):
            pieces.append(block)
            continue
        kind = str(block.get("type", "text" if "text" in block else "?"))
        if kind in TEXT_PARTS:
            pieces.append(str(block.get("text") or block.get("refusal") or ""))
        elif storing and not (role == "assistant" and any(part in kind for part in _WORKINGS)):
            raise BadArgumentError("langchain_not_text", kind=repr(kind))
    return "".join(pieces)


def _calls(message: lc.BaseMessage) -> list[Mapping[str, Any]]:
    calls: list[Mapping[str, Any]] = []
    for call in [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]:
        arguments = call.get("args")
        if isinstance(arguments, Mapping):
            arguments = json.dumps(arguments, ensure_ascii=False, default=str)
        function = {"name": call.get("name") or "", "arguments": arguments or ""}
        calls.append({"id": call.get("id"), "type": "function", "function": function})
    return calls or message.additional_kwargs.get("tool_calls") or []


def to_langchain(message: Message) -> lc.BaseMessage:
    text, name = message.content or "", message.name
    if message.role == "user":
        return lc.HumanMessage(text, name=name)
    if message.role == "system":
        return lc.SystemMessage(text, name=name)
    if message.role == "tool":
        return lc.ToolMessage(text, name=name, tool_call_id=message.tool_call_id or "")
    valid, invalid = [], []
    for call in message.tool_calls or ():
        tool, arguments = call_parts(call)
        try:
            parsed = json.loads(arguments or "{}")
        except ValueError:
            parsed = None
        if isinstance(parsed, dict):
            valid.append({"name": tool, "args": parsed, "id": call["id"]})
        else:
            invalid.append({"name": tool, "args": arguments, "id": call["id"], "error": None})
    return lc.AIMessage(text, name=name, tool_calls=valid, invalid_tool_calls=invalid)


def says_the_same(theirs: lc.BaseMessage, ours: Message) -> bool:
    """LangChain's messages can be edited in place, so having come from ours proves nothing."""
    if (
        theirs.content is ours.content
        and theirs.name == ours.name
        and _ROLE_OF_CLASS.get(type(theirs)) == ours.role != "tool"
        and not (ours.tool_calls or vars(theirs).get("tool_calls"))
    ):
        return True
    given = from_langchain(theirs)
    return given == ours or given == from_langchain(to_langchain(ours))


def with_text(message: lc.BaseMessage, *, before: str = "", after: str = "") -> lc.BaseMessage:
    """A copy with text added around its content, whose blocks stay as they are."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": before + message.content + after})
    first, last = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
    return message.model_copy(update={"content": [*first, *message.content, *last]})
