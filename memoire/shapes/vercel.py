"""The Vercel AI SDK's messages. They are only read, since that SDK has no Python client.

In a model message, calls and results are separate parts. In a UI message, one part holds both.
"""

from collections.abc import Sequence
from typing import Any

from memoire.shapes.base import Part, Shape, as_text, call_part, media_kind
from memoire.shapes.fields import Fields, fields, first, items, string, type_of

_OUTPUT = ("output", "result", "errortext")


class Vercel(Shape):
    name = "Vercel AI SDK"
    writable = False

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        shown = "parts" in item and any(type_of(b) == "text" and "text" in b for b in blocks)
        return shown or "toolinvocations" in item or super().recognizes(item, blocks)

    def read_block(self, block: Fields) -> list[Part]:
        kind = type_of(block)
        if kind == "stepstart":
            return [Part("mark", name="step")]
        if kind == "file" and "mediatype" in block:
            return [Part(media_kind(block["mediatype"]), name="file")]
        if kind == "toolinvocation":
            return _call_and_result(fields(block.get("toolinvocation")))
        if "toolcallid" not in block or not kind.startswith(("tool", "dynamictool")):
            return []
        if "state" in block:
            return _call_and_result({"toolname": block["type"].removeprefix("tool-")} | block)
        if kind == "toolresult":
            content = _unwrapped(first(block, _OUTPUT))
            return [Part("result", content, block["toolcallid"], block.get("toolname"))]
        return [call_part(block)] if kind == "toolcall" else []

    def read_fields(self, item: Fields) -> list[Part]:
        steps = [] if item.get("parts") else items(item.get("toolinvocations"))
        return [part for step in steps for part in _call_and_result(fields(step))]


def _call_and_result(step: Fields) -> list[Part]:
    call, output = call_part(step), first(step, _OUTPUT)
    if output is None and string(step.get("state")) not in ("result", "output-available"):
        return [call]
    return [call, Part("result", as_text(output), call.id, call.name)]


def _unwrapped(output: Any) -> Any:
    """A model message wraps an output as its type and its value."""
    wrapper = fields(output)
    if type_of(wrapper) == "content":
        return wrapper.get("value")
    wrapped = type_of(wrapper) in ("text", "json", "errortext", "errorjson") and "value" in wrapper
    return as_text(wrapper["value"] if wrapped else output)


SHAPE = Vercel()
