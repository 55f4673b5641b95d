"""Cache what a function makes of a short text, since a replay reads each one many times."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_SHORT, _HELD = 600, 8192


def cached_if_short(function: Callable[Concatenate[str, P], T]) -> Callable[Concatenate[str, P], T]:
    """Long texts are not held, so the cache stays small. Callers must not change a result."""
    cached: Callable[..., T] = lru_cache(maxsize=_HELD)(function)

    @wraps(function)
    def call(text: str, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return (cached if len(text) <= _SHORT else function)(text, *args, **kwargs)

    return call
