"""Gemini's `contents`: the assistant is "model", blocks are `parts`, and calls may have no id."""

from collections.abc import Mapping, Sequence
from typing import Any

from memoire.shapes.base import Item, Part, Shape, as_text, call_part, media_kind
from memoire.shapes.fields import Fields, changed, fields, first, items

_SIGNATURE = "thoughtsignature"
_OWN_TOOLS = ("executablecode", "codeexecutionresult", "toolcall", "toolresponse")


class Gemini(Shape):
    name = "Gemini"
    content_key = "parts"
    opens_on_user = True

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        # A reply that was blocked, or cut while it was thinking, has no parts.
        has_parts = "parts" in item or (item.get("role") == "model" and "content" not in item)
        return has_parts and not item.get("content") and not any(b.get("type") for b in blocks)

    def role(self, item: Fields) -> Any:
        role = item.get("role") or "user"
        return "assistant" if role == "model" else role

    def read_block(self, block: Fields) -> list[Part]:
        if block.get("type"):
            return []
        if block.get("thought"):
            return [Part("reasoning", block.get("text"), name="thought")]
        parts = _read(block)
        if block.get(_SIGNATURE):
            if isinstance(block.get("text"), str):
                parts.append(Part("text", block["text"]))
            parts.append(Part("reasoning", name="thoughtSignature"))
        return parts

    def new_message(self, role: str, text: str, like: Any) -> Any:
        if like is None or isinstance(like, Mapping):
            return {"role": role, "parts": [{"text": text}]}
        return changed(like, role=role, parts=[self.text_block(text, like.parts[0], False)])

    def text_block(self, text: str, like: Any, replaces: bool) -> Any:
        if replaces and fields(like):
            return changed(like, text=text)  # it may be the part that holds the signature
        return type(like)(text=text) if hasattr(like, "model_dump") else {"text": text}

    def with_result(self, result: Any, text: str) -> Any:
        inner = fields(result)["functionresponse"]
        held = fields(inner)
        key = "error" if "error" in fields(held.get("response")) else "output"
        media = {"parts": None} if held.get("parts") else {}
        return changed(result, functionresponse=changed(inner, response={key: text}, **media))

    def without(self, original: Any, parts: Sequence[Part]) -> Any:
        """Only the first of parallel calls has the signature, so the next one takes it over."""
        before, shorter = items(fields(original).get("parts")), super().without(original, parts)
        blocks = items(fields(shorter).get("parts"))
        calls = [n for n, block in enumerate(blocks) if fields(block).get("functioncall")]
        signed = (b for b in before if fields(b).get("functioncall") and fields(b).get(_SIGNATURE))
        if not calls or (holder := next(signed, None)) is None:
            return shorter
        blocks[calls[0]] = changed(holder, functioncall=fields(blocks[calls[0]])["functioncall"])
        return changed(shorter, parts=blocks)

    def must_join(self, before: Item, after: Item) -> bool:
        # A call can't follow a reply, and results must have their turn to themselves.
        return not any(part.kind == "result" for part in (*before.parts, *after.parts))


def _read(block: Fields) -> list[Part]:
    if call := fields(block.get("functioncall")):
        return [call_part(call)]
    if result := fields(block.get("functionresponse")):
        response = result.get("response")
        # The API wants an object, so programs wrap a text in one, under any key.
        values = list(response.values()) if isinstance(response, Mapping) else []
        text = values[0] if len(values) == 1 and isinstance(values[0], str) else response
        content = [{"text": as_text("" if text is None else text)}, *items(result.get("parts"))]
        failed = bool(fields(response).get("error"))
        return [Part("result", content, result.get("id"), result.get("name"), failed=failed)]
    if media := fields(first(block, ("inlinedata", "filedata"))):
        return [Part(media_kind(media.get("mimetype")), media, name=media.get("mimetype"))]
    return [Part("tool_step", block, name=key) for key in _OWN_TOOLS if block.get(key)]


SHAPE = Gemini()
