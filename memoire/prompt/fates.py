"""What became of each stored message in one request, and why."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, TypeVar, overload

from memoire.errors import Note
from memoire.transcript import is_among, spans

if TYPE_CHECKING:
    from memoire.prompt.context import Context

Fate = Literal["kept", "shortened", "summarized", "recalled", "dropped"]
FATES: tuple[Fate, ...] = ("kept", "shortened", "recalled", "summarized", "dropped")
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


def fate_of(context: "Context", position: int) -> Fate:
    return _fate_and_code(context, position)[0]


def reason_for(context: "Context", position: int) -> Note:
    code = _fate_and_code(context, position)[1]
    return Note(code) if code else _why_left_out(context, position)


def reading_lines(context: "Context") -> list[int]:
    past, lines, previous = context.past, set(), 0
    for start, stop in [*spans(context.kept), [len(past), len(past)]]:
        if any(past.group(i)[1] for i in range(previous, start)):
            sent = (i for i in range(start, stop) if fate_of(context, i) in ("kept", "shortened"))
            lines.add(next(sent, stop))
        previous = stop
    return sorted(lines)


def _fate_and_code(context: "Context", position: int) -> tuple[Fate, str | None]:
    message, asked = context.transcript[position], len(context.past)
    if message.role == "system":
        if position > 0:
            return "dropped", "system_not_first"
        if context.own_system:
            return "dropped", "system_replaced"
        return "kept", "is_system_prompt"
    members = context.transcript.group(position)[1]
    if position not in members:
        return "dropped", "call_unanswered" if message.tool_calls else "result_without_call"
    if position == asked:
        return "kept", "is_question"
    if all(is_among(i, context.kept if position < asked else context.steps) for i in members):
        if position in context.shortened:
            return "shortened", "sent_shortened"
        whole = position > asked and context.selection.steps is None
        return "kept", "is_question" if whole else "sent"
    if position in context.recalled:
        return "recalled", "recalled_part" if position in context.shortened else "bears_on_question"
    if position < context.summarized:
        return "summarized", "in_summary"
    if position < context.selection.summarized:
        if context.summary_pending:
            return "summarized", "summary_pending"
        return "dropped", "summary_missing"
    return "dropped", None


def _why_left_out(context: "Context", position: int) -> Note:
    past, selection, budget = context.past, context.selection, context.budget
    limit, cut = selection.limit, selection.cut
    if cut is not None and cut <= position < past.next_user(cut):
        return Note("opens_on_user")
    if selection.reason:
        return selection.reason if isinstance(selection.reason, Note) else Note(selection.reason)
    value = getattr(context.strategy, limit or "", None)
    # Only a tail leaves out what is older.
    older = position < (max(context.kept[-1:], default=len(past)) if cut is None else cut)
    if limit == "k" and value is not None and older:
        return Note("beyond_k", k=value)
    if limit == "max_tokens" and budget is not None and context.room is not None and older:
        if cut and position in (members := past.group(cut - 1)[1]):
            left = context.room - context.tokens_of({*context.kept, *range(cut, len(past))})
            if (tokens := past.tokens(members)) > left:
                return Note("does_not_fit", tokens=tokens, left=left, budget=budget)
        return Note("beyond_budget", budget=budget)
    if isinstance(value, int | float | str):
        return Note("beyond_setting", name=limit, value=value)
    return Note("not_selected")
