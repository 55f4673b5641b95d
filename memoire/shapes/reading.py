"""Read a list of any API's items as our `Message`s, with their text joined and their calls tied."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from memoire.errors import BadArgumentError, wrong_type
from memoire.messages import Message, call_parts, dumped, printable
from memoire.shapes import anthropic, chat
from memoire.shapes.base import Item, Part, Shape, cache_marks
from memoire.shapes.fields import fields, items
from memoire.shapes.items import all_parts, content_of, read_blocks, read_item
from memoire.shapes.sizes import part_tokens

_FIXED = ("fixed", "compaction")
"""In an item, these parts make a message of their own, which is always sent."""
_INTERRUPTIONS = 8
"""So many messages may come between a call and a result that doesn't name it."""


class Piece(NamedTuple):
    """One message as a strategy sees it, and where it is in the caller's list."""

    message: Message
    indexes: Sequence[int]
    """Of its items. A Responses reply has several; an Anthropic item may hold several pieces."""
    parts: Sequence[Part]


def read_list(
    given: Iterable[Any], after: Sequence[Message] = ()
) -> tuple[list[Item], list[Piece]]:
    """A program's items, and the messages in them. `after` are the messages that they follow."""
    read = [checked_item(each, number) for number, each in enumerate(given, start=1)]
    return read, pieces_in(grouped(read), after)


def grouped(read: Sequence[Item]) -> list[Sequence[Item]]:
    """The items, in groups that each make one message."""
    shape = min(_shapes_in(read), key=lambda shape: shape.order, default=chat.SHAPE)
    return list(shape.group(read))


def pieces_in(
    groups: Iterable[Sequence[Item]], after: Sequence[Message], start: int = 0
) -> list[Piece]:
    """`start` is the index of the first item."""
    pieces: list[Piece] = []
    calls = OpenCalls(after)
    for group in groups:
        indexes, head = range(start, start + len(group)), group[0]
        start += len(group)
        if isinstance(head.original, Message):
            calls.note(head.original)
            pieces.append(Piece(head.original, indexes, ()))
            continue
        parts = head.parts if len(group) == 1 else [p for item in group for p in item.parts]
        if head.role in ("user", "assistant") and len(parts) == 1 and parts[0].kind == "text":
            calls.note(message := Message(head.role, parts[0].value, head.name))  # the usual case
            pieces.append(Piece(message, indexes, parts))
            continue
        if fixed := [part for part in parts if part.kind in _FIXED]:
            text = joined(part.value for part in fixed if isinstance(part.value, str))
            size = sum(part_tokens(part) for part in fixed if not isinstance(part.value, str))
            pieces.append(Piece(Message("system", text, extra_tokens=size), indexes, fixed))
            if not (parts := [part for part in parts if part.kind not in _FIXED]):
                continue
        for role, held in split(head.role or "system", parts):
            name = head.name if role == head.role else None
            developer = role == "system" and fields(head.original).get("role") == "developer"
            position = len(after) + len(pieces)
            message = as_message(role, held, calls, position, name=name, developer=developer)
            pieces.append(Piece(message, indexes, held))
    return pieces


def shape_of(read: Sequence[Item]) -> Shape:
    """The API that a list is for. A mix, or a shape that we can't write, is refused."""
    found = _shapes_in(read)
    if chat.SHAPE in found and anthropic.SHAPE in found:
        found.remove(anthropic.SHAPE)
    if len(found) > 1:
        raise BadArgumentError("mixed_shapes", first=found[0].name, second=found[1].name)
    if found and not found[0].writable:
        raise BadArgumentError("shape_not_written", shape=found[0].name)
    if found:
        return found[0]
    # Plain text gets Anthropic's rules, which suit OpenAI too, unless it already breaks them.
    roles = ["assistant", *(item.role for item in read)]
    return chat.SHAPE if ("assistant", "system") in pairwise(roles) else anthropic.SHAPE


def _shapes_in(read: Sequence[Item]) -> list[Shape]:
    return list(dict.fromkeys(item.shape for item in read if item.shape))


def checked_item(original: Any, number: int) -> Item:
    """Refuse what is no message, and blocks with neither a type nor a key that an API has."""
    item = read_item(original)
    if item.shape or isinstance(item.original, Message):
        return item
    strange = any(part.kind == "unknown" and not part.name for part in item.parts)
    if strange or item.role is None:
        raise BadArgumentError("not_fittable", number=number, got=type(item.original).__name__)
    if item.role == "user" and not item.parts and content_of(fields(item.original)) is None:
        raise wrong_type("content", None, "str")
    return item


def instructions_in(system: Any) -> str:
    """The text of a system prompt that is sent beside a list: a text, blocks or a message."""
    if system is None or isinstance(system, str):
        return system or ""
    if not (isinstance(system, list | tuple) or fields(system)):
        raise wrong_type("system", system, "str or list")
    parts = read_blocks(content_of(fields(system)) or system)
    return joined(part.value for part in parts if part.kind == "text")


