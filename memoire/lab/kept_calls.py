"""Which earlier paid calls a run of `compare` or `advise` may reuse: those known to be the same.

An `OpenAIModel` is known by its server and its name. Any other model may answer differently once
one of its attributes has changed, so it is known by all of them.
"""

import hashlib
import os
import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
from cachetools import LRUCache

from memoire.models.base import Model
from memoire.models.call_cache import CallCache
from memoire.models.openai import OpenAIModel


@dataclass
class _Known:
    model: Model
    """Holding it keeps its id unique."""
    version: str
    """Its state before its first run. A run may change it, as when it counts its calls."""
    state: str
    """Its state after its last run."""
    calls: CallCache


_OF_SERVERS = CallCache()
_OF_OBJECTS: LRUCache[int, _Known] = LRUCache(8)
_lock = threading.Lock()


def cache_for(model: Model, where: bool | str | os.PathLike[str]) -> CallCache:
    """`where` is `keep_calls`: this process, nowhere, or a folder."""
    if where is False:
        return CallCache()
    if type(model) is OpenAIModel:
        return _OF_SERVERS if where is True else CallCache(Path(where))
    state = _state_of(model)
    with _lock:
        known = _OF_OBJECTS.get(id(model))
        if known is None or known.state != state:
            known = _OF_OBJECTS[id(model)] = _Known(model, state, state, CallCache())
    return known.calls if where is True else CallCache(Path(where, known.version))


def note_state(model: Model) -> None:
    """Call it after a run, so that only what is changed from now on counts as a change."""
    with _lock:
        known = _OF_OBJECTS.get(id(model))
    if known:
        known.state = _state_of(model)


def _state_of(model: Model) -> str:
    kind = type(model)
    inherited = {k: v for each in reversed(kind.__mro__) for k, v in vars(each).items()}
    settings = {k: v for k, v in inherited.items() if not k.startswith(("__", "_abc", "_is_"))}
    try:
        state = cloudpickle.dumps((kind.__qualname__, settings, model.__getstate__()))
    except Exception:  # it holds a connection or a lock, so we can't tell: it is taken for new
        return secrets.token_hex(8)
    return hashlib.sha256(state).hexdigest()[:16]
