"""Write a `Context` as the caller's own items, in an order that their API accepts."""

import heapq
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from memoire.fitting.given import Given
from memoire.messages import Message
from memoire.prompt.context import Context
from memoire.shapes import chat, writing
from memoire.shapes.base import Part
from memoire.shapes.items import read_item
from memoire.text import blocks

Entry = tuple[int, Any]
"""An item to send, after its index in the caller's list. One of our own has `OURS`."""
OURS = -2


def written(given: Given, context: Context) -> list[Entry]:
    shape, positions = given.shape, _positions(context, given)
    to_send = heapq.merge(
        ((piece, None) for piece in given.pinned),
        ((given.pieces[i], context.shortened.get(i)) for i in positions),
        key=lambda each: each[0].indexes[0],
    )
    items = writing.chosen(given.items, [*given.pinned, *given.pieces], list(to_send), shape)
    for position in positions:
        _without_refused_parts(items, given, context, position)
    if context.recalled and context.question:
        asked = given.pieces[len(context.past)].indexes[0]
        quotes = context.question_text().removesuffix(context.question.text)
        items[asked] = writing.with_text(items[asked], shape, before=quotes)

    if context.selection.rewritten:
        return _as_rewritten(items, given, context)

    summary = blocks.summary_block(context.summary)
    if summary and given.prompt and given.compacted is None:
        first = given.prompt.indexes[0]
        items[first], summary = writing.with_text(items[first], shape, after="\n\n" + summary), ""
    sent = [(index, item) for index, item in items.items() if item is not None]
    spoken = {
        index: given.pieces[i] for i in reversed(positions) for index in given.pieces[i].indexes
    }
    if summary:
        role = "user" if shape.opens_on_user or given.compacted is not None else "system"
        after = -1 if given.compacted is None else given.compacted
        later = (n for n, (i, _) in enumerate(sent) if i > after and i in spoken)
        place = next((n for n in later if spoken[sent[n][0]].message.role != "tool"), len(sent))
        sent.insert(place if role == "user" else 0, (OURS, given.new_message(role, summary)))
    if shape.opens_on_user and given.pieces:
        said = (n for n, (i, _) in enumerate(sent) if i in spoken or i in (OURS, given.compacted))
        index = sent[place := next(said, 0)][0] if sent else OURS
        if index > given.pieces[0].indexes[0] and given.items[index].role == "assistant":
            sent.insert(place, (OURS, given.note()))
    return (
        list(_system_after_user(sent, given)) if shape.system_after_user and given.pinned else sent
    )


def _as_rewritten(items: dict[int, Any], given: Given, context: Context) -> list[Entry]:
    """With a function's own messages, and its own system prompt."""
    shape, added = given.shape, list(context.added)
    as_openai = shape is chat.SHAPE or not any(item.shape for item in given.items)
    if context.system != context.given_system:
        if given.prompt:
            items.pop(given.prompt.indexes[0])
        own = context.system if given.prompt else context.system.replace(context.given_system, "")
        added[:0] = [(-1, Message("system", own))] if own else []

    def item(message: Message) -> Entry:
        if as_openai:
            return OURS, message.for_request()
        own_role = message.role == "assistant" or (
            message.role == "system" and not shape.opens_on_user
        )
        return OURS, given.new_message(message.role if own_role else "user", message.text)

    positions = {
        i: n for n, piece in reversed(list(enumerate(given.pieces))) for i in piece.indexes
    }
    sent: list[Entry] = []
    for index, each in items.items():
        while added and added[0][0] <= positions.get(index, -1):
            sent.append(item(added.pop(0)[1]))
        sent += [(index, each)] if each is not None else []
    sent += [item(message) for _, message in added]
    spoken = next((n for n, (i, _) in enumerate(sent) if i in positions or i == OURS), None)
    must_open = shape.opens_on_user and not as_openai
    if must_open and spoken is not None and read_item(sent[spoken][1]).role == "assistant":
        sent.insert(spoken, (OURS, given.note()))
    return sent


def _positions(context: Context, given: Given) -> list[int]:
    """What is sent, in order."""
    transcript, kept = context.transcript, context.past.in_request_order(context.kept)
    opens_itself = context.summary or context.selection.rewritten
    if given.shape.opens_on_user and kept[:1] != [0] and context.question and not opens_itself:
        # A reply can't open the list. A call stays, since its results matter, behind a note.
        kept = list(
            dropwhile(lambda i: transcript[i].role != "user" and not transcript[i].tool_calls, kept)
        )
    asked = [len(context.past)] if context.question else []
    return [*kept, *asked, *transcript.in_request_order(context.steps)]


def _without_refused_parts(
    items: dict[int, Any], given: Given, context: Context, position: int
) -> None:
    """Take out of a message its blank text blocks, and the calls whose result never came."""
    piece = given.pieces[position]
    if len(piece.parts) < 2:
        return
    answered = context.transcript.as_sent(position).tool_calls or ()
    calls = zip(
        (p for p in piece.parts if p.kind == "call"), piece.message.tool_calls or (), strict=True
    )
    lone = [(part.id, part.value) for part, call in calls if call not in answered]
    signed = {part.block for part in piece.parts if part.kind != "text"}

    def is_refused(part: Part) -> bool:
        if part.kind == "call" and (part.id, part.value) in lone:
            lone.remove((part.id, part.value))
            return True
        return is_blank(part)

    def is_blank(part: Part) -> bool:
        blank = part.kind == "text" and not part.value.strip()
        return blank and part.block not in (None, *signed) and len(piece.indexes) == 1

    if lone or any(map(is_blank, piece.parts)):
        for index in items.keys() & piece.indexes:
            items[index] = writing.without(items[index], given.shape, is_refused)


def _system_after_user(sent: list[Entry], given: Given) -> Iterator[Entry]:
    """A system message whose neighbours have left waits for the next place where it may stand."""
    waiting: list[Entry] = []
    last, last_role = -1, ""
    for index, item in sent:
        role = "user" if index == OURS else given.items[index].role
        if role == "system" and given.pieces and index > given.pieces[0].indexes[0]:
            waiting.append((index, item))
            continue
        as_given = waiting and [each for each, _ in waiting] == list(range(last + 1, index))
        if as_given or (last_role, role) == ("user", "assistant"):
            yield from waiting
            waiting = []
        yield index, item
        last, last_role = index, role
    yield from waiting
