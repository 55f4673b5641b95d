"""Probes: ask a question, and see whether the messages that answer it are still in the prompt."""

import re
from dataclasses import dataclass
from typing import Literal

from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.probes.automatic import reuses
from memoire.lab.probes.judge import gist, holds
from memoire.lab.replay import Replay
from memoire.prompt.context import Context

Origin = Literal["file", "user", "automatic"]
_REFERENCE = re.compile(r"[0-9]{5}|[A-Z#]-?[0-9]{3}|[A-Z][0-9]+[A-Z]")
_SENT = ("kept", "shortened", "recalled")


@dataclass(frozen=True)
class ReadyProbe:
    """A `Probe` that is ready to ask: it has an answer to look for, an origin and a turn."""

    question: str
    answer: str
    evidence: tuple[int, ...]
    origin: Origin
    asked_at: int | None = None
    """The position of the stored question that it is. `None` puts it at the end."""
    also: tuple[int, ...] = ()
    """Other messages that hold the answer, any of which will do."""


@dataclass(frozen=True, slots=True)
class Outcome:
    kept: bool
    why: Note


def given(conversation: Conversation, probe: Probe, origin: Origin = "file") -> ReadyProbe:
    told = " ".join(conversation.messages[i].text for i in probe.evidence)
    answer = probe.answer or gist(told, probe.question)
    return ReadyProbe(probe.question, answer, tuple(probe.evidence), origin)


def from_file(conversation: Conversation) -> list[ReadyProbe]:
    """A probe that names no message can't be looked for in a prompt."""
    usable = [p for p in conversation.probes if p.evidence and p.question.strip()]
    return [given(conversation, probe) for probe in usable]


def automatic(conversation: Conversation) -> list[ReadyProbe]:
    """The question is the user's own at that turn, so it borrows no word from its evidence."""
    messages = conversation.messages
    return [
        ReadyProbe(
            messages[r.asked_at].text, r.answer, (r.evidence,), "automatic", r.asked_at, r.also
        )
        for r in reuses(messages)
        # An assistant repeats its stock phrases with no need of memory, but not a reference.
        if messages[r.evidence].role != "assistant" or _REFERENCE.search(r.answer)
    ]


def request_for(probe: ReadyProbe, replay: Replay) -> Context:
    if probe.asked_at is None:
        return replay.memory.context(probe.question)
    return replay.context_at(probe.asked_at)


def outcome(probe: ReadyProbe, context: Context, replay: Replay) -> Outcome:
    fates = context.fates

    def counts(position: int) -> bool:
        text = context.shortened.get(position)
        whole = text is None or text == context.transcript[position].text
        return fates[position] in _SENT and (whole or holds(text or "", probe.answer))

    for enough in (probe.evidence, *([position] for position in probe.also)):
        if all(map(counts, enough)):
            return Outcome(True, _SHORTENED if context.shortened.keys() & enough else _WHOLE)
    missing = [i for i in probe.evidence if not counts(i)]
    dropped = [i for i in missing if fates[i] == "dropped"]
    if not dropped:
        if cut := [i for i in missing if fates[i] in _SENT]:
            return Outcome(False, Note("miss_shortened", number=cut[0] + 1))
        kept = holds(context.summary or "", probe.answer)
        return Outcome(kept, _IN_SUMMARY if kept else _LEFT_OUT)
    lost, past = dropped[0], context.past
    if lost not in past.group(lost)[1]:
        return Outcome(False, Note("miss_unsendable", number=lost + 1, cause=context.reasons[lost]))
    code = "miss_not_recalled" if context.parts["recalled"] else "miss_left_window"
    return Outcome(False, Note(code, number=lost + 1, turn=replay.turn_leaving(lost, len(past))))


_WHOLE, _IN_SUMMARY, _LEFT_OUT = Note("hit_whole"), Note("hit_summary"), Note("miss_summary")
_SHORTENED = Note("hit_shortened")
