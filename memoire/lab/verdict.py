"""The one verdict: given some rows and a `Goal`, which to use, with its saving and its risk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from memoire.errors import Note
from memoire.lab.caveats import caveats
from memoire.lab.display import Worded, dollars, setting_of
from memoire.lab.goal import LAST_EXCHANGE, MOST_HARMED, Goal, harms_too_many, saving
from memoire.lab.probes import interval
from memoire.lab.recorded import Recorded
from memoire.lab.rows import Row

_DOUBTS = ("no_probes", "readers_summaries", "probes_waiting", "schemas_missing")
_MARKS = ("kept_too_much", "questions_over_budget")
USUAL_BUDGET = 1200
_NEARLY_ALL = 0.95
_CHEAP = 0.4
"""The cache "makes it cheap" when it takes this share off the bill."""


@dataclass(frozen=True)
class Verdict:
    best: Row | None
    """`None` when no setting will do, or none beats a program's own compaction."""
    decision: Note
    """One sentence: what to do, what it saves and what it risks."""
    reasons: list[Note]
    provisional: list[Note]
    """Why it may not hold on a real model. Empty if nothing was simulated."""
    examined: Row | None
    """The setting whose losses are worth a look: the best, or the cheaper one turned down."""


def decide(
    everything: Row, others: Sequence[Row], goal: Goal, recorded: Recorded | None = None
) -> Verdict:
    """Choose between sending everything and the other rows. Nothing else makes that choice.

    Where a program compacted its past, the rows must beat what it really sent.
    """
    full = everything.as_run or everything
    choice = _Choice(full, others, goal, recorded, compacted=full is not everything)
    best = choice.best
    # A summary that lost may have lost only because it was the reader's.
    rivals = [row for row in (full, *others) if best is None or row.spent <= best.spent]
    if best is full:
        rivals = [row for row in rivals if row is full or goal.saves_enough(row, full)]
    return Verdict(
        None if best is everything.as_run else best,
        choice.decision(),
        choice.reasons(),
        [note for note in caveats(full, rivals) if note.code in _DOUBTS],
        (choice.turned_down or choice.tightest or best) if best in (None, full) else best,
    )


