"""What a setting must do to be advised: keep enough, harm almost no conversation, and save."""

from dataclasses import dataclass

from memoire.lab.rows import Row

DEFAULT_KEEP, DEFAULT_MIN_SAVING = 0.9, 0.1
MOST_HARMED = 0.02
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Goal:
    keep: float = DEFAULT_KEEP
    """The share of the probes that must stay in the prompt."""
    min_saving: float = DEFAULT_MIN_SAVING
    """The share of the bill under which forgetting is not worth its risk."""

    def keeps_enough(self, row: Row) -> bool:
        """With no probe, nothing shows that it does."""
        if not row.probes or harms_too_many(row):
            return False
        # References are many and most are recent, so they would hide the loss of the others.
        shares = (row.probes_kept, row.probes), (row.questions_kept, row.questions)
        return all(kept >= self.keep * total - _ROUNDING for kept, total in shares)

    def saves_enough(self, row: Row, full: Row) -> bool:
        return row.spent < full.spent and saving(row, full) >= self.min_saving - _ROUNDING


def harms_too_many(row: Row) -> bool:
    return (row.harmed or 0) > MOST_HARMED + _ROUNDING


def saving(row: Row, full: Row) -> float:
    return 1 - row.spent / full.spent if full.spent else 0
