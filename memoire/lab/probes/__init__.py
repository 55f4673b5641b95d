"""Probes: ask a question, and see whether the messages that answer it are still in the prompt."""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import pairwise
from typing import Literal

from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.probes.automatic import reuses
from memoire.lab.probes.judge import gist, holds
from memoire.lab.probes.tool_calls import uses
from memoire.lab.replay import Replay
from memoire.messages import turn_bounds
from memoire.prompt.context import Context
from memoire.search import sentences
from memoire.text.references import mentions, searchable

Origin = Literal["file", "user", "automatic", "reference"]
FEW = 100
"""Under so many probes, a share is shown with its interval."""
_LIKE_AN_ID = re.compile(r"[0-9]{5}|[A-Z#]-?[0-9]{3}|[A-Z][0-9]+[A-Z]")
_SENT = ("kept", "shortened", "recalled")


@dataclass(frozen=True)
class ReadyProbe:
    """A `Probe` that is ready to ask: it has an answer to look for, an origin and a turn."""

    question: str
    """For a reference, the name of the tool that is called with it."""
    answer: str
    evidence: tuple[int, ...]
    origin: Origin
    asked_at: int | None = None
    """The position of the stored question or tool call that it is. `None` puts it at the end."""
    also: tuple[int, ...] = field(default=(), hash=False)
    """Other messages that hold the answer, any of which will do."""
    guessed: bool = False
    """Whether its file gave no answer, so that one was taken from the evidence."""

    @property
    def is_reference(self) -> bool:
        """A value that a tool call needs: it is looked for in the request, and never asked."""
        return self.origin == "reference"


@dataclass(frozen=True, slots=True)
class Outcome:
    kept: bool
    why: Note


def given(conversation: Conversation, probe: Probe, origin: Origin = "file") -> ReadyProbe:
    told = " ".join(conversation.messages[i].text for i in probe.evidence)
    answer = probe.answer or gist(told, probe.question)
    return ReadyProbe(
        probe.question, answer, tuple(probe.evidence), origin, guessed=not probe.answer
    )


def from_file(conversation: Conversation) -> list[ReadyProbe]:
    """A probe that names no message can't be looked for in a prompt."""
    usable = [p for p in conversation.probes if p.evidence and p.question.strip()]
    return [given(conversation, probe) for probe in usable]


def automatic(conversation: Conversation) -> list[ReadyProbe]:
    """The question is the user's own at that turn, so it borrows no word from its evidence."""
    messages = conversation.messages
    asked = [position for position, _ in turn_bounds(messages)]
    last_exchange = {now: before for before, now in pairwise(asked)}
    # A tool call's references have their own probes.
    used = {(asked[bisect_left(asked, u.position) - 1], u.value.lower()) for u in uses(messages)}
    return [
        ReadyProbe(
            messages[r.asked_at].text, r.answer, (r.evidence,), "automatic", r.asked_at, r.also
        )
        for r in reuses(messages)
        # An assistant repeats its stock phrases with no need of memory, but not a reference.
        if messages[r.evidence].role != "assistant" or _LIKE_AN_ID.search(r.answer)
        # Every strategy keeps the last exchange, so an answer that is in it tests nothing.
        if max(r.also, default=r.evidence) < last_exchange.get(r.asked_at, r.asked_at)
        if (r.asked_at, r.answer.lower()) not in used
    ]


def references(conversation: Conversation) -> list[ReadyProbe]:
    return [
        ReadyProbe(use.tool, use.value, (use.source,), "reference", use.position, use.holders)
        for use in uses(conversation.messages)
    ]


def interval(kept: int, total: int) -> tuple[float, float]:
    """Where the true share lies, 19 times in 20, if the probes are a fair sample (Wilson's)."""
    z2 = 1.96**2
    spread = math.sqrt(z2 * (kept * (total - kept) / total + z2 / 4))
    low, high = ((kept + z2 / 2 + side) / (total + z2) for side in (-spread, spread))
    return max(0.0, low), min(1.0, high)


def request_for(probe: ReadyProbe, replay: Replay) -> Context:
    if probe.asked_at is None:
        return replay.memory.context(probe.question)
    if probe.is_reference:
        return replay.context_at(_step_of(probe.asked_at, replay))
    return replay.context_at(probe.asked_at)


