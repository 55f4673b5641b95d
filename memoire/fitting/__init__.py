"""`fit`: a program's own list of messages goes in, and the list to send comes out."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from memoire.errors import wrong_type
from memoire.fitting.cache import ConversationCache, Finder
from memoire.fitting.given import Given
from memoire.fitting.output import written
from memoire.fitting.thinking import with_valid_thinking
from memoire.memory import checked_strategy, require_protocol
from memoire.messages import Message
from memoire.models.base import Model
from memoire.models.stopping import in_thread
from memoire.prompt.build import build_context
from memoire.reader import Reader
from memoire.shapes.reading import instructions_in
from memoire.shapes.schemas import Schemas, as_schemas
from memoire.shapes.writing import joined_at_gaps
from memoire.strategies.base import Strategy
from memoire.strategies.functions import Function
from memoire.text.tokens import PER_REPLY
from memoire.transcript import Transcript
from memoire.words import LANGUAGES, say

T = TypeVar("T")

_CACHE = ConversationCache()
_log = logging.getLogger("memoire")


def fit(
    messages: Iterable[T],
    strategy: Strategy | Function,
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
    chosen = checked_strategy(strategy)
    require_protocol("model", model := Reader() if model is None else model)
    return fitted(listed(messages), chosen, model, _CACHE, tools, instructions_in(system))


def fitted(
    messages: Sequence[T],
    strategy: Strategy,
    model: Model,
    cache: Finder,
    tools: Any = None,
    beside: str = "",
    log: logging.Logger = _log,
) -> list[T]:
    """`fit`, with a cache of the caller's own. `beside` is a system prompt outside the list."""
    schemas, given = as_schemas(tools), Given.of(messages)
    transcript, summarizer = cache.find(given.messages, model)
    if given.compacted and _may_cut(strategy, transcript, given, schemas, beside):
        given = given.from_compaction()  # the provider reads nothing before it
        transcript, summarizer = cache.find(given.messages, model)

    others = _always_sent(given, transcript, schemas, beside)
    opens_on_step = given.shape.opens_on_user and (transcript.has_results or given.compacted)
    if not given.prompt and (beside or opens_on_step):
        # If anything is cut, a message of ours may have to open the list.
        notes = (Message("user", say("earlier_left_out", each)) for each in LANGUAGES)
        if _may_cut(strategy, transcript, given, schemas, beside):
            others += max(map(transcript.tokenizer.message, notes))

    system = given.prompt.message.text if given.prompt else beside
    context = build_context(
        transcript,
        strategy,
        None,
        summarizer=summarizer,
        system=system,
        tools=schemas,
        beside=others,
    )
    for warning in context.warnings:
        log.warning("%s", warning)
    sent = with_valid_thinking(written(given, context), given, context, beside)
    return joined_at_gaps(sent, given.shape)


def _always_sent(given: Given, transcript: Transcript, tools: Schemas | None, beside: str) -> int:
    """The tokens of what no strategy sees, but for the system prompt's text and the schemas."""
    prompt, tokenizer = given.prompt, transcript.tokenizer
    tokens = sum(tokenizer.message(p.message) for p in given.pinned if p is not prompt)
    if prompt:
        tokens += prompt.message.extra_tokens + transcript.system_tokens(beside)
        if tools and not beside and prompt.indexes[0]:  # they join only one that opens the list
            tokens += tokenizer.framed("system", "")
    return tokens


def _may_cut(
    strategy: Strategy, transcript: Transcript, given: Given, tools: Schemas | None, beside: str
) -> bool:
    budget = getattr(strategy, "max_tokens", None)
    if not budget or getattr(strategy, "k", None) is not None:
        return bool(budget)
    system = given.prompt.message.text if given.prompt else beside
    whole = transcript.total() + transcript.system_tokens(system) + PER_REPLY
    whole += transcript.tokenizer.schemas(tools, bool(system))
    return bool(whole + _always_sent(given, transcript, tools, beside) > budget)


async def afit(
    messages: Iterable[T],
    strategy: Strategy | Function,
    *,
    model: Model | None = None,
    tools: Any = None,
    system: Any = None,
) -> list[T]:
    """`fit`, without blocking the event loop. Cancelling it stops a summary's call."""
    items = listed(messages)
    return await in_thread(lambda: fit(items, strategy, model=model, tools=tools, system=system))


def listed(messages: Iterable[T]) -> list[T]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise wrong_type("messages", messages, "list")
    return list(messages)
