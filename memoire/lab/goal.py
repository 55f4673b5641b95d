"""What a setting must do to be advised: be fit to ship, keep enough on good evidence, and save."""

from dataclasses import dataclass
from itertools import count

from memoire.lab.probes import Score
from memoire.lab.rows import Row

DEFAULT_KEEP, DEFAULT_MIN_SAVING = 0.9, 0.1
MOST_HARMED = 0.02
LAST_EXCHANGE = 0.95
MARGIN = 0.1
"""How far under the goal the true share may be, for all that the probes show."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Goal:
    keep: float = DEFAULT_KEEP
    """The share of the probes that must stay in the prompt."""
    min_saving: float = DEFAULT_MIN_SAVING
    """The share of the bill under which forgetting is not worth its risk."""
    floor: float = 0
    """The same over all the probes, held out or not, where a command fails under it."""

    def allows(self, row: Row) -> bool:
        """It goes by the probes that are not held out. With none, nothing shows that it does."""
        if not row.probes or harms_too_many(row) or not is_shippable(row):
            return False
        evidence = _evidence(row)
        enough = row.judged.share >= self.keep - _ROUNDING
        sure = self._is_sure(evidence) or self.lacks(row) > 0
        return enough and sure and row.probes_kept >= self.floor * row.probes - _ROUNDING

    def holds_out(self, row: Row) -> bool:
        """Whether the probes that the choice never saw bear it out."""
        return row.held_out.share >= self.keep - MARGIN - _ROUNDING

    def lacks(self, row: Row) -> int:
        """How many more probes it takes before even a perfect score could support forgetting."""
        total = _evidence(row).total
        return 2 * (next(n for n in count(total) if self._is_sure(Score(n, n))) - total)

    def saves_enough(self, row: Row, full: Row) -> bool:
        return row.spent < full.spent and saving(row, full) >= self.min_saving - _ROUNDING

    def _is_sure(self, score: Score) -> bool:
        return score.interval[0] >= self.keep - MARGIN - _ROUNDING


def _evidence(row: Row) -> Score:
    return Score(row.chosen_on.kept + row.needs_kept.kept, row.chosen_on.total + row.needs)


def is_shippable(row: Row) -> bool:
    """No one wants a model that can't see what it has just said, or what it was asked to do."""
    return row.last_exchange >= LAST_EXCHANGE - _ROUNDING and not row.tasks_lost


def harms_too_many(row: Row) -> bool:
    return (row.harmed or 0) > MOST_HARMED + _ROUNDING


def saving(row: Row, full: Row) -> float:
    return 1 - row.spent / full.spent if full.spent else 0