def _step_of(call: int, replay: Replay) -> int:
    """Where the request ends that the model answered with the call at this position."""
    return replay.steps[bisect_left(replay.steps, call, key=lambda s: s.position) - 1].position


def is_in_prompt(probe: ReadyProbe, position: int, context: Context) -> bool:
    """Whether this message is sent: whole, or as a part that holds the probe's answer."""
    text = context.shortened.get(position)
    whole = text is None or text == context.transcript[position].text
    return context.fates[position] in _SENT and (whole or holds(text or "", probe.answer))


def outcome(probe: ReadyProbe, context: Context, replay: Replay) -> Outcome:
    if probe.is_reference:
        return _reference_outcome(probe, context, replay)
    fates, counts = context.fates, partial(is_in_prompt, probe, context=context)
    for enough in (probe.evidence, *([position] for position in probe.also)):
        if all(map(counts, enough)):
            changed = {fates[i] for i in enough if i in context.shortened}
            why = _SHORTENED if "shortened" in changed else _EXCERPT if changed else _WHOLE
            return Outcome(True, why)
    missing = [i for i in probe.evidence if not counts(i)]
    dropped = [i for i in missing if fates[i] == "dropped"]
    if not dropped:
        if cut := [i for i in missing if fates[i] in _SENT]:
            code = "miss_excerpt" if fates[cut[0]] == "recalled" else "miss_shortened"
            return Outcome(False, Note(code, number=cut[0] + 1))
        summary = context.summary or ""
        if all(_quotes(summary, context.transcript[i].text) for i in missing):
            return Outcome(True, _QUOTED)
        if holds(summary, probe.answer):
            return Outcome(True, _IN_SUMMARY)
        return Outcome(False, Note("miss_summary_guessed") if probe.guessed else _LEFT_OUT)
    lost, past = dropped[0], context.past
    if lost not in past.group(lost)[1]:
        return Outcome(False, Note("miss_unsendable", number=lost + 1, cause=context.reasons[lost]))
    code = "miss_not_recalled" if context.parts["recalled"] else "miss_left_window"
    return Outcome(False, Note(code, number=lost + 1, turn=replay.turn_leaving(lost, len(past))))


def _reference_outcome(probe: ReadyProbe, context: Context, replay: Replay) -> Outcome:
    """Kept if the value is anywhere in the request."""
    fates, value, cut = context.fates, probe.answer, None
    holders = [i for i in probe.also if i < len(fates)]
    for position in reversed(holders):
        if fates[position] in _SENT:
            if position not in context.shortened:
                return Outcome(True, _WHOLE)
            cut = cut or position
    if mentions(searchable(context.summary or ""), value):
        return Outcome(True, _IN_SUMMARY)
    if mentions(searchable(context.system), value):
        return Outcome(True, _WHOLE)
    shortened = (text for i, text in context.shortened.items() if fates[i] in _SENT)
    if any(mentions(searchable(text), value) for text in shortened) or any(
        mentions(searchable(context.sent(i).text), value) for i in holders if fates[i] in _SENT
    ):
        return Outcome(True, _SHORTENED)
    if cut is not None:
        return Outcome(False, Note("miss_reference_cut", number=cut + 1))
    last = max(holders, default=probe.evidence[0])
    if last >= len(fates) or last not in context.transcript.group(last)[1]:
        return Outcome(False, Note("miss_reference_unsendable", number=last + 1))
    step = replay.step_leaving(last, len(fates))
    code = "miss_reference_summary" if fates[last] == "summarized" else "miss_reference"
    return Outcome(False, Note(code, number=last + 1, turn=step.turn if step else 1))


def _quotes(summary: str, message: str) -> bool:
    """Whether each sentence of the message is in the summary, word for word."""
    parts = [part.rstrip(" .!?") for part in sentences(_plain(message))]
    return bool(parts) and all(part and mentions(_plain(summary), part) for part in parts)


@lru_cache(maxsize=8)  # one probe after another reads the same summary
def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


_WHOLE, _IN_SUMMARY, _LEFT_OUT = Note("hit_whole"), Note("hit_summary"), Note("miss_summary")
_SHORTENED, _QUOTED, _EXCERPT = Note("hit_shortened"), Note("hit_quoted"), Note("hit_excerpt")
