"""`fit`: a program's own list of messages goes in, and the list to send comes out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from memoire.errors import BadArgumentError, wrong_type
from memoire.fitting import anthropic, chat, responses
from memoire.fitting.cache import ConversationCache
from memoire.fitting.request import fitted
from memoire.memory import Memory
from memoire.messages import dumped, kind_of
from memoire.models.awaiting import in_thread
from memoire.models.base import Model
from memoire.strategies.base import Strategy
from memoire.text.items import text_of

T = TypeVar("T")
_CACHE = ConversationCache()
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool")


def fit(
    messages: Iterable[T],
    strategy: Strategy,
    *,
    model: Model | None = None,
    tools: Sequence[Any] | None = None,
    system: str | Sequence[Any] | None = None,
) -> list[T]:
    """What `strategy` sends of Chat Completions messages, Responses items or Anthropic messages.

    A kept item is the object that came in, and the input is never changed. `model` writes the
    summaries and picks the tokenizer. `tools` and `system`, which are sent beside the list, count
    in the budget.
    """
    memory, items = Memory(strategy, model=model, tools=tools), _listed(messages)
    if isinstance(system, list | tuple):
        system = text_of(list(map(dumped, system)))
    memory.system = "" if system is None else system  # type: ignore[assignment]  # checked there
    plain = [_plain(item, number) for number, item in enumerate(items, start=1)]
    if responses.recognizes(plain):
        return fitted(items, responses.read(plain), responses.SHAPE, memory, _CACHE)
    if anthropic.recognizes(plain):
        return fitted(items, anthropic.read(plain), anthropic.SHAPE, memory, _CACHE)
    return fitted(items, chat.read(plain), chat.SHAPE, memory, _CACHE)


async def afit(
    messages: Iterable[T],
    strategy: Strategy,
    *,
    model: Model | None = None,
    tools: Sequence[Any] | None = None,
    system: str | Sequence[Any] | None = None,
) -> list[T]:
    """`fit`, without blocking the event loop. Cancelling it stops a summary's call."""
    items = _listed(messages)
    return await in_thread(lambda: fit(items, strategy, model=model, tools=tools, system=system))


def _listed(messages: Iterable[T]) -> list[T]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise wrong_type("messages", messages, "list")
    return list(messages)


def _plain(item: Any, number: int) -> Mapping[str, Any]:
    """The item as a dict, whose content is a text, a list of dicts or nothing."""
    data = dumped(item)
    if isinstance(data, Mapping):
        content = data.get("content")
        if "role" not in data:
            if kind_of(data) not in ("", *_LANGCHAIN_TYPES):
                return data
        elif isinstance(content, list | tuple):
            parts = list(map(dumped, content))
            if all(isinstance(part, Mapping) for part in parts):
                return {**data, "content": parts}
        elif isinstance(content, str) or (
            content is None and (data["role"] != "user" or "type" in data)
        ):
            return data
    raise BadArgumentError("not_fittable", number=number, got=type(item).__name__)