class _Choice:
    """The best of the rows, and the words for it."""

    def __init__(
        self,
        full: Row,
        others: Sequence[Row],
        goal: Goal,
        recorded: Recorded | None,
        compacted: bool,
    ) -> None:
        self.recorded, self.compacted = recorded, compacted
        self.baseline = Note("baseline_as_run" if compacted else "baseline_full")
        self.full, self.cases, self.tariff, self.goal = full, full.cases, full.tariff, goal
        self.others = [row for row in others if not row.overflowing]
        enough = [row for row in self.others if goal.allows(row)]
        self.cheapest = min(enough, key=lambda row: (row.spent, -row.chosen_on.kept), default=None)
        # Tool results make requests grow without end, so an agent may need a cap at any price.
        capped = [row for row in enough if full.needs and row.peak_tokens < full.peak_tokens]
        self.tightest = min(capped, key=lambda row: (row.peak_tokens, row.spent), default=None)
        self.within = full.share_within(USUAL_BUDGET)
        self.short = len(self.cases) > 1 and self.within >= _NEARLY_ALL
        self.best: Row | None = full
        self.doubt: Note | None = None
        """Why the cheapest setting is not advised, though it would be worth it."""
        if full.overflowing:
            self.best = self.cheapest
        elif (row := self.cheapest) and goal.saves_enough(row, full) and not self.short:
            if goal.lacks(row):
                self.doubt = Note("why_few_probes")
            elif not goal.holds_out(row):
                self.doubt = Note("why_not_held")
            else:
                self.best = row
        self.turned_down = self._turned_down([row for row in self.others if row not in enough])

    def _turned_down(self, losing: list[Row]) -> Row | None:
        """The safest of the settings that would be advised, if they kept enough."""
        rival = self.best or self.full
        cheaper = [row for row in losing if row.probes and row.spent < rival.spent]
        if self.best is self.full:
            worth_it = [row for row in cheaper if self.goal.saves_enough(row, rival)]
            if not worth_it:
                return min(cheaper, key=lambda row: row.spent, default=None)
            cheaper = worth_it
        rows = cheaper if self.best else [row for row in losing if row.probes]
        return min(
            rows,
            key=lambda r: (r.harmed_count, -r.chosen_on.kept - r.needs_kept.kept, r.spent),
            default=None,
        )

    def decision(self) -> Note:
        best, full = self.best, self.full
        if best is None:
            code = "decision_none" if full.probes else "decision_none_known"
            return Note(code, window=self.tariff.window)
        if best is full and self.compacted:
            return Note("decision_as_run", cost=self._cost(full), why=self._why_full())
        if best is full:
            code = "decision_cached" if self._cache_saving >= _CHEAP else "decision_full"
            if self.tariff.rule.opt_in and self._cache_saving > 0 and not self.recorded:
                code = "decision_opt_in"
            return Note(code, cost=self._cost(full), why=self._why_full())
        said = {"setting": setting_of(best), "cost": self._cost(best), "risk": self._risk(best)}
        if full.overflowing:
            return Note("decision_must_cut", **said)
        return Note("decision_use", saving=saving(best, full), baseline=self.baseline, **said)

    def reasons(self) -> list[Note]:
        best, full, notes = self.best, self.full, []
        if best is full:
            notes += self._for_full()
        elif best:
            notes += self._for_forgetting(best)
        if row := self.turned_down:
            said = {"setting": setting_of(row), "loss": self._loss(row)}
            code = "advice_turned_down" if best else "advice_none"
            notes.append(Note(code, saving=saving(row, full), baseline=self.baseline, **said))
        if best:
            notes += [n for n in caveats(full, [best]) if n.code in _MARKS]
        if full.overflowing:
            notes.append(Note("advice_full_overflows", window=self.tariff.window))
        if full.needs:
            notes.append(Note("advice_references", count=full.needs))
        if self.tariff.rule.opt_in and self.tariff.caches:
            if not full.cached_share and self.recorded:
                notes.append(Note("advice_cache_unused"))
            elif best and not self.recorded:
                notes.append(Note("advice_opt_in"))
        if self.tariff.price is None:
            notes.append(Note("advice_by_tokens"))
        return notes

    def _why_full(self) -> Note:
        uncut = all(row.never_limited == 1 for row in self.others)
        if self.short or (uncut and (self.others or self.full.peak_tokens <= USUAL_BUDGET)):
            return Note("why_short")
        if not self.full.probes:
            return Note("why_no_probes")
        if self.doubt:
            return self.doubt
        if self.others and all(row.spent > self.full.spent for row in self.others):
            return Note("why_all_dearer")
        if not self.cheapest or self.cheapest.spent >= self.full.spent:
            return Note("why_none_cheaper")
        share = saving(self.cheapest, self.full)
        return Note("why_small_saving", saving=share, least=self.goal.min_saving)

    def _for_full(self) -> list[Note]:
        notes = []
        if self.short:
            notes.append(Note("full_is_enough", share=self.within, budget=USUAL_BUDGET))
        if (share := self._cache_saving) >= 0.01:
            notes.append(Note("advice_cache", saving=share))
        if (row := self.cheapest) and row.spent < self.full.spent:
            said = {"setting": setting_of(row), "risk": self._risk(row)}
            notes.append(Note("advice_small_saving", saving=saving(row, self.full), **said))
            if self.doubt:
                notes.append(self._to_settle(row))
        if (row := self.tightest) and row.spent > self.full.spent:
            peaks = {"peak": row.peak_tokens, "full": self.full.peak_tokens}
            said = {"setting": setting_of(row), "risk": self._risk(row)}
            more, keep = -saving(row, self.full), self.goal.keep
            notes.append(Note("advice_cap", more=more, keep=keep, **peaks, **said))
        return notes

    def _for_forgetting(self, best: Row) -> list[Note]:
        notes = []
        if best.chosen_on.total:
            kept, total = best.chosen_on
            notes.append(Note("advice_keeps", kept=kept, count=total, keep=self.goal.keep))
        if self.goal.lacks(best):
            notes.append(self._to_settle(best))
        if best.needs and (high := interval(best.harmed_count, len(self.cases))[1]) > 0.025:
            notes.append(Note("advice_few_conversations", count=len(self.cases), high=high))
        # Short conversations keep everything, and can hide what the long ones lose.
        cut = {replay.case for replay in best.replays if replay.limited}
        if 0 < len(cut) < len(self.cases):
            share = best.only(cut).evidence_kept
            if share is not None:
                notes.append(Note("advice_where_it_cuts", count=len(cut), share=share))
        if not (self.full.overflowing or self.compacted):
            notes.append(Note("advice_full_costs", cost=self._cost(self.full)))
        return notes

    @cached_property
    def _cache_saving(self) -> float:
        if not (self.full.cached_share and self.tariff.price):
            return 0
        uncached = Row.of(self.full.replays, replace(self.tariff, cache=False))
        return saving(self.full, uncached)

    def _to_settle(self, row: Row) -> Note:
        more = self.goal.lacks(row)
        return Note("advice_more_probes", count=more) if more else Note("advice_other_probes")

    def _risk(self, row: Row) -> Note:
        score = row.held_out if row.held_out.total else row.chosen_on
        low, high = score.interval
        said = {"kept": score.kept, "count": score.total, "low": 100 * low, "high": high}
        facts = Note(
            "risk_held_out" if row.held_out.total else "risk_probes", share=score.share, **said
        )
        if not row.needs:
            return facts
        calls = self._harm(row) if row.harmed_count else Note("risk_no_harm")
        return Note("risk_both", calls=calls, facts=facts) if score.total else calls

    def _loss(self, row: Row) -> Note:
        if harms_too_many(row) or row.tasks_lost:
            return Note("loss_harm", harm=self._harm(row), most=MOST_HARMED)
        least = row.judged
        if least.share >= self.goal.keep and row.last_exchange < LAST_EXCHANGE:
            return Note("loss_last_exchange", share=row.last_exchange)
        code = "loss_probes" if least.share < self.goal.keep else "loss_unsure"
        return Note(code, kept=least.kept, count=least.total, keep=self.goal.keep)

    def _harm(self, row: Row) -> Note:
        return Note("risk_harm", harmed=row.harmed_count, count=len(self.cases))

    def _cost(self, row: Row) -> Note:
        if (amount := row.cost_per_1000) is None:
            return Note("cost_in_tokens", tokens=round(row.spent / len(self.cases)))
        if paid := self.recorded:
            total, tariff = Worded(dollars, row.cost), self.tariff
            alike = tariff.follows_log and tariff.cache and paid.requests >= row.requests
            if alike and paid.cost is not None:
                return Note("cost_beside_paid", dollars=total, paid=Worded(dollars, paid.cost))
            return Note("cost_in_all", dollars=total)
        return Note("cost_in_dollars", dollars=Worded(dollars, amount))
