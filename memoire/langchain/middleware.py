"""Any strategy as a middleware for `create_agent`: it changes each request, never the state."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from memoire.fitting import fitted
from memoire.fitting.cache import ConversationCache
from memoire.langchain.model import as_model
from memoire.memory import checked_strategy
from memoire.models.base import Model
from memoire.models.stopping import in_thread
from memoire.strategies.base import Strategy
from memoire.strategies.functions import Function
from memoire.words import say

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest


def memory_middleware(
    strategy: Strategy | Function, *, model: Model | Runnable[Any, Any] | None = None
) -> "AgentMiddleware[Any, Any]":
    """`model` writes the summaries and picks the tokenizer: one of ours, or a LangChain model.

    The system message and the tools' schemas count in the budget. One serves any number of threads.
    """
    try:
        from langchain.agents.middleware import AgentMiddleware  # the rest needs only the core
        from langchain.agents.structured_output import ToolStrategy
    except ModuleNotFoundError as error:
        raise ImportError(say("langchain_agents_missing", "en"), name="langchain") from error
    chosen = checked_strategy(strategy)
    writer, cache = as_model(model), ConversationCache()

    def changed(request: "ModelRequest[Any]") -> "ModelRequest[Any]":
        tools = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]
        if request.response_format:  # it goes as a tool, or as a schema of the same size
            specs = ToolStrategy(request.response_format.schema).schema_specs
            tools += [{"name": spec.name, "parameters": spec.json_schema} for spec in specs]
        system = [request.system_message] if request.system_message else []
        sent: list[Any] = fitted([*system, *request.messages], chosen, writer, cache, tools)
        if system:
            return request.override(system_message=sent[0], messages=sent[1:])
        return request.override(messages=sent)

    class MemoryMiddleware(AgentMiddleware[Any, Any]):
        def wrap_model_call(self, request: "ModelRequest[Any]", handler: Callable[..., Any]) -> Any:
            return handler(changed(request))

        async def awrap_model_call(
            self, request: "ModelRequest[Any]", handler: Callable[..., Awaitable[Any]]
        ) -> Any:
            return await handler(await in_thread(lambda: changed(request)))

    return MemoryMiddleware()
