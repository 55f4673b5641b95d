"""What the three APIs share: how an item is tied to a `Message`, weighed and copied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memoire.messages import TEXT_PARTS, Message, kind_of
from memoire.text.items import text_of

MEDIA_TOKENS = 1000
"""An estimate for any image, sound or file. The true cost depends on its size and on the model."""
_LOW_DETAIL_TOKENS = 85
_BYTES_PER_TOKEN = 4
_MEDIA = ("image", "screenshot", "audio", "video", "document", "input_file")
_NOT_READ = ("type", "id", "call_id", "status", "signature", "cache_control")


@dataclass(frozen=True)
class Piece:
    """One message as a strategy sees it, and where it is in the caller's list."""

    message: Message
    """With the role "system", it is always sent and no strategy sees it."""
    items: tuple[int, ...]
    blocks: tuple[int, ...] = ()
    """Which blocks of the item's content, if the item holds several pieces."""
    instructions: bool = False
    """Whether it is a system prompt, which a summary can join."""


Sent = Sequence[tuple[Piece, str | None]]
"""The pieces of one item that are sent, each with the text to send in its place, if any."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    write: Callable[[Any, Sent], Any]
    """The item itself, a copy, or `None` to leave it out."""
    text_type: str = "text"
    new: Callable[[str, str], Any] = lambda role, text: {"role": role, "content": text}
    opens_on_user: bool = False
    """Whether the list must start with a user's message, and so can't gain a system message."""

    def with_text(self, item: Any, before: str = "", after: str = "") -> Any:
        """A copy with text around its content, whose blocks stay as they are."""
        content = field_of(item, "content") or ""
        if isinstance(content, str):
            return changed(item, content=before + content + after)
        first, last = ([{"type": self.text_type, "text": t}] if t else [] for t in (before, after))
        results = [block for block in content if field_of(block, "type") == "tool_result"]
        rest = [block for block in content if field_of(block, "type") != "tool_result"]
        return changed(item, content=[*results, *first, *rest, *last])  # results must come first


def field_of(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def changed(item: Any, **fields: Any) -> Any:
    """A copy of a dict, or of an SDK's object."""
    return {**item, **fields} if isinstance(item, Mapping) else item.model_copy(update=fields)


def role_of(item: Mapping[str, Any]) -> Any:
    return "system" if item["role"] == "developer" else item["role"]


def read_content(content: Any) -> tuple[str, int]:
    """Its text, and an estimate of the tokens of all the rest."""
    if not isinstance(content, list | tuple):
        return (content, 0) if isinstance(content, str) else ("", weight(content))
    texts, extra = [], 0
    for part in content:
        if kind_of(part) in TEXT_PARTS or kind_of(field_of(part, "source")) == "text":
            texts.append(text_of(part))
        else:
            extra += weight(part)
    return "".join(texts), extra


def weight(value: Any) -> int:
    """An estimate of the tokens in what isn't plain text: media, reasoning, unknown blocks."""
    if isinstance(value, str):
        return -(-len(value.encode(errors="replace")) // _BYTES_PER_TOKEN)
    if isinstance(value, list | tuple):
        return sum(map(weight, value))
    if not isinstance(value, Mapping):
        return 0
    kind = kind_of(value)
    if kind == "file" or any(word in kind for word in _MEDIA):
        detail = value.get("detail") or field_of(value.get("image_url"), "detail")
        return _LOW_DETAIL_TOKENS if detail == "low" else MEDIA_TOKENS
    return sum(weight(part) for key, part in value.items() if key not in _NOT_READ)
