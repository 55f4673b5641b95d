"""Full history: send everything. It forgets nothing, until the model's window overflows."""

from dataclasses import dataclass

from memoire.strategies.base import Selection, Turn


@dataclass(frozen=True, kw_only=True)
class Full:
    def select(self, turn: Turn) -> Selection:
        return Selection(kept=range(len(turn.transcript)))
