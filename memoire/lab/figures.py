"""A strategy's figures over one conversation or many. The pages and the command all show these."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from memoire.errors import Note
from memoire.formats.sides import silent_sides
from memoire.lab.bill import Tariff
from memoire.lab.kept import NO_ANSWER
from memoire.lab.study import Case, Study
from memoire.lab.trial import Trial
from memoire.strategies import BASELINE
from memoire.strategies.base import Strategy

NEARLY_ALL = 0.95
_WORST = 10


@dataclass(frozen=True, kw_only=True)
class Figures:
    strategy: Strategy
    input_tokens: int
    """Summary calls included."""
    output_tokens: int
    peak_tokens: int
    """The largest request for an answer."""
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
    questions_kept: int
    """Of the other probes."""
    harmed: float | None
    """The share of all conversations in which a call lacks one. `None` if no call uses any."""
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

    @property
    def questions(self) -> int:
        return self.probes - self.references


def figures(study: Study, cases: Sequence[Case], strategy: Strategy, tariff: Tariff) -> Figures:
    trials = [study.trial(case, strategy) for case in cases]
    steps = [step for trial in trials for step in trial.steps]
    others = [usage for step in steps for usage in step.other_calls]
    peaks = sorted(max((s.tokens for s in t.steps), default=0) for t in trials)
    probes = [(t, probe) for case, t in zip(cases, trials, strict=True) for probe in case.probes]
    kept = sum(trial.outcomes[probe].kept for trial, probe in probes)
    answers = [trial.answers[probe] for trial, probe in probes if probe in trial.answers]
    references = [trial.outcomes[probe].kept for trial, probe in probes if probe.is_reference]
    harmed = sum(bool(lost_references(case, t)) for case, t in zip(cases, trials, strict=True))
    sent = sum(step.tokens for step in steps) + sum(usage.input_tokens for usage in others)
    spent = sum(map(tariff.spent, steps))
    return Figures(
        strategy=strategy,
        input_tokens=sent,
        output_tokens=sum(s.reply_tokens for s in steps) + sum(u.output_tokens for u in others),
        peak_tokens=peaks[-1],
        requests=len(steps),
        references=len(references),
        questions_kept=kept - sum(references),
        harmed=harmed / len(cases) if references else None,
        harmed_count=harmed,
        summary_calls=sum(len(step.summaries) for step in steps),
        cached_share=sum(map(tariff.cached, steps)) / sent if sent else None,
        cost=spent if tariff.price else None,
        spent=spent,
        probes=len(probes),
        probes_kept=kept,
        evidence_kept=kept / len(probes) if probes else None,
        answered=sum(answer.right for answer in answers) / len(answers) if answers else None,
        cost_per_1000=1000 * spent / len(cases) if tariff.price else None,
        median_peak=round(statistics.median(peaks)),
        p95_peak=peaks[math.ceil(0.95 * len(peaks)) - 1],
        never_limited=statistics.fmean(not any(s.limited for s in t.steps) for t in trials),
        overflowing=sum(tariff.overflow_turn(trial.replay) is not None for trial in trials),
        over_budget=sum(step.over_budget for step in steps),
        past_budget=sum(step.over_budget or step.kept_too_much for step in steps),
    )


def ranked(rows: Sequence[Figures]) -> list[Figures]:
    """The best first: by probes kept, then by cost."""
    return sorted(rows, key=lambda row: (-row.probes_kept, row.spent))


def against_full(study: Study, case: Case, strategy: Strategy, tariff: Tariff) -> list[Note]:
    """When it becomes cheaper than sending everything, and when it overflows."""
    replay, full = study.trial(case, strategy).replay, study.trial(case, BASELINE).replay
    notes = []
    if replay is not full and replay.steps:
        if turn := tariff.cheaper_from(replay, full):
            notes.append(Note("cheaper_from" if tariff.price else "lighter_from", turn=turn))
        elif not any(step.limited for step in replay.steps) and (
            tariff.running_total(replay) == tariff.running_total(full)
        ):
            notes.append(Note("same_as_full"))
        else:
            notes.append(Note("never_cheaper", count=replay.turns))
    if turn := tariff.overflow_turn(replay):
        notes.append(Note("overflows_at", turn=turn, window=tariff.window))
    return notes


def share_within(study: Study, cases: Sequence[Case], budget: int) -> float:
    """The share of conversations that, sent whole, never reach this budget."""
    trials = [study.trial(case, BASELINE) for case in cases]
    return statistics.fmean(all(step.tokens <= budget for step in t.steps) for t in trials)


@dataclass(frozen=True)
class Lost:
    """A reference that a tool call uses, and that was not in the request before it."""

    call: str
    """The tool's name."""
    position: int
    """The call's."""
    value: str
    why: Note
    """When it left."""


