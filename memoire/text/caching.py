"""Cache what a function makes of a short text, since a replay reads each one many times."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def cached(
    longest: int, held: int
) -> Callable[[Callable[Concatenate[str, P], T]], Callable[Concatenate[str, P], T]]:
    """Texts past `longest` characters are not held, so the cache stays small.

    Callers must not change a result.
    """

    def decorate(function: Callable[Concatenate[str, P], T]) -> Callable[Concatenate[str, P], T]:
        known: Callable[..., T] = lru_cache(held)(function)

        @wraps(function)
        def call(text: str, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return (known if len(text) <= longest else function)(text, *args, **kwargs)

        return call

    return decorate


cached_if_short = cached(longest=600, held=8192)
