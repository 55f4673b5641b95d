"""A LangChain chat model as one of ours, so that it can write summaries."""

from collections.abc import Iterator
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig

from memoire.errors import BadArgumentError
from memoire.langchain.conversion import from_langchain
from memoire.memory import require_protocol
from memoire.models.base import Model, Request, Usage, overflow
from memoire.models.openai.completion import is_cut
from memoire.reader import Reader
from memoire.text.tokens import DEFAULT_MODEL


class ChatModel:
    def __init__(self, runnable: Runnable[Any, Any]) -> None:
        self._runnable = runnable
        inner: Any = runnable
        while not isinstance(inner, BaseLanguageModel):
            # What `bind`, `with_retry`, `with_fallbacks` and `configurable_fields` wrap it in.
            wrapped = (vars(inner).get(field) for field in ("bound", "runnable", "default"))
            if (inner := next(filter(None, wrapped), None)) is None:
                got = type(runnable).__name__
                raise BadArgumentError("langchain_bad_model", got=got, example=DEFAULT_MODEL)
        names = (getattr(inner, field, None) for field in ("model_name", "model", "model_id"))
        self.name: str = next((n for n in names if n and isinstance(n, str)), type(inner).__name__)
        self._takes_limit = "max_tokens" in type(inner).model_fields

    def stream(self, request: Request) -> Iterator[str | Usage]:
        # LangGraph keeps calls tagged "nostream" out of what it streams to the user.
        config: RunnableConfig = {"run_name": "memoire_summary", "tags": ["nostream"]}
        limit = {"max_tokens": request.max_tokens} if self._takes_limit else {}
        try:
            reply = self._runnable.invoke(request.messages, config, **limit)
        except ContextOverflowError as error:
            raise overflow() from error
        reply = AIMessage(reply) if isinstance(reply, str) else reply
        yield from_langchain(reply).content or ""
        usage, said = getattr(reply, "usage_metadata", None) or {}, reply.response_metadata
        reason = said.get("finish_reason") or said.get("stop_reason") or said.get("done_reason")
        sent, written = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
        yield Usage(sent, written, cut=is_cut(reason and str(reason)))


def as_model(model: Model | Runnable[Any, Any] | None) -> Model:
    """One of ours, from one of either library's. By default, the reader."""
    found = (
        ChatModel(model) if isinstance(model, Runnable) else Reader() if model is None else model
    )
    require_protocol("model", found)
    return found
