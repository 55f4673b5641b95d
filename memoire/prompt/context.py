"""One request: its messages, its tokens, and the fate of each stored message.

The model, the gauge, the inspector and the bill all read the same `Context`.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Literal, TypeVar, overload

from memoire.errors import Note
from memoire.messages import ChatMessage, Message, Passage
from memoire.models.calls import Ledger
from memoire.shapes.schemas import Schemas
from memoire.strategies import quoting
from memoire.strategies.base import Selection, Strategy
from memoire.text import blocks
from memoire.text.language import detect
from memoire.text.tokens import PER_REPLY
from memoire.transcript import Transcript, is_among, spans

Fate = Literal["kept", "shortened", "summarized", "recalled", "dropped"]
FATES: tuple[Fate, ...] = ("kept", "shortened", "recalled", "summarized", "dropped")
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    transcript: Transcript = field(repr=False)
    """Every stored message, the question included if it is one of them."""
    past: Transcript = field(repr=False)
    """The messages before the question."""

    # What is sent, in order.
    system: str = ""
    tools: Schemas | None = field(default=None, repr=False)
    """The schemas to send beside `messages`, in OpenAI's shape."""
    beside: int = 0
    """The tokens of what the caller always sends too, such as unknown items."""
    summary: str | None = None
    kept: Sequence[int] = ()
    """The positions in the past that are sent as messages, in order."""
    recalled: Sequence[int] = ()
    """Those that are quoted before the question."""
    passages: Sequence[Passage] = ()
    """They have a budget of their own, so they move nothing else."""
    question: Message | None = None
    steps: Sequence[int] = ()
    """In a tool loop, the positions after the question that are sent."""
    shortened: Mapping[int, str] = field(default_factory=dict)
    """For any of these positions, the text that is sent in its place."""
    added: Sequence[tuple[int, Message]] = ()
    """A function's own messages, each with the position that it comes before."""

    # Why.
    given_system: str = ""
    """The system prompt before a function had its say."""
    strategy: Strategy | None = None
    selection: Selection = field(default_factory=Selection, repr=False)
    """What the strategy asked for, before the rules of the prompt."""
    budget: int | None = None
    """The strategy's `max_tokens`. It covers every part but the passages."""
    room: int | None = None
    """What the system prompt, the schemas, the question and the steps leave of the budget."""
    own_system: bool = False
    """Whether the memory's system prompt takes the place of a stored one."""
    summarized: int = 0
    """How many messages the summary covers."""
    skipped: Sequence[tuple[int, int]] = ()
    """The start and the end of any among them that the model refused to summarize."""
    pending_tokens: int = 0
    """In a preview, the most that a summary still to be written can take."""
    warnings: list[Note] = field(default_factory=list)
    calls: Ledger = field(default_factory=Ledger)
    """The summary calls that it took to build this."""

    @cached_property
    def messages(self) -> list[ChatMessage]:
        """Ready for `chat.completions.create`, and the caller's to keep."""
        return self.request()

    def request(self) -> list[ChatMessage]:
        """A new copy of `messages`."""
        system = self.system_text
        request: list[ChatMessage] = [{"role": "system", "content": system}] if system else []
        return request + [message.for_request() for message in self.conversation()]

    def conversation(self) -> Iterator[Message]:
        """What follows the system message."""
        asked, waiting = len(self.past), deque(self.added)
        question = [asked] if self.question or self.recalled or self.passages else []
        past = self.past.in_request_order(self.kept)
        for position in chain(past, question, self.transcript.in_request_order(self.steps)):
            while waiting and waiting[0][0] <= position:
                yield waiting.popleft()[1]
            if position != asked:
                yield self.sent(position)
            elif self.question and not (self.recalled or self.passages):
                yield self.question
            else:
                yield Message("user", self.question_text(self.passages))
        yield from (message for _, message in waiting)

    @cached_property
    def own_text(self) -> str:
        """All that a function wrote itself."""
        system = self.system.replace(self.given_system, "") if self.selection.rewritten else ""
        return blocks.joined(system, *(message.text for _, message in self.added))

    def sent(self, position: int) -> Message:
        """The stored message, or what is sent in its place."""
        message, text = self.transcript.as_sent(position), self.shortened.get(position)
        return message if text is None else message.with_content(text)

    @property
    def system_text(self) -> str:
        # Some chat templates reject a second system message, so the summary joins the first.
        return blocks.joined(self.system, blocks.summary_block(self.summary))

    def question_text(self, passages: Sequence[Passage] = ()) -> str:
        # What changes each turn comes last, so that the start of the prompt can be cached.
        question = self.question.text if self.question else ""
        if not self.recalled and not passages:
            return question
        language = detect(question)
        earlier = blocks.quoted(map(self.sent, sorted(self.recalled)))
        return blocks.joined(
            earlier and blocks.block("earlier", earlier, language),
            blocks.block("documents", blocks.cited(passages), language) if passages else "",
            question,
        )

    def with_passages(self, passages: Sequence[Passage]) -> "Context":
        return replace(self, passages=passages) if passages else self

    @cached_property
    def parts(self) -> dict[str, int]:
        """Tokens by part. A part that shares a message is counted as what it adds to it."""
        tokenizer = self.past.tokenizer
        system = self.past.system_tokens(self.system)
        with_summary = self.past.system_tokens(self.system_text) if self.summary else system
        alone = tokenizer.message(self.question) if self.question else 0
        with_recalled = self._with_recalled() if self.recalled else alone
        with_passages = with_recalled
        own = sum(tokenizer.message(message) for _, message in self.added)
        if self.passages:
            with_passages = tokenizer.framed("user", self.question_text(self.passages))
        return {
            "system": system + self.beside,
            "tools": tokenizer.schemas(self.tools, bool(self.system or self.summary)),
            "summary": self.pending_tokens or with_summary - system + own,
            "recent": self.tokens_of(self.kept),
            "recalled": with_recalled - alone,
            "passages": with_passages - with_recalled,
            "question": alone + self.tokens_of(self.steps) + PER_REPLY,
        }

    def tokens_of(self, positions: Iterable[int]) -> int:
        """What these stored messages take, as they are sent."""
        if not self._shortens:
            in_past = positions is self.kept  # a run to its end is counted at once
            return (self.past if in_past else self.transcript).request_tokens(positions)
        sent = map(self.sent, self.transcript.sendable(positions))
        return sum(map(self.past.tokenizer.message, sent))

    @cached_property
    def _shortens(self) -> bool:
        """Whether a text is changed elsewhere than in the quotes."""
        return any(position not in self.recalled for position in self.shortened)

    def _with_recalled(self) -> int:
        question = self.question.text if self.question else ""
        by_line = quoting.question_with(self.past, self.recalled, self.shortened, question)
        images = self.question.extra_tokens if self.question else 0
        return images + (by_line or self.past.tokenizer.framed("user", self.question_text()))

    @property
    def tokens(self) -> int:
        return sum(self.parts.values())

    @property
    def over_budget(self) -> bool:
        return self.budget is not None and self.tokens - self.parts["passages"] > self.budget

    @property
    def estimate_reason(self) -> Note | None:
        sent = (self.transcript[i] for i in chain(self.steps, reversed(self.kept)))
        has_tools = self.tools or (self.transcript.has_results and any(m.tool_calls for m in sent))
        return self.past.tokenizer.doubt or (Note("tools_estimated") if has_tools else None)

    @property
    def estimated(self) -> bool:
        return self.estimate_reason is not None

    @property
    def summary_pending(self) -> bool:
        """In a preview: a summary is still to be written, and is counted at its cap."""
        return bool(self.pending_tokens)

    @property
    def limit(self) -> str | None:
        """The setting that is leaving messages out, if any."""
        return self.selection.limit

    @property
    def fates(self) -> Sequence[Fate]:
        """What became of each stored message."""
        return _Lazy(len(self.transcript), lambda position: _fate_and_code(self, position)[0])

    @property
    def reasons(self) -> Sequence[Note]:
        def reason(position: int) -> Note:
            code = _fate_and_code(self, position)[1]
            return Note(code) if code else _why_left_out(self, position)

        return _Lazy(len(self.transcript), reason)

    @property
    def reading_lines(self) -> list[int]:
        """Each position at which the model reads on, after messages that are not sent."""
        past, fates, lines, previous = self.past, self.fates, set(), 0
        for start, stop in [*spans(self.kept), [len(past), len(past)]]:
            if any(past.group(i)[1] for i in range(previous, start)):
                sent = (i for i in range(start, stop) if fates[i] in ("kept", "shortened"))
                lines.add(next(sent, stop))
            previous = stop
        return sorted(lines)


