"""Read one item of any API as its role and its parts, by asking each shape in turn."""

import pkgutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

from memoire import shapes
from memoire.messages import Message
from memoire.shapes.base import Item, Kind, Part, Shape, as_text
from memoire.shapes.fields import Fields, fields, first, string, type_of

_SHARED = ("items", "reading", "writing")
_MODULES = [
    import_module(f"{shapes.__name__}.{module.name}")
    for module in pkgutil.iter_modules(shapes.__path__)
    if module.name not in _SHARED
]
SHAPES: list[Shape] = sorted(
    (module.SHAPE for module in _MODULES if hasattr(module, "SHAPE")), key=lambda s: s.order
)

_ROLES = {"developer": "system", "function": "tool"}
_TEXT_TYPES = ("text", "inputtext", "outputtext", "refusal")
# The APIs name their other blocks alike, so a word in a block's type tells what it is.
_KIND_BY_WORD: dict[str, Kind] = {
    "image": "image",
    "screenshot": "image",
    "thinking": "reasoning",
    "reasoning": "reasoning",
    "thought": "reasoning",
    "audio": "recording",
    "video": "recording",
    "tool": "tool_step",
    "call": "tool_step",
    "file": "attachment",
    "document": "attachment",
    "cachepoint": "mark",
    "tokenbudget": "mark",
}


def read_item(original: Any) -> Item:
    if isinstance(original, Message):
        return Item(original, None, original.role, ())
    if _is_plain(original):  # most items are, and a whole list is read again at every call
        return Item(original, None, original["role"], [Part("text", original["content"])])
    item = fields(original)
    content = content_of(item)
    blocks = [fields(block) for block in content] if isinstance(content, list) else []
    shape = next((each for each in SHAPES if each.recognizes(item, blocks)), None)
    role = shape.role(item) if shape else item.get("role")
    role = _ROLES.get(string(role), role)
    beside = shape.read_fields(item) if shape else []
    if shape and shape.is_step(item):
        return Item(original, shape, role, beside)
    parts = read_blocks(content)
    if any(part.kind == "call" for part in beside):  # LangChain repeats its calls as blocks
        parts = [p._replace(kind="mark") if p.kind == "call" else p for p in parts]
    name = first(item, ("name", "toolname"), str)
    if role == "tool" and not any(part.kind == "result" for part in parts):
        call_id = first(item, ("toolcallid", "callid", "tooluseid"))
        failed = item.get("iserror") is True or item.get("status") == "error"
        parts = [Part("result", content, call_id, name, failed=failed)]
    return Item(original, shape, role, parts + beside, name)


def _is_plain(item: Any) -> bool:
    return (
        type(item) is dict
        and len(item) == 2
        and isinstance(item.get("content"), str)
        and item.get("role") in ("user", "assistant", "system")
    )


def content_of(item: Fields) -> Any:
    """A text, a list of blocks, or `None`."""
    content = item.get("parts") or item.get("content")
    return list(content) if isinstance(content, tuple) else content


def read_blocks(content: Any) -> list[Part]:
    """The parts of a text or of a list of blocks, whichever APIs the blocks come from."""
    if content is None:
        return []
    if not isinstance(content, list | tuple):
        return _read_block(content)
    return [
        Part(*part[:4], number, part.failed)
        for number, block in enumerate(content)
        for part in _read_block(block)
    ]


def _read_block(given: Any) -> list[Part]:
    if isinstance(given, str):
        return [Part("text", given)]
    block = fields(given)
    kind, text = type_of(block), first(block, ("text", "refusal"), str)
    if text is not None and kind in _TEXT_TYPES:
        return [Part("text", text)]
    if parts := _own_parts(block):
        return read_blocks(parts[0].value) if parts[0].kind == "blocks" else parts
    if text is not None and not kind:
        return [Part("text", text)]
    known: Kind = next((_KIND_BY_WORD[word] for word in _KIND_BY_WORD if word in kind), "unknown")
    return [Part(known, given, name=string(block.get("type")) or None)]


def _own_parts(block: Fields) -> list[Part]:
    return next(filter(None, (shape.read_block(block) for shape in SHAPES)), [])


def all_parts(parts: Iterable[Part]) -> Iterator[Part]:
    """Each part and, after a result, the parts of its content."""
    for part in parts:
        yield part
        if part.kind == "result" and part.value is not None:
            yield from _result_parts(part.value)


def _result_parts(content: Any) -> list[Part]:
    """A list may be blocks, or the data that a tool returned."""
    if isinstance(content, list | tuple) and (not content or any(map(_is_block, content))):
        return read_blocks(content)
    return [Part("text", as_text(content))]


def _is_block(given: Any) -> bool:
    block = fields(given)
    named = any(word in type_of(block) for word in ("text", "image", "screenshot"))
    return named or any(part.kind not in ("call", "result") for part in _own_parts(block))
