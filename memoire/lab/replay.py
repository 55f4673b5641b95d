"""Replay a conversation under one strategy: one request for each user message.

The replies are those of the conversation. So are their passages and rewriting calls, where a
reply has a record of them. Only summaries are asked of the model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memoire.errors import ModelError
from memoire.memory import Memory
from memoire.messages import Message, turn_bounds
from memoire.models.base import Usage
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.text.tokens import PER_REPLY, Tokenizer


@dataclass(frozen=True, slots=True)
class Step:
    """One turn."""

    position: int
    """The question's."""
    tokens: int
    repeated: int
    """How many of those tokens repeat the start of the last request."""
    reply_tokens: int
    start: int
    """Where the messages sent word for word begin."""
    limited: bool
    over_budget: bool
    summaries: tuple[Usage, ...]
    rewrites: tuple[Usage, ...]

    @property
    def other_calls(self) -> tuple[Usage, ...]:
        return self.summaries + self.rewrites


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
        """The turn, from 1, since which this message was out of the window, as seen at `until`."""
        turns = sum(step.position < until for step in self.steps)
        while turns and self.steps[turns - 1].start > position:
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
        steps.append(
            Step(
                position=position,
                tokens=context.tokens,
                repeated=_repeated(last, context) if last else 0,
                reply_tokens=_written(messages[position:end], tokenizer),
                start=_start(context),
                limited=context.limit is not None or context.over_budget,
                over_budget=context.over_budget,
                summaries=tuple(call.usage for call in context.calls),
                rewrites=record.usages("rewrite") if record else (),
            )
        )
        last = context
    return Replay(memory, steps)


def require_summary(context: Context) -> None:
    """A chat goes on without its summary. A measure of that would be a window's, so it stops."""
    for warning in context.warnings:
        if warning.code == "summary_failed":
            raise ModelError("replay_failed", cause=warning.details["cause"])


def _written(exchange: Sequence[Message], tokenizer: Tokenizer) -> int:
    frame = tokenizer.framed("assistant", "")
    return sum(tokenizer.message(m) - frame for m in exchange if m.role == "assistant")


def _start(context: Context) -> int:
    return min(context.kept[:1], default=len(context.past))


def _repeated(last: Context, context: Context) -> int:
    """The tokens of the messages with which both requests begin."""
    before, now = last, context
    if before.summary != now.summary:
        return last.parts["system"]
    shared = last.parts["system"] + last.parts["summary"]
    if _start(last) != _start(context):
        return shared
    asked = len(before.past)
    if before.kept == range(_start(last), asked) and now.kept == range(_start(last), len(now.past)):
        # The last question is repeated too, unless something was written before it.
        question = 0 if before.recalled or before.passages else last.parts["question"] - PER_REPLY
        return shared + last.parts["recent"] + question
    for old, new in zip(
        before.past.sendable(before.kept), now.past.sendable(now.kept), strict=False
    ):
        if old != new:
            break
        shared += now.past.tokenizer.message(now.past[new])
    return shared