def _fate_and_code(context: Context, position: int) -> tuple[Fate, str | None]:
    message, asked = context.transcript[position], len(context.past)
    if message.role == "system":
        if position > 0 or (context.own_system and message.developer):
            return "kept", "joins_system_prompt"
        return (
            ("dropped", "system_replaced") if context.own_system else ("kept", "is_system_prompt")
        )
    if position == asked:
        return ("kept", "is_question") if context.question else ("dropped", "not_selected")
    if message.is_blank:
        return "dropped", "is_blank"
    members = context.transcript.group(position)[1]
    if position not in members:
        return "dropped", "call_unanswered" if message.tool_calls else "result_without_call"
    if all(is_among(i, context.kept if position < asked else context.steps) for i in members):
        if position in context.shortened:
            return "shortened", "sent_shortened"
        if len(members) <= len(message.tool_calls or ()):
            return "kept", "calls_partly_answered"
        whole = position > asked and context.selection.steps is None
        return "kept", "is_question" if whole else "sent"
    if position in context.recalled:
        return "recalled", "recalled_part" if position in context.shortened else "bears_on_question"
    if any(start <= position < stop for start, stop in context.skipped):
        return "dropped", "summary_skipped"
    if position < context.summarized:
        return "summarized", "in_summary"
    if position < context.selection.summarized:
        if context.summary_pending:
            return "summarized", "summary_pending"
        return "dropped", "summary_missing"
    return "dropped", None


def _why_left_out(context: Context, position: int) -> Note:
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
            if (tokens := past.request_tokens(members)) > left:
                return Note("does_not_fit", tokens=tokens, left=left, budget=budget)
        return Note("beyond_budget", budget=budget)
    if isinstance(value, int | float | str):
        return Note("beyond_setting", name=limit, value=value)
    return Note("not_selected")


class _Lazy(Sequence[T]):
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
        return isinstance(other, list | tuple | _Lazy) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))