def lost_references(case: Case, trial: Trial) -> tuple[Lost, ...]:
    return tuple(
        Lost(probe.question, probe.asked_at or 0, probe.answer, trial.outcomes[probe].why)
        for probe in case.probes
        if probe.is_reference and not trial.outcomes[probe].kept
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
    """Probes lost, references included."""
    lost: tuple[Lost, ...]


def worst(study: Study, cases: Sequence[Case], strategy: Strategy) -> list[WorstCase]:
    """Those in which this strategy loses most references, then most probes; then the largest."""
    found = []
    for number, case in enumerate(cases, start=1):
        steps = study.trial(case, BASELINE).steps
        trial = study.trial(case, strategy)
        misses = sum(not trial.outcomes[probe].kept for probe in case.probes)
        turns = sum(message.role == "user" for message in case.conversation.messages)
        peak = max((step.tokens for step in steps), default=0)
        lost = lost_references(case, trial)
        found.append(WorstCase(number, case.conversation.title, turns, peak, misses, lost))
    found.sort(key=lambda each: (-len(each.lost), -each.misses, -each.peak_tokens))
    return found[:_WORST]


def caveats(study: Study, cases: Sequence[Case], rows: Sequence[Figures]) -> list[Note]:
    """What the figures rest on, where a reader could take them for more."""
    origins = [probe.origin for case in cases for probe in case.probes]
    notes = [] if origins else [Note("no_probes")]
    if count := origins.count("automatic"):
        notes.append(Note("automatic_probes", count=count, total=len(origins)))
    if count := sum(not p.evidence for case in cases for p in case.conversation.probes):
        notes.append(Note("probes_without_evidence", count=count))
    notes += _about_tools(study, cases)
    if study.summaries_simulated and any(row.summary_calls for row in rows):
        notes.append(Note("readers_summaries"))
    if count := max((row.over_budget for row in rows), default=0):
        notes.append(Note("questions_over_budget", count=count))
    notes += _unanswered(study, cases, [row.strategy for row in rows])
    too_much = (type(row.strategy).__name__ for row in rows if row.past_budget > row.over_budget)
    return notes + [Note("kept_too_much", strategy=name) for name in dict.fromkeys(too_much)]


def _about_tools(study: Study, cases: Sequence[Case]) -> list[Note]:
    bare = [case for case in cases if not study.tools_of(case)]
    notes = [Note("tools_estimated")] if len(bare) < len(cases) else []
    if count := sum(case.calls_tools for case in bare):
        notes.append(Note("schemas_missing", count=count))
    return notes


def _unanswered(study: Study, cases: Sequence[Case], strategies: Sequence[Strategy]) -> list[Note]:
    """The probes that the model declined, and those that it has yet to be asked."""
    trials = [(case, study.trial(case, strategy)) for case in cases for strategy in strategies]
    pairs = [
        (case, p, trial, trial.answers.get(p))
        for case, trial in trials
        for p in case.probes
        if not p.is_reference
    ]
    declined = {(c, p): p.question for c, p, _, said in pairs if said and said.failure in NO_ANSWER}
    notes = []
    if declined:
        questions = [f"“{' '.join(q.split())[:80]}”" for q in declined.values()]
        notes.append(Note("probes_declined", count=len(declined), questions=_first_of(questions)))
    unasked = {(case, probe) for case, probe, _, said in pairs if not said}
    if unasked and any(said for *_, said in pairs):
        notes.append(Note("probes_unasked", count=len(unasked)))
    if waiting := {(case, probe) for case, probe, trial, _ in pairs if probe in trial.waiting}:
        notes.append(Note("probes_waiting", count=len(waiting)))
    return notes


def incomplete(cases: Sequence[Case]) -> list[Note]:
    """The conversations in which the user or the assistant says nothing."""
    lacking: dict[str, list[int]] = {}
    for number, case in enumerate(cases, start=1):
        if silent := silent_sides(case.conversation):
            lacking.setdefault("text" if silent[1:] else silent[0], []).append(number)
    if len(cases) == 1:
        return [Note(f"without_{kind}") for kind in lacking]
    return [
        Note(f"some_without_{kind}", count=len(numbers), numbers=_first_of(numbers))
        for kind, numbers in lacking.items()
    ]


def _first_of(listed: Sequence[object]) -> str:
    return ", ".join(map(str, listed[:_WORST])) + "…" * (len(listed) > _WORST)
