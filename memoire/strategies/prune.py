"""Prune, for tool loops: drop the bulk of old results, and keep the references in them.

When a request no longer fits, three things happen, each only if the last was not enough:

1. Old tool results shrink to a stub that holds their references: ids, dates, paths.
2. The oldest messages leave, and their references stay in a short list.
3. The latest result is cut.

It frees more room than it needs, so the next calls start alike and the provider's cache hits.
"""

from dataclasses import dataclass

from memoire.errors import Note
from memoire.strategies.base import Selection, Turn
from memoire.strategies.pruning import Pruner
from memoire.strategies.settings import check


@dataclass(frozen=True, kw_only=True)
class Prune:
    k: int | None = None
    max_tokens: int | None = 1200
    for_tools = True
    """The app and the command offer it where a conversation has tool calls."""

    def __post_init__(self) -> None:
        check(self)

    def select(self, turn: Turn) -> Selection:
        pruner = Pruner.for_turn(turn, self.k)
        plan = pruner.plan()
        sent, shortened = pruner.request(plan)
        asked = len(turn.transcript)
        return Selection(
            kept=[position for position in sent if position < asked],
            steps=[position for position in sent if position > asked],
            shortened=shortened,
            limit=plan.limit,
            reason=Note("pruned") if plan.listed else None,
        )
