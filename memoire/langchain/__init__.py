"""Mémoire in LangChain: any history as a chat history, and any strategy in a chain or an agent.

chain = prompt | memory_step(Window(max_tokens=1200)) | chat_model
RunnableWithMessageHistory(chain, lambda session: ChatHistory(store.history(session)), ...)
create_agent(chat_model, tools, middleware=[memory_middleware(Prune(max_tokens=4000))])
"""

from memoire.words import say as _say

try:
    import langchain_core as _  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(_say("langchain_missing", "en"), name="langchain_core") from error

from memoire.langchain.history import ChatHistory
from memoire.langchain.middleware import memory_middleware
from memoire.langchain.step import memory_step

__all__ = ["ChatHistory", "memory_middleware", "memory_step"]
