"""Any strategy as a capability of a Pydantic AI agent. It changes each request, never the history.

Agent(model, capabilities=[memory_capability(Prune(max_tokens=4000))])
"""

from dataclasses import dataclass, field, replace
from typing import Any

from memoire.fitting import fitted
from memoire.fitting.cache import ConversationCache
from memoire.memory import checked_strategy, require_protocol
from memoire.models.base import Model
from memoire.models.stopping import in_thread
from memoire.reader import Reader
from memoire.strategies.base import Strategy
from memoire.strategies.functions import Function
from memoire.text import blocks
from memoire.words import say

try:
    from pydantic_ai import RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.models import ModelRequestContext
except ModuleNotFoundError as error:
    raise ImportError(say("pydantic_ai_missing", "en"), name="pydantic_ai") from error

__all__ = ["memory_capability"]


@dataclass
class _MemoryCapability(AbstractCapability[Any]):
    strategy: Strategy
    writer: Model
    cache: ConversationCache = field(default_factory=ConversationCache, repr=False)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        given, messages = request_context.model_request_parameters, request_context.messages
        system = blocks.joined(*(part.content for part in given.instruction_parts or ()))
        tools = [
            {"name": t.name, "description": t.description, "parameters": t.parameters_json_schema}
            for t in (*given.function_tools, *given.output_tools)
        ]
        sent = await in_thread(
            lambda: fitted(messages, self.strategy, self.writer, self.cache, tools, system)
        )
        return replace(request_context, messages=sent)


def memory_capability(
    strategy: Strategy | Function, *, model: Model | None = None
) -> AbstractCapability[Any]:
    """It follows the rules of `fit`. `model` writes the summaries and picks the tokenizer.

    The instructions and the tools' schemas count in the budget. One serves any number of runs.
    """
    chosen = checked_strategy(strategy)
    require_protocol("model", model := Reader() if model is None else model)
    return _MemoryCapability(chosen, model)
