"""The three rules of thumb, each checked against the measured bill, where the data can tell."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoire.errors import Note
from memoire.lab import wording
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures, figures
from memoire.lab.goal import Goal
from memoire.lab.study import Case, Study
from memoire.strategies import BASELINE

BAND = (0.15, 0.25)
"""The history's usual share of the model's window."""
FULL_TURNS, SUMMARY_TURNS = 10, 20
"""Past so many turns: don't keep everything; a summary earns its calls."""
USUAL_BUDGET = 1200


@dataclass(frozen=True)
class Rule:
    said: Note
    agrees: bool | None
    """`None` when the data neither bears it out nor contradicts it."""

    @property
    def verdict(self) -> str:
        """The key of its word."""
        return {True: "rule_agrees", False: "rule_disagrees", None: "rule_untested"}[self.agrees]


def rules(
    study: Study,
    cases: Sequence[Case],
    sweep: Sequence[Figures],
    best: Figures | None,
    tariff: Tariff,
    goal: Goal,
) -> list[Rule]:
    found = [_band_rule(best, tariff.window)] if best and tariff.window else []
    for name, turns in (("full", FULL_TURNS), ("summary", SUMMARY_TURNS)):
        long = [case for case in cases if study.trial(case, BASELINE).replay.turns > turns]
        # One short conversation tests the rule's other half: that it doesn't pay before.
        judged = cases if len(cases) == 1 else long
        rows = [row for row in sweep[1:] if name == "full" or row.summary_calls]
        finding, pays = Note("finding_none_long"), None
        if judged:
            if len(judged) < len(cases):
                rows = [figures(study, judged, row.strategy, tariff) for row in rows]
            finding, pays = _finding(study, judged, rows, tariff, goal)
            if len(cases) == 1:
                turn = study.trial(cases[0], BASELINE).replay.turns
                finding = Note("finding_at_turn", turn=turn, finding=finding)
            else:
                finding = Note("finding_over", count=len(long), finding=finding)
        agrees = None if pays is None else pays == bool(long)
        found.append(Rule(Note(f"rule_{name}", finding=finding), agrees))
    return found


def _band_rule(best: Figures, window: int) -> Rule:
    share = best.p95_peak / window
    place = "under" if share < BAND[0] else "within" if share <= BAND[1] else "over"
    tested = place != "under" and best.probes_kept
    said = Note(f"rule_band_{place}", share=wording.Worded(wording.share, share))
    return Rule(said, place == "within" if tested else None)


def _finding(
    study: Study, cases: Sequence[Case], rows: Sequence[Figures], tariff: Tariff, goal: Goal
) -> tuple[Note, bool | None]:
    """What these settings show, and whether one of them is better than sending everything."""
    full = figures(study, cases, BASELINE, tariff)
    cutting = [row for row in rows if row.never_limited < 1 and not row.overflowing]
    if not (cutting and full.spent):
        return Note("finding_too_small"), None
    if full.overflowing:
        return Note("finding_overflows"), None
    sound = [row for row in cutting if row.probes_kept and goal.keeps_enough(row)]
    row = min(sound or cutting, key=lambda row: row.spent)
    said = {"setting": wording.setting_of(row), "ratio": row.spent / full.spent}
    if sound:
        return Note("finding_keeps", **said), goal.saves_enough(row, full)
    if not goal.saves_enough(row, full):
        return Note("finding_costs", **said), False
    if not row.probes:
        return Note("finding_unprobed", **said), None
    return Note("finding_loses", **said), False
