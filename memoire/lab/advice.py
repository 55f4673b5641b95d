"""From the settings that were replayed to a decision, with its saving, its risk and its reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from memoire.errors import Note
from memoire.lab.bill import Tariff
from memoire.lab.figures import NEARLY_ALL, Figures, caveats, figures, share_within
from memoire.lab.goal import (
    DEFAULT_KEEP,
    DEFAULT_MIN_SAVING,
    MOST_HARMED,
    Goal,
    harms_too_many,
    saving,
)
from memoire.lab.probes import FEW, interval
from memoire.lab.rules_of_thumb import USUAL_BUDGET, Rule, rules
from memoire.lab.study import Case, Study
from memoire.lab.wording import Worded, dollars, setting_of
from memoire.strategies import BASELINE
from memoire.strategies.base import Strategy

_DOUBTS = ("no_probes", "readers_summaries", "probes_waiting", "schemas_missing")
_MARKS = ("kept_too_much", "questions_over_budget")
_CHEAP = 0.4
"""The cache "makes it cheap" when it takes this share off the bill."""


@dataclass(frozen=True)
class Advice:
    sweep: list[Figures]
    best: Figures | None
    """`None` when no setting will do."""
    decision: Note
    """One sentence: what to do, what it saves and what it risks."""
    reasons: list[Note]
    rules: list[Rule]
    provisional: list[Note]
    """Why it may not hold on a real model. Empty if nothing was simulated."""
    examined: Figures | None
    """The setting whose losses are worth a look: the best, or the cheaper one turned down."""

    @property
    def saving(self) -> float | None:
        """As a share of the bill for sending everything."""
        return saving(self.best, self.sweep[0]) if self.best else None


def advise(
    study: Study,
    cases: Sequence[Case],
    swept: Sequence[Strategy],
    tariff: Tariff,
    keep: float = DEFAULT_KEEP,
    min_saving: float = DEFAULT_MIN_SAVING,
) -> Advice:
    """From a study that has run these settings, the baseline first."""
    sweep = [figures(study, cases, strategy, tariff) for strategy in swept]
    choice = _Choice(study, cases, tariff, Goal(keep, min_saving), sweep)
    best, full = choice.best, choice.full
    # A summary that lost may have lost only because it was the reader's.
    rivals = [row for row in sweep if best is None or row.spent <= best.spent]
    if best is full:
        rivals = [row for row in rivals if row is full or choice.goal.saves_enough(row, full)]
    doubts = _DOUBTS if full.references else (*_DOUBTS, "automatic_probes")
    return Advice(
        sweep,
        best,
        choice.decision(),
        choice.reasons(),
        rules(study, cases, sweep, best, tariff, choice.goal),
        [note for note in caveats(study, cases, rivals) if note.code in doubts],
        (choice.turned_down or choice.tightest or best) if best in (None, full) else best,
    )


class _Choice:
    """The best of the rows, and the words for it."""

    def __init__(
        self, study: Study, cases: Sequence[Case], tariff: Tariff, goal: Goal, sweep: list[Figures]
    ) -> None:
        self.study, self.cases, self.tariff, self.goal = study, cases, tariff, goal
        self.full = full = sweep[0]
        self.others = [row for row in sweep[1:] if not row.overflowing]
        enough = [row for row in self.others if goal.keeps_enough(row)]
        self.cheapest = min(enough, key=lambda row: (row.spent, -row.probes_kept), default=None)
        # Tool results make requests grow without end, so an agent may need a cap at any price.
        capped = [row for row in enough if full.references and row.peak_tokens < full.peak_tokens]
        self.tightest = min(capped, key=lambda row: (row.peak_tokens, row.spent), default=None)
        self.within = share_within(study, cases, USUAL_BUDGET)
        self.short = len(cases) > 1 and self.within >= NEARLY_ALL
        self.best: Figures | None = full
        if full.overflowing or (
            self.cheapest and goal.saves_enough(self.cheapest, full) and not self.short
        ):
            self.best = self.cheapest
        self.turned_down = self._turned_down([row for row in self.others if row not in enough])

    def _turned_down(self, losing: list[Figures]) -> Figures | None:
        """The safest of the settings that would be advised, if they kept enough."""
        rival = self.best or self.full
        cheaper = [row for row in losing if row.probes and row.spent < rival.spent]
        if self.best is self.full:
            worth_it = [row for row in cheaper if self.goal.saves_enough(row, rival)]
            if not worth_it:
                return min(cheaper, key=lambda row: row.spent, default=None)
            cheaper = worth_it
        rows = cheaper if self.best else [row for row in losing if row.probes]
        return min(rows, key=lambda r: (r.harmed_count, -r.probes_kept, r.spent), default=None)

    def decision(self) -> Note:
        best, full = self.best, self.full
        if best is None:
            code = "decision_none" if full.probes else "decision_none_known"
            return Note(code, window=self.tariff.window)
        if best is full and self.opting_in:
            cost = self._cost(self.opting_in)
            return Note("decision_opt_in", cost=cost, saving=saving(self.opting_in, full))
        if best is full:
            code = "decision_cached" if self._cache_saving() >= _CHEAP else "decision_full"
            return Note(code, cost=self._cost(full), why=self._why_full())
        said = {"setting": setting_of(best), "cost": self._cost(best), "risk": self._risk(best)}
        if full.overflowing:
            return Note("decision_must_cut", **said)
        return Note("decision_use", saving=saving(best, full), **said)

    def reasons(self) -> list[Note]:
        best, full, notes = self.best, self.full, []
        if best is full:
            notes += self._for_full()
        elif best:
            if cached := self.opting_in:
                cost = self._cost(cached)
                notes.append(Note("advice_opt_in", cost=cost, saving=saving(cached, best)))
            notes += self._for_forgetting(best)
        if row := self.turned_down:
            said = {"setting": setting_of(row), "loss": self._loss(row)}
            code = "advice_turned_down" if best else "advice_none"
            notes.append(Note(code, saving=saving(row, full), **said))
        if best:
            notes += [n for n in caveats(self.study, self.cases, [best]) if n.code in _MARKS]
        if full.overflowing:
            notes.append(Note("advice_full_overflows", window=self.tariff.window))
        if full.references:
            notes.append(Note("advice_references", count=full.references))
        return notes + [Note("advice_by_tokens")] * (self.tariff.price is None)

    def _why_full(self) -> Note:
        uncut = all(row.never_limited == 1 for row in self.others)
        if self.short or (uncut and (self.others or self.full.peak_tokens <= USUAL_BUDGET)):
            return Note("why_short")
        if not self.full.probes:
            return Note("why_no_probes")
        if self.others and all(row.spent > self.full.spent for row in self.others):
            return Note("why_all_dearer")
        if not self.cheapest or self.cheapest.spent >= self.full.spent:
            return Note("why_none_cheaper")
        share = saving(self.cheapest, self.full)
        return Note("why_small_saving", saving=share, least=self.goal.min_saving)

    def _for_full(self) -> list[Note]:
        notes = []
        if self.opting_in:
            notes.append(Note("advice_uncached", cost=self._cost(self.full), why=self._why_full()))
        if self.short:
            notes.append(Note("full_is_enough", share=self.within, budget=USUAL_BUDGET))
        if (share := self._cache_saving()) >= 0.01:
            notes.append(Note("advice_cache", saving=share))
        if (row := self.cheapest) and row.spent < self.full.spent:
            said = {"setting": setting_of(row), "risk": self._risk(row)}
            notes.append(Note("advice_small_saving", saving=saving(row, self.full), **said))
        if (row := self.tightest) and row.spent > self.full.spent:
            peaks = {"peak": row.peak_tokens, "full": self.full.peak_tokens}
            said = {"setting": setting_of(row), "risk": self._risk(row)}
            more, keep = -saving(row, self.full), self.goal.keep
            notes.append(Note("advice_cap", more=more, keep=keep, **peaks, **said))
        return notes

    def _for_forgetting(self, best: Figures) -> list[Note]:
        kept, total = best.probes_kept, best.probes
        notes = [Note("advice_keeps", kept=kept, count=total, keep=self.goal.keep)]
        if total < FEW:
            low, high = interval(kept, total)
            notes.append(Note("advice_few_probes", low=low, high=high))
        if best.references and (high := interval(best.harmed_count, len(self.cases))[1]) > 0.025:
            notes.append(Note("advice_few_conversations", count=len(self.cases), high=high))
        # Short conversations keep everything, and can hide what the long ones lose.
        trials = ((case, self.study.trial(case, best.strategy)) for case in self.cases)
        cut = [case for case, trial in trials if any(step.limited for step in trial.steps)]
        if 0 < len(cut) < len(self.cases):
            share = figures(self.study, cut, best.strategy, self.tariff).evidence_kept
            if share is not None:
                notes.append(Note("advice_where_it_cuts", count=len(cut), share=share))
        if not self.full.overflowing:
            notes.append(Note("advice_full_costs", cost=self._cost(self.full)))
        return notes

    @cached_property
    def opting_in(self) -> Figures | None:
        """Sending everything with a cache that must be asked for, if that beats the best."""
        tariff = self.tariff.opted_in()
        if not (tariff and self.best) or self.full.overflowing:
            return None
        cached = figures(self.study, self.cases, BASELINE, tariff)
        return cached if saving(cached, self.best) >= 0.01 else None

    def _cache_saving(self) -> float:
        if not (self.full.cached_share and self.tariff.price):
            return 0
        uncached = figures(self.study, self.cases, BASELINE, replace(self.tariff, cache=False))
        return saving(self.full, uncached)

    def _risk(self, row: Figures) -> Note:
        kept, total = row.questions_kept, row.questions
        facts = Note("risk_probes", kept=kept, count=total)
        if not row.references:
            return facts
        calls = self._harm(row) if row.harmed_count else Note("risk_no_harm")
        return Note("risk_both", calls=calls, facts=facts) if kept < total else calls

    def _loss(self, row: Figures) -> Note:
        if harms_too_many(row):
            return Note("loss_harm", harm=self._harm(row), most=MOST_HARMED)
        shares = (row.probes_kept, row.probes), (row.questions_kept, row.questions)
        kept, total = min((s for s in shares if s[1]), key=lambda share: share[0] / share[1])
        return Note("loss_probes", kept=kept, count=total, keep=self.goal.keep)

    def _harm(self, row: Figures) -> Note:
        return Note("risk_harm", harmed=row.harmed_count, count=len(self.cases))

    def _cost(self, row: Figures) -> Note:
        if (amount := row.cost_per_1000) is None:
            return Note("cost_in_tokens", tokens=round(row.spent / len(self.cases)))
        return Note("cost_in_dollars", dollars=Worded(dollars, amount))
