"""OpenAI's Chat Completions: calls are a field of the reply, and each result is a message."""

from collections.abc import Sequence
from typing import Any

from memoire.messages import dumped
from memoire.shapes.base import Part, Shape, call_part
from memoire.shapes.fields import Fields, changed, fields, first, items, type_of

_REASONING = ("reasoningcontent", "reasoning", "thinking")
_WANTED_BACK = {"reasoningdetails": "reasoning_details", "thinkingblocks": "thinking_blocks"}
"""The same reasoning as blocks, from OpenRouter and from LiteLLM."""
_FIELDS = ("toolcalls", "functioncall", "refusal", "audio", "images", *_REASONING, *_WANTED_BACK)
_BLOCKS = ("imageurl", "inputaudio")


class ChatCompletions(Shape):
    name = "Chat Completions"
    order = 2

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        return (
            item.get("role") in ("tool", "function")
            or any(map(item.get, _FIELDS))
            or any(type_of(block) in _BLOCKS for block in blocks)
        )

    def read_fields(self, item: Fields) -> list[Part]:
        calls = item.get("toolcalls") or item.get("functioncall") or []
        parts = [_call(call) for call in items(calls) or [calls] if calls]
        if item.get("refusal") and not item.get("content"):
            parts.append(Part("text", item["refusal"]))
        wanted = [key for key in _WANTED_BACK if items(item.get(key))]
        parts += [Part("reasoning", item[key], name=_WANTED_BACK[key]) for key in wanted]
        if calls and isinstance(item.get("reasoningcontent"), str):
            parts.append(Part("reasoning", item["reasoningcontent"], name="reasoning_content"))
        elif not wanted and (reasoning := list(filter(None, map(item.get, _REASONING)))):
            # A gateway may give the same reasoning under several names.
            parts.append(Part("reasoning", max(reasoning, key=lambda each: len(str(each)))))
        if item.get("audio"):
            parts.append(Part("recording", name="audio"))
        return parts + [Part("image", name="images") for _ in items(item.get("images"))]

    def without(self, original: Any, parts: Sequence[Part]) -> Any:
        item, ids = fields(original), {part.id for part in parts if part.kind == "call"}
        update: dict[str, Any] = {
            key: [call for call in item[key] if fields(call).get("id") not in ids]
            for key in ("toolcalls", "invalidtoolcalls")
            if ids and item.get(key)
        }
        names = {part.name for part in parts if part.kind == "reasoning"}
        update |= {key: [] for key, name in _WANTED_BACK.items() if name in names and key in item}
        return super().without(changed(original, **update), parts)


def _call(given: Any) -> Part:
    """A call keeps what a server added to it, such as Gemini's signature: it must go back."""
    call = dumped(given)
    if isinstance(call, dict) and isinstance(call.get("custom"), dict):
        return Part("call", call, call.get("id"), first(call["custom"], ("name",), str))
    part = call_part(fields(call))
    if "function" not in call:
        return part
    added = {key: value for key, value in call.items() if value is not None and key != "index"}
    return part._replace(value=added | part.value)


SHAPE = ChatCompletions()
