"""Any of our histories as LangChain's chat history."""

import threading
from collections.abc import Hashable, Sequence

from cachetools import Cache, LRUCache
from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage

from memoire.errors import BadArgumentError
from memoire.langchain.conversion import from_langchain, listed, says_the_same
from memoire.memory import require_protocol
from memoire.shapes.langchain import to_langchain
from memoire.stores.base import History, Journal
from memoire.stores.log import Generation, Log

_MIRRORED = 128


class _Mirror:
    """A conversation as LangChain's messages, each read and converted once."""

    def __init__(self, history: History) -> None:
        self.log = Log(history)
        self._lock = threading.Lock()
        self._generation: Generation | None = None
        self._converted: list[BaseMessage] = []

    def read(self) -> list[BaseMessage]:
        with self._lock:
            generation = self.log.read()
            if generation is not self._generation:
                self._generation, self._converted = generation, []
            converted, stored = self._converted, generation.messages
            for position, theirs in enumerate(converted):
                if not says_the_same(theirs, stored[position]):
                    converted[position] = to_langchain(stored[position])
            converted.extend(map(to_langchain, stored[len(converted) :]))
            return list(converted)

    def opening_with(self, first: BaseMessage) -> Generation | None:
        """The conversation, if this very object was given out as its first message."""
        # With no lock, since another session may hold it while it waits for its store.
        generation, opening = self._generation, self._converted[:1]
        return generation if opening and opening[0] is first else None

    def clear(self) -> None:
        with self._lock:
            self.log.clear()
            self._generation, self._converted = None, []


_MIRRORS: LRUCache[Hashable, _Mirror] = LRUCache(_MIRRORED)
_MIRRORS_LOCK = threading.Lock()


def _mirror_of(history: History) -> _Mirror:
    """LangChain asks for a new history at each turn, so what was last read must outlive it."""
    if not isinstance(history, Journal):
        return _Mirror(history)
    with _MIRRORS_LOCK:
        return _MIRRORS.setdefault(history.identity, _Mirror(history))


def stored_conversation(first: BaseMessage) -> tuple[Log, Generation] | None:
    """The conversation that this very object opens, if a `ChatHistory` gave it out."""
    with _MIRRORS_LOCK:
        # Through the base class, which leaves the order of use as it is.
        mirrors = [Cache.__getitem__(_MIRRORS, key) for key in _MIRRORS]
    return next(((m.log, found) for m in mirrors if (found := m.opening_with(first))), None)


class ChatHistory(BaseChatMessageHistory):
    """`ChatHistory(store.history(session_id))`: every message is kept, whatever is sent."""

    def __init__(self, history: History) -> None:
        if isinstance(history, BaseChatMessageHistory):
            raise BadArgumentError("langchain_own_history", got=type(history).__name__)
        require_protocol("history", history)
        self._mirror = _mirror_of(history)

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        return self._mirror.read()

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Our own stores keep all of them or none. If one is refused, none is stored."""
        if batch := [from_langchain(message, storing=True) for message in listed(messages)]:
            self._mirror.log.append(batch)

    def clear(self) -> None:
        """Forget every message and every summary."""
        self._mirror.clear()
