"""Find the model calls in a conversation, and measure each one's request as a `Step`."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from memoire.errors import Note
from memoire.messages import Message, is_an_agents, task_in, turn_bounds
from memoire.models.base import Usage
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.text.tokens import PER_REPLY, Tokenizer
from memoire.transcript import spans


class Exchange(NamedTuple):
    """Where one model call stands in a conversation."""

    turn: int
    """From 1. The calls of a tool loop share the turn of their question."""
    question: int
    position: int
    """The last message of the request: the question, or a tool result."""
    stop: int
    """Where what the model wrote ends."""


class Step(NamedTuple):
    """One model call. `turn`, `question` and `position` are those of its `Exchange`."""

    turn: int
    question: int
    position: int
    at: datetime | None
    idle: float | None
    """Seconds since the call before, if both have a date."""
    tokens: int
    fixed: int
    """How many of those tokens are the tool schemas and the system prompt."""
    repeated: int
    """How many repeat the start of the last request."""
    resumed: int
    """How many of these are the whole of an earlier request."""
    new_blocks: int
    """How many messages and tool calls follow that one."""
    reply_tokens: int
    kept: tuple[range, ...]
    """The positions that are sent as messages."""
    summarized: int
    """How many messages its summary covers."""
    limited: bool
    """Whether anything was left out or shortened, or the budget was passed."""
    over_budget: bool
    """The question and its tool steps are too large for the budget on their own."""
    kept_too_much: Note | None
    """Why the strategy itself went past its budget, if it did."""
    lacks_task: bool
    """Whether a message in which the user set the task is not sent whole."""
    sees_latest: bool | None
    """Whether the last exchange of a chat, or an agent's latest step, goes whole, if it has one."""
    summaries: tuple[Usage, ...]
    rewrites: tuple[Usage, ...]

    def leaves_out(self, position: int) -> bool:
        return position <= self.position and not any(position in span for span in self.kept)


def exchanges(messages: Sequence[Message]) -> list[Exchange]:
    """One for each user message, and one for each reply that follows a result or another call."""
    found = []
    for turn, (question, end) in enumerate(turn_bounds(messages), start=1):
        ends, after_result = [question], False
        for position in range(question + 1, end):
            message = messages[position]
            again = messages[position - 1].role == "assistant" and _is_a_call(message)
            if message.role == "assistant" and (after_result or again):
                ends.append(position - 1)
            after_result = message.role == "tool" or (after_result and message.role == "system")
        stops = [*(position + 1 for position in ends[1:]), end]
        found += [Exchange(turn, question, *pair) for pair in zip(ends, stops, strict=True)]
    # A program's log holds every reply, so a user's message that has none was sent to no model.
    if any(message.tool_calls or _is_a_call(message) for message in messages):
        return [each for each in found if each.position + 1 < each.stop] or found[:1]
    parting = found[1:] and messages[0].role == "system" and messages[-1].role == "user"
    return found[:-1] if parting and any(m.role == "assistant" for m in messages) else found


def _is_a_call(message: Message) -> bool:
    """Whether a log gives it as the reply of a call of its own."""
    call = message.own_call if message.logged else None
    return bool(call and (call.id or call.input_tokens is not None))


def measured(
    messages: Sequence[Message], requests: Iterable[tuple[Exchange, Context]]
) -> list[Step]:
    """A step for each call's request, in order."""
    steps: list[Step] = []
    agent = is_an_agents(messages)
    last, task = None, task_in(messages) if agent else []
    # Where each earlier request that the last one starts with ended, in tokens and in blocks.
    ends = [(0, 0)]
    blocks = list(accumulate(bool(m.content) + len(m.tool_calls or ()) for m in messages))
    for (turn, question, position, stop), context in requests:
        record = Record.after(messages, question) if position == question else None
        rewrites = record.ledger.of("rewrite") if record else ()
        warnings = {warning.code: warning.details.get("cause") for warning in context.warnings}
        at = next((m.at for m in messages[position:stop] if m.at), None)
        repeated = _repeated(last, context) if last else 0
        while ends[-1][0] > repeated:
            ends.pop()
        sent = [*spans(context.kept), (question, question + 1), *spans(context.steps)]
        steps.append(
            Step(
                turn=turn,
                question=question,
                position=position,
                at=at,
                idle=_seconds(steps[-1].at, at) if steps else None,
                tokens=context.tokens,
                fixed=_fixed(context),
                repeated=repeated,
                resumed=ends[-1][0],
                new_blocks=blocks[position] - ends[-1][1],
                reply_tokens=_written(messages[position + 1 : stop], context.past.tokenizer),
                kept=tuple(range(*span) for span in sent),
                summarized=context.summarized,
                limited=bool(context.over_budget or context.reading_lines or _changed(context)),
                over_budget="over_budget" in warnings,
                kept_too_much=warnings.get("strategy_over_budget"),
                lacks_task=not all(_is_whole_in(context, i) for i in task if i <= position),
                sees_latest=_sees_latest(context, agent),
                summaries=tuple(call.usage for call in context.calls),
                rewrites=tuple(call.usage for call in rewrites),
            )
        )
        ends.append((context.tokens - PER_REPLY, blocks[position]))
        last = context
    return steps