def storable(given: Iterable[Any], after: Sequence[Message]) -> list[Message]:
    """The messages, for a `Memory`. What it could not send again is refused."""
    read, pieces = read_list(given, after)
    if lost := next(filter(None, map(_not_storable_in, read)), None):
        raise BadArgumentError("not_storable", kind=printable(repr(lost))[:40])
    messages = [text_only(piece.message) for piece in pieces]
    answered = {
        piece.message.tool_call_id
        for piece in pieces
        if piece.message.role == "tool" and read[piece.indexes[0]].shape not in (None, chat.SHAPE)
    }
    if answered and answered - {c["id"] for m in (*after, *messages) for c in m.tool_calls or ()}:
        raise BadArgumentError("result_not_storable")
    return messages


def _not_storable_in(item: Item) -> str | None:
    """The name of the first thing in it that a `Message` has no place for."""
    blocks = [item.original, *items(content_of(fields(item.original)))]
    for part in all_parts(item.parts):
        blocks += items(part.value) if part.kind == "result" else []
        # Reasoning in a plain field of a chat message is only ever wanted back beside a call.
        unsigned = part.kind == "reasoning" and not anthropic.is_signed_thinking(part)
        if unsigned and part.name in (None, "reasoning_content", "reasoning_details"):
            continue
        if part.kind not in ("text", "call", "result", "mark") or "cache" in _mark_name(part):
            return part.name or part.kind
    return next(iter(cache_marks(blocks)), None)


def _mark_name(part: Part) -> str:
    return (part.name or "").lower() if part.kind == "mark" else ""


def text_only(message: Message) -> Message:
    """Without the tokens of what is not stored with it."""
    return replace(message, extra_tokens=0) if message.extra_tokens else message


def split(role: Any, parts: Sequence[Part]) -> Iterator[tuple[Any, Sequence[Part]]]:
    """The role and the parts of each message in an item: a result is a message of its own."""
    if not any(part.kind == "result" for part in parts):
        yield role, parts
        return
    for step in _steps(parts) if role == "assistant" else [parts]:
        results = [[part] for part in step if part.kind == "result"]
        rest = [part for part in step if part.kind not in ("result", "mark")]
        if role == "assistant" and rest:
            yield role, rest
        # An image beside the results is theirs: alone, it would pass for a question.
        spoken = role != "assistant" and any(p.kind in ("text", "call") for p in rest)
        if role != "assistant" and not spoken:
            results[-1] += rest
        yield from (("tool", held) for held in results)
        if spoken:
            yield "user" if role == "tool" else role, rest


def _steps(parts: Sequence[Part]) -> list[list[Part]]:
    """A reply that holds its own results is several replies, one for each call to the model."""
    steps: list[list[Part]] = [[]]
    for part in parts:
        opens = part.kind == "text" or (part.kind, part.name) == ("mark", "step")
        if opens and any(each.kind == "result" for each in steps[-1]):
            steps.append([])
        steps[-1].append(part)
    return steps


class OpenCalls:
    """The latest calls that have no result yet, for the APIs that don't tie the two by an id."""

    def __init__(self, earlier: Sequence[Message] = ()) -> None:
        self._names: dict[str, str] = {}
        self._in_calls = False
        start = max(0, len(earlier) - _INTERRUPTIONS)
        while start and (earlier[start - 1].role == "tool" or earlier[start - 1].tool_calls):
            start -= 1
            if earlier[start].tool_calls and not earlier[start - 1].tool_calls:
                break
        for message in earlier[start:]:
            self.note(message)

    def note(self, message: Message) -> None:
        if message.tool_calls:
            self._names = self._names if self._in_calls else {}
            self._names |= {call["id"]: call_parts(call)[0] for call in message.tool_calls}
        self._names.pop(message.tool_call_id or "", None)
        self._in_calls = bool(message.tool_calls)

    def id_of(self, result: Part) -> str | None:
        """Without an id, a result answers the first open call of its name."""
        if result.id is not None:
            return str(result.id)
        named = (key for key, name in self._names.items() if name == result.name)
        return next(named, next(iter(self._names), None))


def as_message(
    role: Any, parts: Sequence[Part], open_calls: OpenCalls, position: int, **labels: Any
) -> Message:
    """The message at this position. A call with no id gets one, for its result to name."""
    calls: list[dict[str, Any]] = []
    texts, extra = [], 0
    for part in all_parts(parts):
        if part.kind == "text":
            texts.append(part.value)
        elif part.kind == "call":
            calls.append(part.value | {"id": str(part.id or f"call_{position}_{len(calls)}")})
        elif part.kind == "result":
            labels["tool_call_id"] = open_calls.id_of(part)
            labels["failed"] = part.failed
        elif part.name == "reasoning_content" and part.block is None:
            labels["reasoning_content"] = part.value
        elif part.name == "reasoning_details":
            labels["reasoning_details"] = list(map(dumped, part.value))
        elif part.kind != "mark":
            extra += part_tokens(part)
    text = joined(texts, reply=role == "assistant")
    content = None if calls and not texts else text
    message = Message(role, content, tool_calls=calls, extra_tokens=extra, **labels)
    open_calls.note(message)
    return message


def joined(texts: Iterable[str], reply: bool = False) -> str:
    """Text parts as one text, with a line break wherever two words would run together.

    A model's reply may be cut anywhere, as when it is streamed or cites a source. So in a reply,
    only a part that opens on a capital starts a line.
    """
    pieces: list[str] = []
    for text in filter(None, texts):
        apart = pieces and not (pieces[-1][-1].isspace() or text[0].isspace())
        if apart and (text[0].isupper() or not reply):
            pieces.append("\n")
        pieces.append(text)
    return "".join(pieces)
