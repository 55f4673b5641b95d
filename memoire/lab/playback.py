"""A replay, call by call: what it has cost so far, and when it loses each fact."""

from dataclasses import dataclass
from itertools import groupby, takewhile

from memoire.lab.bill import Tariff
from memoire.lab.probes import ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.replay import Replay
from memoire.prompt.context import Context, Fate


@dataclass(frozen=True)
class Track:
    replay: Replay
    spent: list[float]
    """After each call: dollars or, with no known price, tokens."""
    lost: dict[ReadyProbe, int]
    """The facts that it ends without, each with the first call that lacks it for good, from 0."""

    @classmethod
    def of(cls, replay: Replay, tariff: Tariff, facts: list[ReadyProbe]) -> "Track":
        losses = ((fact, _lost_at(fact, replay)) for fact in facts)
        lost = {fact: call for fact, call in losses if call is not None}
        return cls(replay, tariff.running_total(replay), lost)

    def context(self, call: int) -> Context:
        return self.replay.context_at(self.replay.steps[call].position)


def _lost_at(fact: ReadyProbe, replay: Replay) -> int | None:
    if replay.outcomes[fact].kept:
        return None
    steps = replay.steps
    in_summary = {each.covers: holds(each.text, fact.answer) for each in replay.summaries}
    lacking = takewhile(
        lambda step: (
            any(map(step.leaves_out, fact.evidence)) and not in_summary.get(step.summarized)
        ),
        reversed(steps),
    )
    count = sum(1 for _ in lacking)
    return len(steps) - count if count else None


def runs_of(context: Context) -> list[tuple[Fate, int]]:
    """The fates of the messages in order, each with how many in a row share it."""
    return [(fate, sum(1 for _ in run)) for fate, run in groupby(context.fates)]
