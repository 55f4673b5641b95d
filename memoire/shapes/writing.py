"""Write changed items in their API's own shape. The caller's dicts and objects stay as they are."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memoire.messages import Message
from memoire.shapes.base import Item, Part, Shape, cache_marks
from memoire.shapes.fields import changed, fields
from memoire.shapes.items import content_of, read_item
from memoire.shapes.reading import Piece

Sent = Sequence[tuple[Piece, str | None]]
"""Pieces that are sent, each with the text to send in its place, if any."""


def chosen(
    items: Sequence[Item], pieces: Sequence[Piece], to_send: Sent, shape: Shape
) -> dict[int, Any]:
    """By index, the items that hold `to_send`: some of their `pieces`, with new texts for some."""
    held = Counter(index for piece in pieces for index in piece.indexes)
    written: dict[int, Any] = {}
    partly: dict[int, list[tuple[Piece, str | None]]] = {}
    for piece, text in to_send:
        indexes = piece.indexes
        # Of a reply's several items, the first with words takes the text, and the others leave.
        shared = indexes if text is not None and len(indexes) > 1 else ()
        spoken = [i for i in shared if any(part.kind == "text" for part in items[i].parts)]
        for index in indexes:
            if index not in spoken[1:]:
                written[index] = items[index].original
                own_text = None if shared and index not in spoken else text
                if own_text is not None or held[index] > 1:
                    partly.setdefault(index, []).append((piece, own_text))
    for index, sent in partly.items():
        if len(sent) < held[index] or any(text is not None for _, text in sent):
            written[index] = _cut(items[index], sent, items[index].shape or shape)
    return {index: item for index, item in written.items() if item is not None}


def _cut(item: Item, sent: Sent, shape: Shape) -> Any:
    """A copy of the item that holds only these pieces. `None` if nothing is left of it."""
    piece, text = sent[0]
    if isinstance(item.original, Message):
        return item.original.with_content(text or "")
    if any(part.kind == "result" and part.block is None for part in item.parts):
        return shape.with_result(item.original, text or "")
    if shape.is_step(fields(item.original)):  # a call stays whole
        return item.original
    content = content_of(fields(item.original))
    if not isinstance(content, list):
        return changed(item.original, **{shape.content_key: text})

    kinds = {part.block: part.kind for part in reversed(item.parts)}
    written = {
        number: content[number] for number in range(len(content)) if kinds.get(number) == "mark"
    }
    for piece, text in sent:
        parts = piece.parts if len(piece.indexes) == 1 else item.parts
        numbers = [part.block for part in parts if part.block is not None]
        if text is None:
            written |= {number: content[number] for number in numbers}
        elif piece.message.role == "tool":
            written[numbers[0]] = shape.with_result(content[numbers[0]], text)
        else:
            written |= _with_new_text(content, {n: kinds[n] for n in numbers}, piece, text, shape)
    if all(kinds.get(number) == "mark" for number in written) and not piece.message.tool_calls:
        return None
    return changed(item.original, **{shape.content_key: [written[n] for n in sorted(written)]})


def _with_new_text(
    content: list[Any], kinds: Mapping[int, str], piece: Piece, text: str, shape: Shape
) -> dict[Any, Any]:
    """By place: a reply keeps its reasoning and calls. In a question, the text replaces images."""
    reply = piece.message.role == "assistant"
    blocks: dict[Any, Any] = {n: content[n] for n in kinds if reply and kinds[n] != "text"}
    if text:  # an empty text block is refused
        old = next((n for n in kinds if kinds[n] == "text"), None)
        call = next((n for n in kinds if kinds[n] == "call"), len(content))
        like = content[old or 0] if content else None
        block = shape.text_block(text, like, old is not None)
        marks = cache_marks(content[n] for n in kinds if n not in blocks)
        blocks[call - 0.5 if old is None else old] = changed(block, **marks) if marks else block
    return blocks


def without(original: Any, shape: Shape, unwanted: Callable[[Part], bool]) -> Any:
    """The item itself, or a copy less its unwanted parts. `None` if nothing is left of it."""
    item = read_item(original)
    gone: list[Part] = []
    rest: list[Part] = []
    for part in item.parts:
        (gone if unwanted(part) else rest).append(part)
    if not gone:
        return original
    spoken = any(part.kind != "mark" for part in rest)
    return (item.shape or shape).without(original, gone) if spoken else None


def with_text(original: Any, shape: Shape, *, before: str = "", after: str = "") -> Any:
    """A copy with text around its content, whose blocks stay as they are."""
    if isinstance(original, Message):
        return original.with_content(before + original.text + after)
    content = content_of(fields(original)) or ""
    if isinstance(content, str):
        return changed(original, **{shape.content_key: before + content + after})
    blocks = _blocks(original, shape)
    results = [part.block or 0 for part in read_item(original).parts if part.kind == "result"]
    if before:  # results must come first
        blocks.insert(max(results, default=-1) + 1, shape.text_block(before, blocks[0], False))
    if after:
        blocks.append(shape.text_block(after, blocks[0], False))
    return changed(original, **{shape.content_key: blocks})


def joined_at_gaps(sent: Sequence[tuple[int, Any]], shape: Shape) -> list[Any]:
    """The items, given with their indexes. Neighbours that a cut made may be joined."""
    written: list[Any] = []
    for place, (index, original) in enumerate(sent):
        if place and sent[place - 1][0] != index - 1:
            before, after = read_item(written[-1]), read_item(original)
            if before.role == after.role and shape.must_join(before, after):
                pair = written.pop(), original
                blocks = [block for each in pair for block in _blocks(each, shape)]
                # A dict can hold an SDK's blocks, but not the other way round.
                holder = pair[0] if isinstance(pair[0], Mapping) else original
                original = changed(holder, **{shape.content_key: blocks})
        written.append(original)
    return written


def _blocks(original: Any, shape: Shape) -> list[Any]:
    """An item's content as a new list, even if it is one text or one block."""
    content = content_of(fields(original)) or []
    if isinstance(content, str):
        return [shape.text_block(content, None, False)]
    return list(content) if isinstance(content, list) else [content]
