"""Find a conversation again by its unchanged start, with its summaries, counts and plans.

A caller hands over its whole list at each call. Only what is new in it has to be worked out.
"""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from memoire.messages import Message
from memoire.models.base import Model
from memoire.prompt.summarizer import Summarizer
from memoire.text.tokens import tokenizer_of
from memoire.transcript import Derived, Summaries, Transcript

_CONVERSATIONS = 2048
_CHARACTERS = 20_000_000
_REWRITTEN_END = 2


@dataclass(eq=False)
class _Conversation:
    owner: Hashable
    messages: list[Message] = field(default_factory=list)
    derived: Derived = field(default_factory=Derived)
    summaries: Summaries = field(default_factory=Summaries)
    characters: int = 0

    def extend(self, messages: Sequence[Message]) -> None:
        self.messages += messages
        self.characters += sum(len(m.text) + len(m.reasoning_content or "") for m in messages)

    def in_common(self, messages: Sequence[Message]) -> int:
        pairs = enumerate(zip(self.messages, messages, strict=False))
        differs = (i for i, (held, given) in pairs if held is not given and held != given)
        return next(differs, min(len(self.messages), len(messages)))

    def branch(self, length: int) -> "_Conversation":
        """A new conversation with the same first messages, and the summaries of only those."""
        summaries = Summaries(each for each in self.summaries if each.covers <= length)
        other = _Conversation(self.owner, summaries=summaries)
        other.extend(self.messages[:length])
        return other

    def summarized(self) -> int:
        return max((summary.covers for summary in self.summaries), default=0)


class Finder(Protocol):
    def find(self, messages: Sequence[Message], model: Model) -> tuple[Transcript, Summarizer]: ...


class ConversationCache:
    """The conversations last used, within a number and a size. Threads may share one."""

    def __init__(self) -> None:
        self._held: list[_Conversation] = []  # the last used is last
        self._lock = threading.Lock()

    def find(self, messages: Sequence[Message], model: Model) -> tuple[Transcript, Summarizer]:
        """The transcript of exactly these messages, and the summaries that this model wrote."""
        server = type(model), model.name, getattr(model, "base_url", None)
        first = (messages[0].role, messages[0].content) if messages else None
        with self._lock:
            found = self._find((server, first), messages)
            found.extend(messages[len(found.messages) :])
            self._held.append(found)
            size = sum(each.characters for each in self._held)
            while len(self._held) > _CONVERSATIONS or (size > _CHARACTERS and self._held[1:]):
                size -= self._held.pop(0).characters
        transcript = Transcript(found.messages, len(messages), tokenizer_of(model), found.derived)
        return transcript, Summarizer(model, found.summaries)

    def _find(self, owner: Hashable, messages: Sequence[Message]) -> _Conversation:
        """One that starts with these messages, or that they start with. It leaves the list."""
        shared = {each: each.in_common(messages) for each in self._held if each.owner == owner}
        if not shared:
            return _Conversation(owner)
        nearest = max(shared, key=lambda each: (shared[each], -len(each.messages)))
        common, length = shared[nearest], len(nearest.messages)
        if common in (length, len(messages)):
            self._held.remove(nearest)
            return nearest
        # A program that rewrites its last message at each call must not fill the cache.
        if length - common <= _REWRITTEN_END < common and nearest.summarized() <= common:
            self._held.remove(nearest)
        return nearest.branch(common)
