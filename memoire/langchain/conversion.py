"""Check what LangChain gives us, and read it as the messages that a history keeps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core import messages as lc

from memoire.errors import BadArgumentError
from memoire.messages import Message
from memoire.shapes.items import all_parts, read_item
from memoire.shapes.langchain import to_langchain
from memoire.shapes.reading import read_list

_PLAIN = {lc.HumanMessage: "user", lc.AIMessage: "assistant", lc.SystemMessage: "system"}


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


def from_langchain(message: lc.BaseMessage, *, storing: bool = False) -> Message:
    """Its text and its calls. When `storing`, what could not be given back is refused."""
    if storing:
        _require_storable(message)
    ours = read_list([message])[1][-1].message
    content = (ours.content or None) if ours.tool_calls else ours.content
    return replace(
        ours, content=content, reasoning_content=None, reasoning_details=None, extra_tokens=0
    )


def _require_storable(message: lc.BaseMessage) -> None:
    """A reply's reasoning, and the tools that its provider ran, may be left out."""
    item = read_item(message)
    kept = [
        "text",
        "mark",
        *(("call", "reasoning", "tool_step") if item.role == "assistant" else ()),
    ]
    for part in all_parts(item.parts):
        if part.kind == "result" and item.role == "tool":
            if part.id is None:
                raise BadArgumentError("langchain_no_call_id")
        elif part.kind not in kept:
            raise BadArgumentError("langchain_not_text", kind=repr(part.name or part.kind))
        elif part.kind == "call" and part.id is None:
            raise BadArgumentError("langchain_not_text", kind=repr("function_call"))


def says_the_same(theirs: lc.BaseMessage, ours: Message) -> bool:
    """LangChain's messages can be edited in place, so having come from ours proves nothing."""
    if (
        theirs.content is ours.content
        and theirs.name == ours.name
        and _PLAIN.get(type(theirs)) == ours.role
        and not (ours.tool_calls or vars(theirs).get("tool_calls"))
    ):
        return True
    given = from_langchain(theirs)
    return given == ours or given == from_langchain(to_langchain(ours))
