"""What became of each stored message in one request, and why."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar, overload

from memoire.errors import Note
from memoire.prompt.request import Prompt
from memoire.strategies.base import Selection, Strategy
from memoire.transcript import Transcript

Fate = Literal["kept", "summarized", "recalled", "dropped"]
FATES: tuple[Fate, ...] = ("kept", "recalled", "summarized", "dropped")
T = TypeVar("T")


class Lazy(Sequence[T]):
    """A sequence whose items are worked out when asked for. It compares equal to a list."""

    def __init__(self, length: int, item: Callable[[int], T]) -> None:
        self._positions, self._item = range(length), item

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self._item(i) for i in self._positions[index]]
        return self._item(self._positions[index])

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple | Lazy) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


@dataclass(frozen=True, kw_only=True)
class Verdicts:
    transcript: Transcript
    """Every stored message, the question included if it is one of them."""
    prompt: Prompt
    strategy: Strategy
    selection: Selection
    room: int | None
    own_system: bool
    """Whether the memory's system prompt takes the place of a stored one."""
    written: int
    """How many messages the summary in hand covers."""
    pending: bool
    """Whether the rest of `selection.summarized` will be covered before the request goes out."""

    def fate(self, position: int) -> Fate:
        return self._verdict(position)[0]

    def reason(self, position: int) -> Note:
        code = self._verdict(position)[1]
        return Note(code) if code else self._why_left_out(position)

    def first_read(self) -> int | None:
        """Where the messages sent word for word begin; `None` if no earlier one is left out."""
        past = self.prompt.past
        start = min(self.prompt.kept, default=len(past))
        if not any(past.group(i)[1] for i in range(start)):
            return None
        return next((i for i in range(start, len(past)) if self.fate(i) == "kept"), len(past))

    def _verdict(self, position: int) -> tuple[Fate, str | None]:
        message = self.transcript[position]
        if message.role == "system":
            if position > 0:
                return "dropped", "system_not_first"
            return (
                ("dropped", "system_replaced") if self.own_system else ("kept", "is_system_prompt")
            )
        members = self.transcript.group(position)[1]
        if position not in members:
            return "dropped", "call_unanswered" if message.tool_calls else "result_without_call"
        if position >= len(self.prompt.past):
            return "kept", "is_question"
        if all(member in self._kept for member in members):
            return "kept", "sent"
        if position in self._recalled:
            return "recalled", "bears_on_question"
        if position < self.written:
            return "summarized", "in_summary"
        if position < self.selection.summarized:
            return (
                ("summarized", "summary_pending")
                if self.pending
                else ("dropped", "summary_missing")
            )
        return "dropped", None

    @cached_property
    def _kept(self) -> range | frozenset[int]:
        kept = self.prompt.kept
        return kept if isinstance(kept, range) else frozenset(kept)

    @cached_property
    def _recalled(self) -> frozenset[int]:
        return frozenset(self.prompt.recalled)

    def _why_left_out(self, position: int) -> Note:
        past, limit, cut = self.prompt.past, self.selection.limit, self.selection.cut
        budget = getattr(self.strategy, "max_tokens", None)
        if cut is not None and position >= cut:
            return Note("opens_on_user")
        if limit == "k":
            return Note("beyond_k", k=getattr(self.strategy, "k", None))
        if limit == "evict_to":
            return Note("evicted_ahead", share=getattr(self.strategy, "evict_to", 1.0))
        if limit != "max_tokens" or budget is None or self.room is None:
            return Note("not_selected")
        if cut and position in (members := past.group(cut - 1)[1]):
            left = self.room - past.tokens(range(cut, len(past)))
            if past.tokens(members) > left:
                return Note("does_not_fit", tokens=past.tokens(members), left=left, budget=budget)
        return Note("beyond_budget", budget=budget)
