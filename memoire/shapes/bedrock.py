"""Amazon Bedrock's Converse: a block has no type, and its one key says what it is."""

from collections.abc import Sequence
from typing import Any

from memoire.shapes.base import Item, Kind, Part, Shape, as_text, call_part
from memoire.shapes.fields import Fields, changed, fields

_KINDS: dict[str, Kind] = {
    "reasoningcontent": "reasoning",
    "image": "image",
    "video": "recording",
    "audio": "recording",
    "document": "attachment",
    "cachepoint": "mark",
    "searchresult": "unknown",
}


class Bedrock(Shape):
    name = "Bedrock Converse"
    opens_on_user = True

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        return bool(blocks) and "parts" not in item and super().recognizes(item, blocks)

    def read_block(self, block: Fields) -> list[Part]:
        keys = [key for key, value in block.items() if value is not None]
        if len(keys) != 1:
            return []
        key, inner = keys[0], fields(block[keys[0]])
        match key:
            case "text" if isinstance(block[key], str):
                return [Part("text", block[key])]
            case "json":
                return [Part("text", as_text(block[key]))]
            case "tooluse" | "toolresult" if "server" in str(inner.get("type")):
                return [Part("tool_step", block, name=key)]
            case "tooluse":
                return [call_part(inner)]
            case "toolresult":
                failed = inner.get("status") == "error"
                return [Part("result", inner.get("content"), inner.get("tooluseid"), failed=failed)]
            case "citationscontent":
                return [Part("blocks", inner.get("content"))]
            case "guardcontent":
                return [Part("blocks", [inner.get("text") or inner])]
        return [Part(_KINDS[key], block, name=key)] if inner and key in _KINDS else []

    def new_message(self, role: str, text: str, like: Any) -> Any:
        return {"role": role, "content": [{"text": text}]}

    def text_block(self, text: str, like: Any, replaces: bool) -> Any:
        return {"text": text}

    def with_result(self, result: Any, text: str) -> Any:
        inner = fields(result)["toolresult"]
        # A blank text is refused, and so is a failure with no content.
        text = text or ("…" if fields(inner).get("status") == "error" else "")
        return changed(result, toolresult=changed(inner, content=[{"text": text}] if text else []))

    def must_join(self, before: Item, after: Item) -> bool:
        return True  # the roles must alternate


SHAPE = Bedrock()
