"""Anthropic's messages: a user's message may hold several tool results, each a piece of its own."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memoire.fitting.shape import Piece, Sent, Shape, changed, field_of, read_content, role_of
from memoire.messages import Message, dumped, kind_of

_OWN_BLOCKS = {"tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"}


def recognizes(items: Sequence[Mapping[str, Any]]) -> bool:
    """Plain text between a user and an assistant counts too: these rules suit all three APIs."""
    kinds = {kind_of(block) for item in items for block in _blocks(item)}
    if any(item.get("tool_calls") or item.get("function_call") for item in items):
        return False
    two_roles = all(item["role"] in ("user", "assistant") for item in items)
    return bool(kinds & _OWN_BLOCKS) or (two_roles and not kinds & {"image_url", "input_audio"})


def read(items: Sequence[Mapping[str, Any]]) -> Iterator[Piece]:
    for index, item in enumerate(items):
        role, blocks, rest, calls = role_of(item), _blocks(item), [], []
        for number, block in enumerate(blocks):
            if kind_of(block) == "tool_result":
                content = block.get("content")
                text, extra = read_content(
                    list(map(dumped, content)) if isinstance(content, list | tuple) else content
                )
                answers = block.get("tool_use_id")
                result = Message("tool", text, tool_call_id=answers, extra_tokens=extra)
                yield Piece(result, (index,), (number,))
                continue
            rest.append(number)
            if kind_of(block) == "tool_use":
                calls.append(block)
        if rest or not blocks:
            said = [blocks[number] for number in rest if kind_of(blocks[number]) != "tool_use"]
            text, extra = read_content(said if blocks else item.get("content"))
            message = Message(role, text, tool_calls=calls, extra_tokens=extra)
            yield Piece(message, (index,), tuple(rest), instructions=role == "system")


def write(item: Any, sent: Sent) -> Any:
    content = field_of(item, "content")
    whole = all(text is None for _, text in sent)
    if not isinstance(content, list | tuple):
        return item if whole else changed(item, content=sent[0][1])
    if whole and sum(len(piece.blocks) for piece, _ in sent) == len(content):
        return item
    written: list[Any] = []
    for piece, text in sent:  # the results come first, as they were read
        blocks = [content[number] for number in piece.blocks]
        if text is None:
            written += blocks
        elif piece.message.role == "tool":
            written.append(changed(blocks[0], content=text))
        else:
            written += _shortened(blocks if piece.message.role == "assistant" else [], text)
    return changed(item, content=written) if written else None


def _shortened(blocks: list[Any], text: str) -> list[Any]:
    """A reply keeps its thinking first and its calls last. An empty text block is refused."""
    calls = [block for block in blocks if field_of(block, "type") == "tool_use"]
    others = [block for block in blocks if field_of(block, "type") not in ("tool_use", "text")]
    return [*others, *([{"type": "text", "text": text}] if text else []), *calls]


def _blocks(item: Mapping[str, Any]) -> list[Any]:
    content = item.get("content")
    return content if isinstance(content, list) else []


SHAPE = Shape(write=write, opens_on_user=True)
