"""Read and copy a JSON object or an SDK's object, however its keys are spelled."""

import copy
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

Fields = dict[str, Any]
"""An object whose keys are `folded`."""


def folded(word: str) -> str:
    """Without case, accents, spaces or punctuation, unless punctuation is all there is."""
    letters = unicodedata.normalize("NFKD", word).casefold()
    return "".join(filter(str.isalnum, letters)) or word.strip()


@lru_cache(maxsize=1024)
def _folded_key(key: object) -> str:
    return folded(str(key)[:64])


def fields(value: Any) -> Fields:
    """An object with its keys folded: `session_id`, `sessionId` and `Session ID` are one."""
    found = {}
    for key, item in (value if type(value) is dict else _as_mapping(value)).items():
        plain = _folded_key(key)
        # `_id` mustn't hide `id`, nor an extra `Content` hide `content`.
        if plain not in found or key == plain:
            found[plain] = item
    return found


def changed(original: Any, **values: Any) -> Any:
    """A copy with these values, each under the spelling that the original has for its key."""
    spelled = {_folded_key(key): key for key in _as_mapping(original)}
    update = {spelled.get(name, name): value for name, value in values.items()}
    if isinstance(original, Mapping):
        return {**original, **update}
    if hasattr(original, "model_copy"):
        return original.model_copy(update=update)
    copied = copy.copy(original)
    vars(copied).update(update)
    return copied


def _as_mapping(value: Any) -> Mapping[Any, Any]:
    if hasattr(value, "model_dump"):  # the providers' clients use pydantic
        return {**vars(value), **(getattr(value, "model_extra", None) or {})}
    if hasattr(value, "__dataclass_fields__"):
        return getattr(value, "__dict__", {})
    return value if isinstance(value, Mapping) else {}


def type_of(block: Fields) -> str:
    """Its `type`, folded like a key: `tool_call`, `tool-call` and `toolCall` are one."""
    return _folded_key(string(block.get("type")))


def first(record: Fields, keys: tuple[str, ...], kind: Any = object) -> Any:
    """The value of the first of `keys` that holds a `kind`, or `None`."""
    for key in keys:
        if (value := record.get(key)) is not None and isinstance(value, kind):
            return value
    return None


def items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""
