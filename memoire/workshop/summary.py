"""The rolling summary: what each round keeps, loses and costs."""

from dataclasses import dataclass

from memoire.errors import Note
from memoire.lab.examples import TOPICS, example
from memoire.lab.probes import Case
from memoire.lab.probes.judge import holds
from memoire.lab.replay import Setup as ReplaySetup
from memoire.lab.replay import replay
from memoire.prompt.context import Context
from memoire.strategies.summary import Summary
from memoire.workshop.lesson import Knob, Lesson, Result, Setup


@dataclass(frozen=True)
class Fold:
    """One time that older messages were folded into the summary."""

    turn: int
    summary: str
    tokens: int
    """What its calls read and wrote."""
    facts: list[bool | None]
    """For each probe: in the summary, lost by it, or `None` while still word for word."""


def run(setup: Setup) -> Result[list[Fold]]:
    conversation = example(setup.knobs["topic"], setup.language)
    strategy = Summary(max_tokens=setup.knobs["max_tokens"])
    contexts: list[Context] = []
    played = replay(Case(conversation, []), strategy, ReplaySetup(setup.model), contexts.append)
    rounds = []
    for turn, context in enumerate(contexts, start=1):
        if context.calls and context.summary:
            folded = {i for i, fate in enumerate(context.fates) if fate == "summarized"}
            facts = [
                holds(context.summary, probe.answer or "") if folded >= {*probe.evidence} else None
                for probe in conversation.probes
            ]
            rounds.append(Fold(turn, context.summary, context.calls.tokens, facts))
    last = rounds[-1].facts if rounds else []
    kept, lost = last.count(True), last.count(False)
    return Result(
        "all_facts" if not lost else "most_facts" if kept > lost else "few_facts",
        Note(
            "summary_found",
            count=len(rounds),
            tokens=sum(r.tokens for r in rounds),
            kept=kept,
            total=kept + lost,
        ),
        rounds,
        conversation,
        {"strategy": "summary", "k": None, "max_tokens": setup.knobs["max_tokens"]},
        printed=[each.summary for each in rounds],
        summaries=played.summaries,
    )


LESSON = Lesson(
    "summary",
    {"topic": Knob(TOPICS, TOPICS[0]), "max_tokens": Knob((300, 400, 600, 800, 1200, 2000), 400)},
    ("all_facts", "most_facts", "few_facts"),
    run,
)
