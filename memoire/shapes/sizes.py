"""Estimate the tokens of what is not plain text: images, files, reasoning and unknown blocks."""

from collections.abc import Iterator
from typing import Any

from memoire.shapes.base import Kind, Part
from memoire.shapes.fields import fields, type_of

MEDIA_TOKENS = 1000
"""An image, which providers scale down; and the least for a sound or a file."""
_LOW_DETAIL_TOKENS = 85
_BYTES_PER_TOKEN = {"text": 4, "attachment": 32, "recording": 500}
"""A page of a PDF takes about 64 kB and 2,000 tokens; a second of MP3, 16 kB and 32 tokens."""
_NOT_COUNTED = ("type", "id", "callid", "status", "signature", "cachecontrol", "format")
_MEDIA_TYPES: dict[str, Kind] = {
    "image": "image",
    "screenshot": "image",
    "audio": "recording",
    "document": "attachment",
}
_TEXT_FORMATS = ("text/", "data:text/", "application/json", "txt", "md", "csv", "html")


def part_tokens(part: Part) -> int:
    if part.kind == "image":
        block = fields(part.value)
        detail = block.get("detail") or fields(block.get("imageurl")).get("detail")
        return _LOW_DETAIL_TOKENS if detail == "low" else MEDIA_TOKENS
    if part.kind in ("attachment", "recording"):
        return _file_tokens(part)
    return estimated_tokens(part.value)


def estimated_tokens(value: Any) -> int:
    """Of any JSON or SDK object: its texts by their length, and the media in it."""
    if isinstance(value, str | bytes | bytearray):
        size = len(value.encode(errors="replace") if isinstance(value, str) else value)
        return -(-size // _BYTES_PER_TOKEN["text"])
    if isinstance(value, list | tuple):
        return sum(map(estimated_tokens, value))
    block = fields(value)
    if kind := next((_MEDIA_TYPES[word] for word in _MEDIA_TYPES if word in type_of(block)), None):
        return part_tokens(Part(kind, value))
    return sum(estimated_tokens(inner) for key, inner in block.items() if key not in _NOT_COUNTED)


def _file_tokens(part: Part) -> int:
    """From the size of its data. One that is only named, by an id or an address, has none."""
    values = list(_values(part.value))
    texts = [value for _, value in values if isinstance(value, str)]
    if any(key in ("text", "content") or value == "text" for key, value in values):
        return estimated_tokens(texts)
    size = max((len(v) * 3 // 4 if isinstance(v, str) else len(v) for _, v in values), default=0)
    labels = (str(v[:30]) for key, v in values if key.endswith(("type", "format", "data", "url")))
    kind = "text" if any(label.startswith(_TEXT_FORMATS) for label in labels) else part.kind
    return max(MEDIA_TOKENS, size // _BYTES_PER_TOKEN[kind])


def _values(value: Any, key: str = "") -> Iterator[tuple[str, str | bytes | bytearray]]:
    if isinstance(value, str | bytes | bytearray):
        yield key, value
    elif isinstance(value, list | tuple):
        yield from (each for inner in value for each in _values(inner, key))
    else:
        yield from (each for name, inner in fields(value).items() for each in _values(inner, name))
