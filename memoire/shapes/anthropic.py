"""Anthropic's Messages: calls are blocks of the reply, and results blocks of a user's message."""

from collections.abc import Sequence
from typing import Any

from memoire.shapes.base import Part, Shape, call_part
from memoire.shapes.fields import Fields, changed, fields, type_of

_BLOCKS = {"tooluse", "toolresult", "thinking", "redactedthinking", "image", "document"}


class Anthropic(Shape):
    name = "Anthropic"
    order = 3  # gateways take its blocks in a Chat Completions message
    opens_on_user = True

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        return any(type_of(block) in _BLOCKS for block in blocks)

    def read_block(self, block: Fields) -> list[Part]:
        match type_of(block):
            case "tooluse":
                return [call_part(block)]
            case "toolresult" if "toolcallid" not in block:
                return [Part("result", block.get("content"), block.get("tooluseid"))]
            case "document" if source := fields(block.get("source")):
                if type_of(source) in ("text", "content"):
                    return [Part("blocks", source.get("data") or source.get("content"))]
                return [Part("attachment", block, name="document")]
        return []

    def with_result(self, result: Any, text: str) -> Any:
        failed = fields(result).get("iserror")  # a failure with no content is refused
        return changed(result, content=text or ("…" if failed else ""))


SHAPE = Anthropic()
