"""OpenTelemetry's `gen_ai` messages: typed `parts`, whose text is under `content`."""

from collections.abc import Sequence
from typing import Any

from memoire.shapes.base import Part, Shape, call_part, media_kind
from memoire.shapes.fields import Fields, changed, fields, first, type_of

_RESPONSE = ("response", "result")  # the second is Logfire's and Pydantic AI's spelling


class OpenTelemetry(Shape):
    name = "OpenTelemetry"
    content_key = "parts"

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        return "parts" in item and super().recognizes(item, blocks)

    def read_block(self, block: Fields) -> list[Part]:
        match type_of(block):
            case "text" if isinstance(block.get("content"), str):
                return [Part("text", block["content"])]
            case "toolcall" if "toolname" not in block:
                return [call_part(block)]
            case "toolcallresponse":
                return [Part("result", first(block, _RESPONSE), block.get("id"), block.get("name"))]
            case "blob" | "uri" | "file" | "binary" if "modality" in block or "content" in block:
                media_type = first(block, ("modality", "mimetype", "mediatype"))
                return [
                    Part(
                        media_kind(media_type),
                        [media_type, block.get("content")],
                        name=block["type"],
                    )
                ]
        return []

    def new_message(self, role: str, text: str, like: Any) -> Any:
        return {"role": role, "parts": [self.text_block(text, None, False)]}

    def text_block(self, text: str, like: Any, replaces: bool) -> Any:
        return {"type": "text", "content": text}

    def with_result(self, result: Any, text: str) -> Any:
        return changed(result, **{"result" if "result" in fields(result) else "response": text})


SHAPE = OpenTelemetry()
