"""`fit`: a program's own list of messages goes in, and the list to send comes out."""

import heapq
import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile
from typing import Any, TypeVar

from memoire.errors import wrong_type
from memoire.fitting.cache import ConversationCache
from memoire.memory import require_protocol
from memoire.messages import Message
from memoire.models.base import Model
from memoire.models.stopping import in_thread
from memoire.prompt.build import build_context
from memoire.prompt.context import Context
from memoire.reader import Reader
from memoire.shapes import writing
from memoire.shapes.base import Item, Shape
from memoire.shapes.reading import Piece, instructions_in, read_list, shape_of
from memoire.shapes.schemas import as_schemas
from memoire.strategies.base import Strategy
from memoire.text import blocks
from memoire.text.tokens import PER_REPLY
from memoire.words import LANGUAGES, say

T = TypeVar("T")

_CACHE = ConversationCache()
_log = logging.getLogger("memoire")


def fit(
    messages: Iterable[T],
    strategy: Strategy,
    *,
    model: Model | None = None,
    tools: Any = None,
    system: Any = None,
) -> list[T]:
    """What `strategy` sends of a list of messages, in the shape of the API that they are for.

    A kept item is the object that came in, and the input is never changed. `model` writes the
    summaries and picks the tokenizer. `tools` and `system`, which are sent beside the list, count
    in the budget.
    """
    require_protocol("strategy", strategy)
    require_protocol("model", model := Reader() if model is None else model)
    return fitted(_listed(messages), strategy, model, _CACHE, tools, instructions_in(system))


def fitted(
    messages: Sequence[T],
    strategy: Strategy,
    model: Model,
    cache: ConversationCache,
    tools: Any = None,
    beside: str = "",
) -> list[T]:
    """`fit`, with a cache of the caller's own. `beside` is a system prompt outside the list."""
    schemas = as_schemas(tools)
    items, pieces = read_list(messages)
    shape = shape_of(items)
    # System messages and unknown items are always sent, and no strategy sees them.
    pinned = [piece for piece in pieces if piece.message.role == "system"]
    pieces = [piece for piece in pieces if piece.message.role != "system"]
    prompt = next(
        (p for p in pinned if items[p.indexes[0]].role == "system" and p.message.text), None
    )

    transcript, summarizer = cache.find([piece.message for piece in pieces], model)
    count = transcript.tokenizer.message
    text = prompt.message.text if prompt else beside
    others = sum(count(piece.message) for piece in pinned if piece is not prompt)
    if prompt:
        others += prompt.message.extra_tokens + transcript.system_tokens(beside)
        if schemas and not beside and prompt.indexes[0]:  # they join only one that opens the list
            others += transcript.tokenizer.framed("system", "")
    elif beside or (shape.opens_on_user and transcript.has_results):
        # If anything is cut, a message of ours may have to open the list.
        whole = transcript.total() + transcript.system_tokens(text) + others + PER_REPLY
        whole += transcript.tokenizer.schemas(schemas, bool(text))
        budget = getattr(strategy, "max_tokens", None)
        if budget and (whole > budget or getattr(strategy, "k", None) is not None):
            others += max(
                count(Message("user", say("earlier_left_out", each))) for each in LANGUAGES
            )

    context = build_context(
        transcript, strategy, None, summarizer=summarizer, system=text, tools=schemas, beside=others
    )
    for warning in context.warnings:
        _log.warning("%s", warning)
    return _written(context, shape, items, pieces, pinned, prompt)


async def afit(
    messages: Iterable[T],
    strategy: Strategy,
    *,
    model: Model | None = None,
    tools: Any = None,
    system: Any = None,
) -> list[T]:
    """`fit`, without blocking the event loop. Cancelling it stops a summary's call."""
    items = _listed(messages)
    return await in_thread(lambda: fit(items, strategy, model=model, tools=tools, system=system))


def _listed(messages: Iterable[T]) -> list[T]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise wrong_type("messages", messages, "list")
    return list(messages)


def _written(
    context: Context,
    shape: Shape,
    items: Sequence[Item],
    pieces: Sequence[Piece],
    pinned: Sequence[Piece],
    prompt: Piece | None,
) -> list[Any]:
    """The context, as the caller's own items."""
    positions = _positions(context, shape)
    written = writing.chosen(items, pieces, positions, context.shortened, shape)
    order = list(heapq.merge(written, (piece.indexes[0] for piece in pinned)))
    written |= {piece.indexes[0]: items[piece.indexes[0]].original for piece in pinned}
    if context.recalled and context.question:
        asked = pieces[len(context.past)].indexes[0]
        quotes = context.question_text().removesuffix(context.question.text)
        written[asked] = writing.with_text(written[asked], shape, before=quotes)

    summary, opening = blocks.summary_block(context.summary), ""
    opens_on_call = positions and positions[0] and pieces[positions[0]].message.tool_calls
    if summary and prompt:
        first = prompt.indexes[0]
        written[first] = writing.with_text(written[first], shape, after="\n\n" + summary)
    elif summary:
        opening = summary
    elif shape.opens_on_user and opens_on_call:
        opening = say("earlier_left_out", blocks.language_of(pieces[0].message.text))
    sent = [(index, written[index]) for index in order]
    if opening:
        like = next((item.original for item in items if item.role == "user"), None)
        role = "user" if shape.opens_on_user else "system"
        sent.insert(0, (-2, shape.new_message(role, opening, like)))
    return writing.joined_at_gaps(sent, shape)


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
