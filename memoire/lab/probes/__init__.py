"""Probes: questions that test what a strategy keeps. A `Case` is a conversation with its probes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.probes.judge import gist, holds
from memoire.lab.probes.sampling import sampled
from memoire.lab.probes.tool_calls import edits, uses
from memoire.lab.recorded import Logged, logged_in, models_in
from memoire.messages import is_an_agents, observations_in, task_in

Origin = Literal["file", "user", "written", "automatic", "reference", "edit", "task"]
FEW = 100
"""Under so many probes, a share is shown with its interval."""
ENOUGH = 32
"""With fewer questions of the user's own, advice is also tested on automatic ones."""


@dataclass(frozen=True)
class ReadyProbe:
    """A `Probe` that is ready to ask: it has an answer to look for, an origin and a turn."""

    question: str
    """For a reference or an edit, the name of the tool that is called with it."""
    answer: str
    evidence: tuple[int, ...]
    origin: Origin
    asked_at: int | None = None
    """The position of the call that needs it. `None` for a question, which is asked at the end."""
    also: tuple[int, ...] = field(default=(), hash=False)
    """For a reference: the messages that hold it, any of which will do."""
    guessed: bool = False
    """Whether its file gave no answer, so that one was taken from the evidence."""
    stray: bool = False
    """Whether its answer is not in its evidence."""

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
    stray = origin != "automatic" and bool(probe.answer) and not holds(told, answer)
    evidence = tuple(probe.evidence)
    return ReadyProbe(
        probe.question, answer, evidence, origin, guessed=not probe.answer, stray=stray
    )


def from_file(conversation: Conversation) -> list[ReadyProbe]:
    """A probe that names no message can't be looked for in a prompt."""
    usable = [p for p in conversation.probes if p.evidence and p.question.strip()]
    return [given(conversation, probe) for probe in usable]


def automatic(conversation: Conversation) -> list[ReadyProbe]:
    return [given(conversation, probe, "automatic") for probe in sampled(conversation.messages)]


def needs(conversation: Conversation) -> list[ReadyProbe]:
    """What an agent's calls need: the user's task, references, and the lines that edits quote."""
    messages = conversation.messages
    calls = [position for position, message in enumerate(messages) if message.tool_calls]
    calls = calls or sorted(position - 1 for position in observations_in(messages))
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


class Score(NamedTuple):
    kept: int = 0
    total: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Score":
        listed = list(outcomes)
        return cls(sum(listed), len(listed))

    @property
    def share(self) -> float:
        return self.kept / self.total if self.total else 1

    @property
    def interval(self) -> tuple[float, float]:
        return interval(*self) if self.total else (0, 1)


@dataclass(eq=False)
class Case:
    """A conversation and its probes: the file's or else automatic ones, and an agent's needs."""

    conversation: Conversation
    probes: list[ReadyProbe]
    example: tuple[str, str] | None = None
    """The topic and the language, if its messages are those of one of our examples."""
    spare: list[ReadyProbe] = field(default_factory=list)
    """Automatic probes beside too few of the user's own. They test the advice, and no figure."""
    struck: set[ReadyProbe] = field(default_factory=set)
    """They stay out when the chat goes on."""

    @classmethod
    def of(cls, conversation: Conversation) -> "Case":
        own = from_file(conversation)
        made = automatic(conversation) if len(own) < ENOUGH else []
        if {(p.question, p.answer) for p in made} & {(p.question, p.answer) for p in own}:
            made = []  # the file holds those that its user chose to keep
        return cls(conversation, (own or made) + needs(conversation), spare=made if own else [])

    @property
    def tested(self) -> list[ReadyProbe]:
        return list(dict.fromkeys([*self.probes, *self.spare]))

    @property
    def questions(self) -> list[ReadyProbe]:
        return [probe for probe in self.tested if not probe.is_need]

    @property
    def held_out(self) -> set[ReadyProbe]:
        """Every other question. Advice is chosen without them, and then measured on them."""
        questions = self.questions
        own = [probe for probe in questions if probe.origin != "automatic"]
        made = [probe for probe in questions if probe.origin == "automatic"]
        # A few of the user's own say what must be kept, so the choice sees them all.
        return {*made[1::2], *(() if made and len(own) < ENOUGH else own[1::2])}

    @cached_property
    def is_an_agents(self) -> bool:
        return is_an_agents(self.conversation.messages)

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

    def add(self, probe: Probe, origin: Origin) -> None:
        """It joins the conversation's own, which are saved with it."""
        if probe not in (listed := self.conversation.probes):
            self.conversation = replace(self.conversation, probes=[*listed, probe])
            self.probes.append(given(self.conversation, probe, origin))

    def strike(self, probe: ReadyProbe) -> None:
        self.struck.add(probe)
        self.probes = [each for each in self.probes if each != probe]
        self.spare = [each for each in self.spare if each != probe]
        held = self.conversation
        others = [p for p in held.probes if not p.evidence or given(held, p, probe.origin) != probe]
        self.conversation = replace(held, probes=others)

    def take_written(self, written: Iterable[Probe]) -> None:
        """A model's questions take the place of the automatic ones."""
        self.probes, self.spare = [p for p in self.probes if p.origin != "automatic"], []
        for probe in written:
            self.add(probe, "written")
        if len(self.questions) < ENOUGH:
            self.spare = self.automatic()

    def automatic(self) -> list[ReadyProbe]:
        return [probe for probe in automatic(self.conversation) if probe not in self.struck]

    def with_questions(self) -> Conversation:
        """The conversation with every question that tests it, for a file."""
        made = [p for p in self.questions if p.origin == "automatic"]
        listed = [Probe(probe.question, probe.answer, list(probe.evidence)) for probe in made]
        return replace(self.conversation, probes=[*self.conversation.probes, *listed])

    def grown(self, conversation: Conversation) -> "Case":
        """The case of a chat that has changed. If it only went on, its probes stay as they are."""
        held = self.conversation
        if conversation.probes != held.probes or not (held.probes or self.struck):
            return Case.of(conversation)
        if conversation.messages[: len(held.messages)] != held.messages:
            return Case.of(conversation)
        stay = [probe for probe in self.questions if probe.origin != "automatic"]
        case = Case(conversation, stay + needs(conversation), struck=self.struck)
        if any(probe.origin == "automatic" for probe in self.probes) or not stay:
            case.probes[:0] = case.automatic()
        elif self.spare:
            case.spare = case.automatic()
        return case


def logged_model(cases: Iterable[Case]) -> str | None:
    """The model that their logs name most, if they name one."""
    return next(iter(models_in(each for case in cases for each in case.logged)), None)
