"""A `Row` is one strategy's figures, over one conversation or many."""

import math
import statistics
import textwrap
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from memoire.errors import Note
from memoire.lab.bill import Tariff
from memoire.lab.calibration import Calibration, calibration_of
from memoire.lab.probes import Case, ReadyProbe, Score
from memoire.lab.replay import Replay, Setup, packed
from memoire.lab.steps import Step
from memoire.strategies.base import Strategy

_WORST, _LONG = 10, 20


@dataclass(frozen=True, kw_only=True)
class Row:
    strategy: Strategy
    replays: Sequence[Replay] = field(repr=False, compare=False)
    tariff: Tariff = field(repr=False)
    input_tokens: int
    """Summary calls included."""
    output_tokens: int
    peak_tokens: int
    """The largest request for an answer, in the provider's tokens like all the figures."""
    requests: int
    """The model calls replayed, summaries apart."""
    summary_calls: int
    cached_share: float | None
    cost: float | None
    spent: float
    """The cost or, where the price is unknown, the tokens: what settings are ranked by."""
    probes: int
    probes_kept: int
    evidence_kept: float | None
    references: int
    """How many of the probes are values that a tool call uses."""
    needs: int
    """Those, the edits, and the tasks: all that an agent's calls need."""
    edits: int
    blind_edits: int
    """Those that quote a line which the request lacks."""
    tasks_lost: int
    questions_kept: int
    """Of the probes that are no needs."""
    chosen_on: Score
    """The questions that advice may look at."""
    own: Score
    """Those of them that are the user's own."""
    held_out: Score
    """The other questions."""
    last_exchange: float
    """The share of calls that see the last exchange, or an agent's latest step, whole."""
    harmed: float | None
    """The share of all conversations in which a call lacks a need. `None` if there is no need."""
    harmed_count: int
    answered: float | None
    """Of the probes that have been put to a model. `None` until one has."""
    cost_per_1000: float | None
    median_peak: int
    p95_peak: int
    never_limited: float
    """The share of conversations that never reach the strategy's limits."""
    overflowing: int
    """How many conversations overflow the model's window."""
    over_budget: int
    """How many calls are too large for the budget on their own."""
    past_budget: int
    """Those, and the calls in which the strategy itself kept too much."""

    @classmethod
    def of(cls, replays: Sequence[Replay], tariff: Tariff) -> "Row":
        """From one strategy's replay of each conversation."""
        calls = [replay.steps for replay in replays]
        steps = [step for each in calls for step in each]
        ledger = tariff.bill(replays)
        peaks = sorted(max(tariff.sizes(replay), default=0) for replay in replays)
        probes = [(probe, r.outcomes[probe].kept) for r in replays for probe in r.probes]
        kept = sum(is_kept for _, is_kept in probes)
        needs = Counter((probe.origin, is_kept) for probe, is_kept in probes if probe.is_need)
        answers = [r.answers[p].right for r in replays for p in r.probes if p in r.answers]
        harmed = sum(bool(_lost(replay)) for replay in replays)
        seen: list[tuple[str, bool]] = []
        unseen: list[bool] = []
        for replay in replays:
            held_out = replay.case.held_out
            for probe in replay.case.questions:
                if outcome := replay.outcomes.get(probe):
                    if probe in held_out:
                        unseen.append(outcome.kept)
                    else:
                        seen.append((probe.origin, outcome.kept))
        sent, spent = ledger.input_tokens, ledger.spent
        return cls(
            strategy=replays[0].strategy,
            replays=replays,
            tariff=tariff,
            input_tokens=sent,
            output_tokens=ledger.output_tokens,
            peak_tokens=peaks[-1],
            requests=len(ledger.of("answer", "aside")),
            summary_calls=len(ledger.of("summary")),
            cached_share=ledger.cached_tokens / sent if sent else None,
            cost=spent if tariff.price else None,
            spent=spent,
            probes=len(probes),
            probes_kept=kept,
            evidence_kept=kept / len(probes) if probes else None,
            references=needs["reference", True] + needs["reference", False],
            needs=needs.total(),
            edits=needs["edit", True] + needs["edit", False],
            blind_edits=needs["edit", False],
            tasks_lost=needs["task", False],
            questions_kept=sum(is_kept for probe, is_kept in probes if not probe.is_need),
            chosen_on=Score.of(is_kept for _, is_kept in seen),
            own=Score.of(is_kept for origin, is_kept in seen if origin != "automatic"),
            held_out=Score.of(unseen),
            last_exchange=_last_exchange(calls),
            harmed=harmed / len(replays) if needs else None,
            harmed_count=harmed,
            answered=statistics.fmean(answers) if answers else None,
            cost_per_1000=1000 * spent / len(replays) if tariff.price else None,
            median_peak=round(statistics.median(peaks)),
            p95_peak=peaks[math.ceil(0.95 * len(peaks)) - 1],
            never_limited=statistics.fmean(not any(s.limited for s in each) for each in calls),
            overflowing=sum(tariff.overflow(replay) is not None for replay in replays),
            over_budget=sum(step.over_budget for step in steps),
            past_budget=sum(bool(step.over_budget or step.kept_too_much) for step in steps),
        )

    @property
    def questions(self) -> int:
        return self.probes - self.needs

    @property
    def judged(self) -> Score:
        """The lowest score that the choice sees: many needs would hide a few lost questions."""
        scores = [score for score in (self.chosen_on, self.own, self.needs_kept) if score.total]
        return min(scores, key=lambda score: score.share, default=Score())

    @property
    def needs_kept(self) -> Score:
        return Score(self.probes_kept - self.questions_kept, self.needs)

    @property
    def cases(self) -> list[Case]:
        return [replay.case for replay in self.replays]

    @property
    def setup(self) -> Setup:
        return self.replays[0].setup

    @cached_property
    def as_run(self) -> "Row | None":
        """For the row that sends everything: what was sent, if a program compacted its past."""
        fits = list(map(calibration_of, self.replays))
        if not any(fit.compactions for fit in fits):
            return None
        return replace(Row.of(list(map(_as_run, self.replays, fits)), self.tariff), overflowing=0)

    def only(self, cases: Collection[Case]) -> "Row":
        """The same over some of its conversations."""
        replays = [replay for replay in self.replays if replay.case in cases]
        return self if len(replays) == len(self.replays) else Row.of(replays, self.tariff)

    def share_within(self, budget: int) -> float:
        """The share of its conversations in which no request is larger than this."""
        return statistics.fmean(all(s.tokens <= budget for s in r.steps) for r in self.replays)


