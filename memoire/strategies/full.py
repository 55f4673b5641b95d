"""Full history: send everything. It forgets nothing, until the model's window overflows."""

from dataclasses import dataclass

from memoire.strategies.base import Selection, Turn


@dataclass(frozen=True, kw_only=True)
class Full:
    ignores_question = True
    """It goes by a question's length at most, so a replay builds one request for many probes."""

    def select(self, turn: Turn) -> Selection:
        return Selection(kept=range(len(turn.transcript)))
