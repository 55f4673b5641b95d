"""Replay a conversation under one strategy: one request for each user message.

The replies are those of the conversation. So are their passages and rewriting calls, where a
reply has a record of them. Only summaries are asked of the model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memoire.errors import ModelError, Note
from memoire.memory import Memory
from memoire.messages import Message, turn_bounds
from memoire.models.base import Usage
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.text.tokens import PER_REPLY, Tokenizer
from memoire.transcript import spans


@dataclass(frozen=True, slots=True)
class Step:
    """One turn."""

    position: int
    """The question's."""
    tokens: int
    repeated: int
    """How many of those tokens repeat the start of the last request."""
    reply_tokens: int
    kept: tuple[range, ...]
    """The earlier positions that are sent as messages."""
    limited: bool
    """Whether anything was left out or shortened, or the budget was passed."""
    over_budget: bool
    """The question is too large for the budget on its own."""
    kept_too_much: bool
    """The strategy itself went past its budget."""
    summaries: tuple[Usage, ...]
    rewrites: tuple[Usage, ...]

    @property
    def other_calls(self) -> tuple[Usage, ...]:
        return self.summaries + self.rewrites

    def leaves_out(self, position: int) -> bool:
        return position < self.position and not any(position in span for span in self.kept)


@dataclass(frozen=True)
class Replay:
    memory: Memory
    """A view of the whole conversation, under the strategy."""
    steps: list[Step]

    def context_at(self, position: int) -> Context:
        """The request for the question at this position, again, with no call."""
        context = self.memory.as_of(position + 1).preview(None)
        record = Record.after(self.memory.messages, position)
        return context.with_passages(record.cited) if record and record.passages else context

    def turn_leaving(self, position: int, until: int) -> int:
        """The turn, from 1, since which this message has not been sent, as seen at `until`."""
        turns = sum(step.position < until for step in self.steps)
        while turns and self.steps[turns - 1].leaves_out(position):
            turns -= 1
        return turns + 1


def replay(memory: Memory, each_turn: Callable[[Context], None] = lambda _: None) -> Replay:
    messages = memory.messages
    steps, last = [], None
    for position, end in turn_bounds(messages):
        record = Record.after(messages, position)
        context = memory.as_of(position + 1).context(None, passages=record.cited if record else ())
        each_turn(context)
        require_summary(context)
        tokenizer = context.transcript.tokenizer
        warnings = [warning.code for warning in context.warnings]
        steps.append(
            Step(
                position=position,
                tokens=context.tokens,
                repeated=_repeated(last, context) if last else 0,
                reply_tokens=_written(messages[position:end], tokenizer),
                kept=tuple(range(*span) for span in spans(context.kept)),
                limited=bool(context.reading_lines or _changed(context) or context.over_budget),
                over_budget="over_budget" in warnings,
                kept_too_much="strategy_over_budget" in warnings,
                summaries=tuple(call.usage for call in context.calls),
                rewrites=record.usages("rewrite") if record else (),
            )
        )
        last = context
    return Replay(memory, steps)


def require_summary(context: Context) -> None:
    """Stop if a summary failed. A chat goes on without it, but the figures would be wrong."""
    if cause := summary_failure(context):
        raise ModelError("replay_failed", cause=cause)


def summary_failure(context: Context) -> Note | None:
    return next((w.details["cause"] for w in context.warnings if w.code == "summary_failed"), None)


def _written(exchange: Sequence[Message], tokenizer: Tokenizer) -> int:
    frame = tokenizer.framed("assistant", "")
    return sum(tokenizer.message(m) - frame for m in exchange if m.role == "assistant")


def _changed(context: Context) -> bool:
    return any(context.transcript[i].text != text for i, text in context.shortened.items())


def _start(context: Context) -> int:
    return min(context.kept[:1], default=len(context.past))


def _repeated(before: Context, now: Context) -> int:
    """The tokens of the messages with which both requests begin."""
    if before.summary != now.summary:
        return before.parts["system"]
    shared = before.parts["system"] + before.parts["summary"]
    # The last question can be repeated too, unless something was written before it.
    asked = [] if before.recalled or before.passages else [len(before.past)]
    if _is_tail(before) and _is_tail(now):  # the usual case, with no need to walk the messages
        if _start(before) != _start(now):
            return shared
        question = before.parts["question"] - PER_REPLY if asked else 0
        return shared + before.parts["recent"] + question
    earlier = map(before.sent, [*before.past.sendable(before.kept), *asked])
    for old, new in zip(earlier, map(now.sent, now.past.sendable(now.kept)), strict=False):
        if old is not new and old.for_request() != new.for_request():
            break
        shared += now.past.tokenizer.message(new)
    return shared


def _is_tail(context: Context) -> bool:
    return not context.shortened and context.kept == range(_start(context), len(context.past))
