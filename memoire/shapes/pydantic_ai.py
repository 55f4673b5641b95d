"""Pydantic AI's messages: a request or a response, each a list of `parts` with a `part_kind`."""

from collections.abc import Mapping, Sequence
from typing import Any

from memoire.shapes.base import Part, Shape, as_text, call_part, media_kind
from memoire.shapes.fields import Fields, changed, fields, string

_MEDIA = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")


class PydanticAI(Shape):
    name = "Pydantic AI"
    order = 0
    content_key = "parts"
    opens_on_user = True  # the list may go to any provider

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        return item.get("kind") in ("request", "response") and "parts" in item

    def role(self, item: Fields) -> Any:
        return "user" if item["kind"] == "request" else "assistant"

    def read_block(self, block: Fields) -> list[Part]:
        kind, content = block.get("partkind"), block.get("content")
        if kind is None:
            return _in_prompt(block)
        if block.get("toolkind") and kind in ("tool-call", "tool-return"):
            return [Part("fixed", block, name=kind)]  # it loads tools that later calls need
        match kind:
            case "text":
                return [Part("text", content)]
            case "user-prompt" | "file":
                return [Part("blocks", content)]
            case "thinking":
                return [Part("reasoning", block, name=kind)]
            case "tool-call":
                return [call_part(block)]
            case "tool-return" | "retry-prompt" if block.get("toolname"):
                failed = block.get("outcome") != "success"
                content = [content] if fields(content).get("kind") in _MEDIA else content
                return [
                    Part("result", content, block["toolcallid"], block["toolname"], None, failed)
                ]
            case "retry-prompt" | "retry-feedback":
                return [Part("text", as_text(content))]
            case "builtin-tool-call" | "builtin-tool-return" | "speech":
                return [Part("tool_step", block, name=kind)]
        return [Part("compaction" if kind == "compaction" else "fixed", content, name=kind)]

    def new_message(self, role: str, text: str, like: Any) -> Any:
        if isinstance(like, Mapping):
            return {"kind": "request", "parts": [self.text_block(text, like, False)]}
        from pydantic_ai.messages import ModelRequest  # an optional package

        return ModelRequest([self.text_block(text, None, False)])

    def text_block(self, text: str, like: Any, replaces: bool) -> Any:
        if replaces:
            return changed(like, content=text)
        if isinstance(like, Mapping):
            return {"part_kind": "user-prompt", "content": text}
        from pydantic_ai.messages import TextPart, UserPromptPart

        in_reply = fields(like).get("partkind") in ("text", "thinking", "tool-call")
        return TextPart(text) if in_reply else UserPromptPart(text)

    def with_result(self, result: Any, text: str) -> Any:
        return changed(result, content=text or "…")  # Claude refuses a blank one


def _in_prompt(block: Fields) -> list[Part]:
    """What a user's prompt or a result may hold besides strings."""
    kind = block.get("kind")
    if kind in _MEDIA:
        media_type = string(block.get("mediatype")) or string(kind).removesuffix("-url")
        return [Part(media_kind(media_type), block, name=kind)]
    if kind == "text-content":
        return [Part("text", block["content"])]
    return [Part("mark", name="cachepoint")] if kind == "cache-point" else []


SHAPE = PydanticAI()