def _last_exchange(calls: Sequence[Sequence[Step]]) -> float:
    """Over all the conversations, or in the worst of the long ones."""
    each = [[step.sees_latest for step in steps if step.sees_latest is not None] for steps in calls]
    long = [seen for seen in each if len(seen) >= _LONG]
    return min(Score.of(seen).share for seen in [[x for seen in each for x in seen], *long])


def _as_run(replay: Replay, fit: Calibration) -> Replay:
    steps = [
        step._replace(tokens=sent.tokens, repeated=sent.repeated or 0, resumed=sent.repeated or 0)
        for step, sent in zip(replay.steps, fit.sent, strict=False)
    ]
    return replace(replay, packed_steps=packed(steps)) if fit.compactions else replay


def ranked(rows: Sequence[Row]) -> list[Row]:
    """The best first: by probes kept, then by cost."""
    return sorted(rows, key=lambda row: (-row.probes_kept, row.spent))


@dataclass(frozen=True)
class Lost:
    """What a call needed, and was not in the request before it."""

    call: str
    """The tool's name. For the task, which every call needs, it is empty."""
    position: int
    """The call's."""
    value: str
    why: Note
    """When it left."""


def _in_short(probe: ReadyProbe) -> str:
    if probe.origin == "reference":
        return probe.answer
    return (
        textwrap.shorten(probe.answer[:200], 60, placeholder=" …").lstrip(" …") or probe.answer[:60]
    )


def _lost(replay: Replay) -> tuple[Lost, ...]:
    return tuple(
        Lost(probe.question, probe.asked_at or 0, _in_short(probe), replay.outcomes[probe].why)
        for probe in replay.probes
        if probe.is_need and not replay.outcomes[probe].kept
    )


@dataclass(frozen=True)
class WorstCase:
    number: int
    """The conversation's, from 1."""
    title: str
    turns: int
    peak_tokens: int
    """When everything is sent."""
    misses: int
    """Probes lost, needs included."""
    lost: tuple[Lost, ...]


def worst(row: Row, full: Row) -> list[WorstCase]:
    """The conversations in which it loses most needs, then most probes; then the largest."""
    found = []
    for number, (replay, whole) in enumerate(zip(row.replays, full.replays, strict=True), start=1):
        conversation = replay.case.conversation
        misses = sum(not replay.outcomes[probe].kept for probe in replay.probes)
        turns = sum(message.role == "user" for message in conversation.messages)
        peak = max(full.tariff.sizes(whole), default=0)
        lost = _lost(replay)
        found.append(WorstCase(number, conversation.title, turns, peak, misses, lost))
    found.sort(key=lambda each: (-len(each.lost), -each.misses, -each.peak_tokens))
    return found[:_WORST]
