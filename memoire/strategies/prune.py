"""Prune, for tool loops: drop the bulk of old results, and keep what the agent still needs.

When a request no longer fits, these things happen, each only if the last was not enough:

1. Old tool results shrink to a stub that holds their references and their last line.
2. Old steps leave, and their references and errors stay in a short list.
3. The files that were read or written last go the same way.
4. The latest result is cut.
5. The steps of `keep_tools` leave, then what the user typed, and last of all the task.

It frees more room than it needs, so the next calls start alike and the provider's cache hits.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from memoire.errors import Note
from memoire.strategies.base import Selection, Turn
from memoire.strategies.pruning import Pruner
from memoire.strategies.settings import Setting, check

_KEEP_TOOLS = Setting(
    names=True, label="keep_tools", help="help_keep_tools", short="keep_tools_short"
)


@dataclass(frozen=True, kw_only=True)
class Prune:
    k: int | None = None
    max_tokens: int | None = 1200
    keep_tools: Annotated[Sequence[str] | str | None, _KEEP_TOOLS] = None
    """The names of the tools whose calls and results stay whole, like what the user typed."""
    for_tools = True
    """The app and the command offer it where a conversation has tool calls."""

    def __post_init__(self) -> None:
        check(self)
        names = self.keep_tools or ()
        names = re.findall(r"[^\s,;+]+", names) if isinstance(names, str) else names
        vars(self)["keep_tools"] = tuple(sorted(set(names))) or None

    def select(self, turn: Turn) -> Selection:
        pruner = Pruner.for_turn(turn, self.k, frozenset(self.keep_tools or ()))
        plan, sent, shortened = pruner.request()
        asked = len(turn.transcript)
        return Selection(
            kept=[position for position in sent if position < asked],
            steps=[position for position in sent if position > asked],
            shortened=shortened,
            limit=plan.limit,
            reason=Note("pruned") if plan.listed else None,
        )
