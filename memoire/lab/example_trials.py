"""Replay our examples with the reader once for the whole process, and give each caller a copy.

What is kept is made from the example's file alone, so it holds nothing of whoever asked first.
"""

import threading
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache, partial
from typing import cast

from memoire.lab.examples import example
from memoire.lab.replayer import Replayer
from memoire.lab.trial import Case, Trial
from memoire.models.base import priced_as
from memoire.reader import Reader
from memoire.strategies import is_built_in
from memoire.strategies.base import Strategy

_TRIALS_KEPT = 256
_lock = threading.Lock()
"""A room that opens the page together waits for one replay, instead of making thirty."""


def example_trial(replayer: Replayer, case: Case, strategy: Strategy) -> Trial | None:
    """`None` if the result would depend on a prompt, tools, a model or code of the caller's."""
    models = [model for model in (replayer.model, replayer.summarizer) if model]
    if not case.example or replayer.system or replayer.tools is not None:
        return None
    if not is_built_in(strategy) or any(m != Reader(priced_as=priced_as(m)) for m in models):
        return None
    with _lock:
        made = _made(case.example, tuple(map(priced_as, models)), cast(Hashable, strategy))
    # The caller's own probes will be put to a memory of its own, and noted in its own copy.
    own_memory = partial(replayer.memory, case, strategy)
    return replace(
        made, new_memory=own_memory, outcomes=dict(made.outcomes), answers={}, waiting=set()
    )


@lru_cache(_TRIALS_KEPT)
def _made(name: tuple[str, str], models: tuple[str, ...], strategy: Strategy) -> Trial:
    case, replayer = _prepared(name, models)
    trial = replayer.replayed(case, strategy, lambda: None)
    replayer.probe(case, trial, ask=False, step=lambda: None)
    trial.close(keep_steps=True)
    return trial


@lru_cache(4)
def _prepared(name: tuple[str, str], models: tuple[str, ...]) -> tuple[Case, Replayer]:
    """The settings of one search share a replayer, and so its index."""
    model, *writer = (Reader(priced_as=each) for each in models)
    return Case.of(example(*name)), Replayer(model, writer[0] if writer else None, "", None)
