"""Any of our histories as LangChain's chat history."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Sequence

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage

from memoire.errors import BadArgumentError
from memoire.langchain.conversion import from_langchain, listed, says_the_same, to_langchain
from memoire.memory import require_protocol
from memoire.messages import Message, RollingSummary
from memoire.stores.base import History, Journal
from memoire.stores.log import Generation, Log
from memoire.transcript import Derived

_MIRRORED = 128

# By the id of a conversation's first message, for as long as that object lives. An attribute on
# the message would follow it into comparisons, copies, traces and checkpoints.
_ORIGINS: dict[int, tuple[Log, Generation]] = {}


def origin_of(message: BaseMessage) -> tuple[Log, Generation] | None:
    """The conversation that this very object opens, if a `ChatHistory` gave it out."""
    return _ORIGINS.get(id(message))


class StoredTurn(Log):
    """For a past that is the start of a stored conversation: its summaries are the store's."""

    def __init__(self, log: Log, stored: Generation, messages: list[Message]) -> None:
        self._log, self._stored = log, stored
        # What is derived from the past holds for the store's too. Tool steps may never be stored.
        derived = stored.derived if messages[-1].role == "user" else Derived()
        self._current = Generation(stored.name, messages, derived, stored.summaries)
        self.summarizing = log.summarizing

    def read(self) -> Generation:
        return self._current

    def add_summary(self, generation: Generation, summary: RollingSummary) -> bool:
        return self._log.add_summary(self._stored, summary)


class _Mirror:
    """A conversation as LangChain's messages, each read and converted once."""

    def __init__(self, history: History) -> None:
        self.log = Log(history)
        self._keeps_summaries = isinstance(history, Journal)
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
            if self._keeps_summaries and converted and origin_of(converted[0]) is None:
                _ORIGINS[id(converted[0])] = self.log, generation
                weakref.finalize(converted[0], _ORIGINS.pop, id(converted[0]), None)
            return list(converted)

    def clear(self) -> None:
        with self._lock:
            self.log.clear()
            self._generation, self._converted = None, []


_MIRRORS: OrderedDict[Hashable, _Mirror] = OrderedDict()
_MIRRORS_LOCK = threading.Lock()


def _mirror_of(history: History) -> _Mirror:
    """LangChain asks for a new history at each turn, so what was last read must outlive it."""
    if not isinstance(history, Journal):
        return _Mirror(history)
    key = history.identity
    with _MIRRORS_LOCK:
        mirror = _MIRRORS[key] = _MIRRORS.pop(key) if key in _MIRRORS else _Mirror(history)
        if len(_MIRRORS) > _MIRRORED:
            _MIRRORS.popitem(last=False)
        return mirror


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
