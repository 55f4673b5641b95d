"""Get values from JSON objects, whatever the case of their keys and the type of their values."""

from functools import lru_cache
from typing import Any

from memoire.formats.roles import folded

Fields = dict[str, Any]

_folded = lru_cache(maxsize=1024)(folded)


def fields(value: Any) -> Fields:
    """An object with its keys folded: `session_id`, `sessionId` and `Session ID` are one."""
    if not isinstance(value, dict):
        return {}
    found = {}
    for key, item in value.items():
        plain = _folded(key) if len(key) < 64 else key
        # `_id` mustn't hide `id`, nor an extra `Content` hide `content`.
        if plain not in found or key == plain:
            found[plain] = item
    return found


def first(record: Fields, keys: tuple[str, ...], kind: Any = object) -> Any:
    """The value of the first of `keys` that holds a `kind`, or `None`."""
    for key in keys:
        if (value := record.get(key)) is not None and isinstance(value, kind):
            return value
    return None


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""