def _sees_latest(context: Context, agent: bool) -> bool | None:
    whole, past = context.transcript, context.past
    latest: Sequence[int] = ()
    if len(whole) > len(past) + 1:
        latest = whole.group(len(whole) - 1)[1]
    elif not (agent and past.has_results) and (asked := past.last_user()) is not None:
        if _is_tail(context) and _start(context) <= asked:  # the usual case, and a quick one
            return True
        latest = past.sendable(range(asked, len(past)))
    return all(_is_whole_in(context, position) for position in latest) if latest else None


def _is_whole_in(context: Context, position: int) -> bool:
    fate = context.fates[position]
    if fate == "kept":
        return True
    text = context.transcript[position].text
    if fate in ("shortened", "recalled"):
        return text in context.sent(position).text
    return text.strip() in (context.summary or "") or text.strip() in context.own_text


def _written(exchange: Sequence[Message], tokenizer: Tokenizer) -> int:
    frame = tokenizer.framed("assistant", "")
    return sum(tokenizer.message(m) - frame for m in exchange if m.role == "assistant")


def _seconds(before: datetime | None, now: datetime | None) -> float | None:
    if before is None or now is None:
        return None
    if before.tzinfo is None or now.tzinfo is None:
        before, now = before.replace(tzinfo=None), now.replace(tzinfo=None)
    return (now - before).total_seconds()


def _changed(context: Context) -> bool:
    """Whether a message is shortened, or a step of the tool loop left out."""
    whole = context.transcript
    if any(whole[i].text != text for i, text in context.shortened.items()):
        return True
    steps = range(len(context.past) + 1, len(whole))
    return context.selection.steps is not None and len(context.steps) < len(whole.sendable(steps))


def _fixed(context: Context) -> int:
    return context.parts["tools"] + context.parts["system"]


def _repeated(before: Context, now: Context) -> int:
    """The tokens of the schemas and the messages with which both requests begin."""
    if before.system != now.system:
        return before.parts["tools"]
    if before.summary != now.summary:
        return _fixed(before)
    shared = _fixed(before) + before.parts["summary"]
    asked = len(before.past)
    late_result = any(now.past.group(i)[0] < asked for i in range(asked, len(now.past)))
    if _is_tail(before) and _is_tail(now) and not late_result:  # the usual case, and a quick one
        if _start(before) != _start(now):
            return shared
        if len(before.past) < len(now.past):  # a new turn sends the last question as it is stored
            same = not (before.recalled or before.passages)
        else:
            same = sorted(before.recalled) == sorted(now.recalled)
        return before.tokens - PER_REPLY if same else shared + before.parts["recent"]
    if _only_adds_steps(before, now):
        return before.tokens - PER_REPLY
    for old, new in zip(before.conversation(), now.conversation(), strict=False):
        if old is not new and old.for_request() != new.for_request():
            break
        shared += now.past.tokenizer.message(new)
    return shared


def _only_adds_steps(before: Context, now: Context) -> bool:
    if len(before.past) != len(now.past) or before.added or now.added or before.passages:
        return False
    done = list(before.steps)
    ended = not now.steps[len(done) :] or now.transcript[now.steps[len(done)]].role != "tool"
    same = (before.kept, before.recalled, before.question) == (now.kept, now.recalled, now.question)
    return (
        same
        and ended
        and list(now.steps[: len(done)]) == done
        and before.shortened == now.shortened
    )


def _is_tail(context: Context) -> bool:
    """Whether it sends, as they are, all the messages from one position on."""
    untouched = not (context.shortened or context.added) and context.selection.steps is None
    return untouched and context.kept == range(_start(context), len(context.past))


def _start(context: Context) -> int:
    return min(context.kept[:1], default=len(context.past))
