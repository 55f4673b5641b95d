"""Anthropic's Messages: calls are blocks of the reply, and results blocks of a user's message."""

from collections.abc import Sequence
from typing import Any

from memoire.shapes.base import Part, Shape, call_part
from memoire.shapes.fields import Fields, fields, items, string, type_of

_BLOCKS = {
    "tooluse",
    "toolresult",
    "thinking",
    "redactedthinking",
    "image",
    "document",
    "compaction",
}


class Anthropic(Shape):
    name = "Anthropic"
    order = 3  # gateways take its blocks in a Chat Completions message
    opens_on_user = True
    system_after_user = True

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        return any(type_of(block) in _BLOCKS for block in blocks)

    def read_block(self, block: Fields) -> list[Part]:
        match type_of(block):
            case "tooluse":
                return [call_part(block)]
            case "toolresult" if "toolcallid" not in block:
                failed = block.get("iserror") is True
                return [Part("result", block.get("content"), block.get("tooluseid"), failed=failed)]
            case "compaction" if "content" in block:  # one that failed has none
                return [
                    Part("compaction" if block["content"] else "fixed", block, name="compaction")
                ]
            case "document" if source := fields(block.get("source")):
                if type_of(source) in ("text", "content"):
                    held = source.get("data") or source.get("content")
                    around = [block[key] for key in ("title", "context") if block.get(key)]
                    return [Part("blocks", [*around, *(items(held) or [held])] if around else held)]
                return [Part("attachment", block, name="document")]
        return []

    def with_result(self, result: Any, text: str) -> Any:
        failed = fields(result).get("iserror")  # a failure with no content is refused
        return super().with_result(result, text or ("…" if failed else ""))


def is_signed_thinking(part: Part) -> bool:
    """Whether it is Claude's thinking, as Anthropic, Bedrock, a gateway or a framework gives it."""
    return part.kind == "reasoning" and any(map(_is_signed, items(part.value) or [part.value]))


def _is_signed(given: Any) -> bool:
    block = fields(given)
    if maker := string(block.get("format") or block.get("providername")):
        return maker.startswith(("anthropic", "bedrock"))
    if (
        type_of(block) == "redactedthinking"
        or block.get("signature")
        or block.get("redactedcontent")
    ):
        return True
    inside = ("reasoningcontent", "reasoningtext", "extras")
    return any(_is_signed(block[key]) for key in inside if key in block)


SHAPE = Anthropic()
