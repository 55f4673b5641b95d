"""Any strategy as a middleware for `create_agent`: it changes each request, never the state."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from memoire.fitting import chat
from memoire.fitting.cache import ConversationCache
from memoire.fitting.request import fitted
from memoire.fitting.shape import Piece, Shape, weight
from memoire.langchain.conversion import from_langchain
from memoire.langchain.model import ChatModel
from memoire.memory import Memory
from memoire.messages import TEXT_PARTS, kind_of
from memoire.models.awaiting import in_thread
from memoire.models.base import Model
from memoire.strategies.base import Strategy
from memoire.words import say

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest

_SHAPE = Shape(write=chat.write, new=lambda role, text: SystemMessage(text))
# The text, and copies of what `tool_calls` holds.
_COUNTED = (*TEXT_PARTS, "tool_use", "tool_call", "function_call")


def memory_middleware(
    strategy: Strategy, *, model: Model | Runnable[Any, Any] | None = None
) -> "AgentMiddleware[Any, Any]":
    """`model` writes the summaries and picks the tokenizer: one of ours, or a LangChain model.

    The system message and the tools' schemas count in the budget. One serves any number of threads.
    """
    try:
        from langchain.agents.middleware import AgentMiddleware  # the rest needs only the core
    except ModuleNotFoundError as error:
        raise ImportError(say("langchain_agents_missing", "en"), name="langchain") from error
    settings = Memory(strategy, model=ChatModel(model) if isinstance(model, Runnable) else model)
    cache = ConversationCache()

    def fit(request: "ModelRequest[Any]") -> "ModelRequest[Any]":
        tools = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]
        memory = Memory(strategy, model=settings.model, tools=tools)
        system = [request.system_message] if request.system_message else []
        given = [*system, *request.messages]
        sent = fitted(given, _read(given), _SHAPE, memory, cache)
        if system:
            return request.override(system_message=sent[0], messages=sent[1:])
        return request.override(messages=sent)

    class MemoryMiddleware(AgentMiddleware[Any, Any]):
        def wrap_model_call(self, request: "ModelRequest[Any]", handler: Callable[..., Any]) -> Any:
            return handler(fit(request))

        async def awrap_model_call(
            self, request: "ModelRequest[Any]", handler: Callable[..., Awaitable[Any]]
        ) -> Any:
            return await handler(await in_thread(lambda: fit(request)))

    return MemoryMiddleware()


def _read(given: Sequence[BaseMessage]) -> Iterator[Piece]:
    for index, theirs in enumerate(given):
        blocks = [] if isinstance(theirs.content, str) else theirs.content
        rest = [
            block for block in blocks if isinstance(block, dict) and kind_of(block) not in _COUNTED
        ]
        extra = weight([rest, theirs.additional_kwargs.get("reasoning_content")])
        message = from_langchain(theirs)
        message = replace(message, extra_tokens=extra) if extra else message
        yield Piece(message, (index,), instructions=message.role == "system")
