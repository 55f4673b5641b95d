"""Probes: questions that test what a strategy keeps. A `Case` is a conversation with its probes."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.probes.judge import gist
from memoire.lab.probes.reuses import reuses
from memoire.lab.probes.tool_calls import edits, uses
from memoire.lab.recorded import Logged, logged_in, models_in
from memoire.messages import task_in, turn_bounds

Origin = Literal["file", "user", "automatic", "reference", "edit", "task"]
FEW = 100
"""Under so many probes, a share is shown with its interval."""
_LIKE_AN_ID = re.compile(r"[0-9]{5}|[A-Z#]-?[0-9]{3}|[A-Z][0-9]+[A-Z]")


@dataclass(frozen=True)
class ReadyProbe:
    """A `Probe` that is ready to ask: it has an answer to look for, an origin and a turn."""

    question: str
    """For a reference or an edit, the name of the tool that is called with it."""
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
    def is_need(self) -> bool:
        """Whether an agent's call needs it. It is then looked for in the request, never asked."""
        return self.origin in ("reference", "edit", "task")


@dataclass(frozen=True, slots=True)
class Outcome:
    """Whether a probe's evidence was in the prompt."""

    kept: bool
    why: Note


@dataclass(frozen=True)
class ProbeAnswer:
    """What a model replied to a probe."""

    text: str
    right: bool
    """Whether the expected answer is in its text."""
    failure: str | None = None
    """Why there is no text: `context_overflow`, or one of `NO_ANSWER`."""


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


def needs(conversation: Conversation) -> list[ReadyProbe]:
    """What an agent's calls need: the user's task, references, and the lines that edits quote."""
    messages = conversation.messages
    calls = [position for position, message in enumerate(messages) if message.tool_calls]
    task = [i for i in task_in(messages) if calls and i < calls[-1]]
    found = (
        [ReadyProbe("", messages[task[-1]].text, tuple(task), "task", calls[-1])] if task else []
    )
    found += [
        ReadyProbe(use.tool, use.value, (use.source,), "reference", use.position, use.holders)
        for use in uses(messages)
    ]
    return found + [
        ReadyProbe(edit.tool, edit.value, edit.holders, "edit", edit.position)
        for edit in edits(messages)
    ]


def interval(kept: int, total: int) -> tuple[float, float]:
    """Where the true share lies, 19 times in 20, if the probes are a fair sample (Wilson's)."""
    z2 = 1.96**2
    spread = math.sqrt(z2 * (kept * (total - kept) / total + z2 / 4))
    low, high = ((kept + z2 / 2 + side) / (total + z2) for side in (-spread, spread))
    return max(0.0, low), min(1.0, high)


@dataclass(eq=False)
class Case:
    """A conversation and its probes: the file's or else automatic ones, and an agent's needs."""

    conversation: Conversation
    probes: list[ReadyProbe]
    example: tuple[str, str] | None = None
    """The topic and the language, if its messages are those of one of our examples."""

    @classmethod
    def of(cls, conversation: Conversation) -> "Case":
        asked = from_file(conversation) or automatic(conversation)
        return cls(conversation, asked + needs(conversation))

    @cached_property
    def logged(self) -> list[Logged]:
        """The model calls that its file tells of."""
        return list(logged_in(self.conversation.messages))

    @property
    def has_usage(self) -> bool:
        return any(each.call.input_tokens for each in self.logged)

    @property
    def calls_tools(self) -> bool:
        return any(message.tool_calls for message in self.conversation.messages)

    @property
    def left_out(self) -> list[Note]:
        """The notes on its file, but for those on a silent side, which a report gives apart."""
        return [
            n for n in self.conversation.notes if n.code not in ("read_empty", "read_one_sided")
        ]

    def grown(self, conversation: Conversation) -> "Case":
        """The case of a chat that has changed. If it only went on, its probes stay as they are."""
        held = self.conversation
        if conversation.probes != held.probes or not held.probes:
            return Case.of(conversation)
        if conversation.messages[: len(held.messages)] != held.messages:
            return Case.of(conversation)
        stay = [probe for probe in self.probes if probe.origin in ("file", "user")]
        had_automatic = any(probe.origin == "automatic" for probe in self.probes)
        found = automatic(conversation) if had_automatic else []
        return Case(conversation, found + stay + needs(conversation))


def logged_model(cases: Iterable[Case]) -> str | None:
    """The model that their logs name most, if they name one."""
    return next(iter(models_in(each for case in cases for each in case.logged)), None)
