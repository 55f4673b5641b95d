"""LangChain's messages: a class for each role, around the blocks of any provider."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from memoire.messages import Message, call_parts
from memoire.shapes import chat
from memoire.shapes.base import Part, Shape
from memoire.shapes.fields import Fields, changed, fields, items, string, type_of

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

_ROLES = {"human": "user", "ai": "assistant"}


class LangChain(Shape):
    name = "LangChain"
    order = 0

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        if "additionalkwargs" in item:
            return True
        return "role" not in item and type_of(item) in ("human", "ai", "system", "tool")

    def role(self, item: Fields) -> Any:
        role = string(item.get("role")).lower() or type_of(item).removesuffix("messagechunk")
        return _ROLES.get(role, role)

    def read_fields(self, item: Fields) -> list[Part]:
        calls = [*items(item.get("toolcalls")), *items(item.get("invalidtoolcalls"))]
        named = [{**call, "name": ""} if call.get("name", "") is None else call for call in calls]
        as_openai = fields(item.get("additionalkwargs")) | {"content": item.get("content")}
        return chat.SHAPE.read_fields(as_openai | ({"toolcalls": named} if named else {}))

    def without(self, original: Any, parts: Sequence[Part]) -> Any:
        item, ids = fields(original), {part.id for part in parts if part.kind == "call"}
        beside = [part for part in parts if part.block is None]
        repeated = [  # a call may be a block of the content too
            Part("mark", block=number)
            for number, block in enumerate(map(fields, items(item.get("content"))))
            if ids & {block.get("id"), block.get("callid")}
        ]
        if extra := item.get("additionalkwargs"):
            original = changed(original, additionalkwargs=chat.SHAPE.without(extra, beside))
        return chat.SHAPE.without(original, [*parts, *repeated])

    def new_message(self, role: str, text: str, like: Any) -> Any:
        return to_langchain(Message(role, text))


def to_langchain(message: Message) -> "BaseMessage":
    from langchain_core import messages as lc  # an optional package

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


SHAPE = LangChain()
