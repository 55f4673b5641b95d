"""Put a list's pieces through a strategy, then write the `Context` back as the caller's items."""

import copy
import heapq
import logging
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from typing import Any

from memoire.fitting.cache import ConversationCache
from memoire.fitting.shape import Piece, Shape
from memoire.memory import Memory
from memoire.messages import Message
from memoire.models.base import priced_as
from memoire.prompt.context import Context
from memoire.text import blocks
from memoire.text.tokens import tokenizer_for
from memoire.words import LANGUAGES, say

_logger = logging.getLogger("memoire")


def fitted(
    items: Sequence[Any],
    read: Iterable[Piece],
    shape: Shape,
    settings: Memory,
    cache: ConversationCache,
) -> list[Any]:
    """The items to send. `settings.system` is a prompt that goes beside the list."""
    pinned, pieces = list[Piece](), list[Piece]()
    for piece in read:
        (pinned if piece.message.role == "system" else pieces).append(piece)
    prompt = next((piece for piece in pinned if piece.instructions), None)
    messages = [piece.message for piece in pieces]

    beside = [piece.message for piece in pinned if piece is not prompt]
    if settings.system:
        beside.append(Message("system", settings.system))
    if shape.opens_on_user and any(message.tool_calls for message in messages):
        longest = max((say("earlier_left_out", each) for each in LANGUAGES), key=len)
        beside.append(Message("user", longest))
    memory = copy.copy(settings)
    memory.system = _as_one_prompt(prompt.message if prompt else None, beside, settings)
    context = cache.view(memory, messages).context()
    for warning in context.warnings:
        _logger.warning("%s", warning)

    positions = _positions(context, shape)
    sent: dict[int, list[tuple[Piece, str | None]]] = {}
    for position in positions:
        for index in pieces[position].items:
            sent.setdefault(index, []).append((pieces[position], context.shortened.get(position)))
    written = {index: shape.write(items[index], parts) for index, parts in sent.items()}
    written |= {piece.items[0]: items[piece.items[0]] for piece in pinned}
    order = list(heapq.merge(sent, (piece.items[0] for piece in pinned)))

    if context.recalled and context.question:
        asked = pieces[len(context.past)].items[0]
        quotes = context.question_text().removesuffix(context.question.text)
        written[asked] = shape.with_text(written[asked], before=quotes)
    opening = []
    summary = blocks.summary_block(context.summary)
    if summary and prompt:
        written[prompt.items[0]] = shape.with_text(items[prompt.items[0]], after="\n\n" + summary)
    elif summary:
        opening = [shape.new("user" if shape.opens_on_user else "system", summary)]
    elif shape.opens_on_user and positions and positions[0] and messages[positions[0]].tool_calls:
        opening = [shape.new("user", say("earlier_left_out", blocks.language_of(messages[0].text)))]
    return opening + [written[index] for index in order if written[index] is not None]


def _as_one_prompt(prompt: Message | None, beside: Sequence[Message], settings: Memory) -> str:
    """A text as long as all that is always sent. It is only counted: " x" is one token."""
    tokenizer = tokenizer_for(priced_as(settings.model))
    tokens = sum(map(tokenizer.message, beside)) + (prompt.extra_tokens if prompt else 0)
    return blocks.joined(" x" * tokens, (prompt.text or " ") if prompt else "")


def _positions(context: Context, shape: Shape) -> list[int]:
    """What is sent, in order."""
    transcript, kept = context.transcript, context.past.in_request_order(context.kept)
    if shape.opens_on_user and kept[:1] != [0] and context.question and not context.summary:
        # A reply can't open the list. A call stays, since its results matter, behind a note.
        kept = list(
            dropwhile(lambda i: transcript[i].role != "user" and not transcript[i].tool_calls, kept)
        )
    asked = [len(context.past)] if context.question else []
    return [*kept, *asked, *transcript.in_request_order(context.steps)]
