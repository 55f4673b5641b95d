"""The three rules of thumb, each checked against the measured bill, where the data can tell."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoire.errors import Note
from memoire.lab import display
from memoire.lab.goal import Goal
from memoire.lab.rows import Row

BAND = (0.15, 0.25)
"""The history's usual share of the model's window."""
FULL_TURNS, SUMMARY_TURNS = 10, 20
"""Past so many turns: don't keep everything; a summary earns its calls."""


@dataclass(frozen=True)
class Rule:
    said: Note
    agrees: bool | None
    """`None` when the data neither bears it out nor contradicts it."""

    @property
    def verdict(self) -> str:
        """The key of its word."""
        return {True: "rule_agrees", False: "rule_disagrees", None: "rule_untested"}[self.agrees]


def rules(full: Row, others: Sequence[Row], best: Row | None, goal: Goal) -> list[Rule]:
    window, alone = full.tariff.window, len(full.replays) == 1
    found = [_band_rule(best, window)] if best and window else []
    for name, turns in (("full", FULL_TURNS), ("summary", SUMMARY_TURNS)):
        long = {replay.case for replay in full.replays if replay.turns > turns}
        finding, pays = Note("finding_none_long"), None
        if long:
            rows = [row.only(long) for row in others if name == "full" or row.summary_calls]
            finding, pays = _finding(full.only(long), rows, goal)
            if alone:
                finding = Note("finding_at_turn", turn=full.replays[0].turns, finding=finding)
            else:
                finding = Note("finding_over", count=len(long), finding=finding)
        found.append(Rule(Note(f"rule_{name}", finding=finding), pays))
    return found


def _band_rule(best: Row, window: int) -> Rule:
    share = best.p95_peak / window
    place = "under" if share < BAND[0] else "within" if share <= BAND[1] else "over"
    tested = place != "under" and best.probes_kept
    said = Note(f"rule_band_{place}", share=display.Worded(display.share, share))
    return Rule(said, place == "within" if tested else None)


def _finding(full: Row, rows: Sequence[Row], goal: Goal) -> tuple[Note, bool | None]:
    """What these settings show, and whether one of them is better than sending everything."""
    cutting = [row for row in rows if row.never_limited < 1 and not row.overflowing]
    if not (cutting and full.spent):
        return Note("finding_too_small"), None
    if full.overflowing:
        return Note("finding_overflows"), None
    sound = [row for row in cutting if row.probes_kept and goal.allows(row)]
    row = min(sound or cutting, key=lambda row: row.spent)
    said = {"setting": display.setting_of(row), "ratio": row.spent / full.spent}
    if sound:
        return Note("finding_keeps", **said), goal.saves_enough(row, full)
    if not goal.saves_enough(row, full):
        return Note("finding_costs", **said), False
    if not row.probes:
        return Note("finding_unprobed", **said), None
    return Note("finding_loses", **said), False
