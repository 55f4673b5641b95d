"""Read a caller's list again, in about the time that it takes to read what is new in it.

The caller may change an item in place, so each one is compared with a copy of what it was.
"""

import copy
import threading
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from cachetools import LRUCache

from memoire.messages import Message
from memoire.shapes.base import Item
from memoire.shapes.reading import Piece, checked_item, grouped, pieces_in, read_list

_KEY = slice(10, 12)
"""A list is found again by these items, since many conversations open alike."""
_UNCHANGING = (str, int, float, type(None), Message)


class _Read(NamedTuple):
    items: Sequence[Item] = ()
    """Their `original`s are our copies."""
    groups: Sequence[Sequence[Item]] = ()
    pieces: Sequence[Piece] = ()

    def bytes_held(self) -> int:
        """Roughly. An image's token stands for a kilobyte of its data."""
        messages = (piece.message for piece in self.pieces)
        return sum(2000 + len(m.content or "") + 1000 * m.extra_tokens for m in messages)


_LISTS: LRUCache[int, _Read] = LRUCache(32_000_000, getsizeof=_Read.bytes_held)
_lock = threading.Lock()


def reread(messages: Sequence[Any]) -> tuple[Sequence[Item], Sequence[Piece]]:
    """The same as `read_list`."""
    if len(messages) > _KEY.stop:
        with suppress(ValueError, RecursionError):  # an array has no `==`, and a cycle no copy
            key = hash(repr(messages[_KEY]))
            with _lock:
                before = _LISTS.get(key, _Read())
            read = _updated(before, messages)
            with _lock, suppress(ValueError):  # too large to hold
                _LISTS[key] = read
            pairs = zip(messages, read.items, strict=True)
            return [Item(own, i.shape, i.role, i.parts, i.name) for own, i in pairs], read.pieces
    return read_list(messages)


def _updated(before: _Read, messages: Sequence[Any]) -> _Read:
    known = len(before.items)
    items = [
        before.items[n]
        if n < known and before.items[n].original == each
        else checked_item(_copied(each), n + 1)
        for n, each in enumerate(messages)
    ]
    groups, same, start = grouped(items), 0, 0
    for old, new in zip(before.groups, groups, strict=False):
        if old != new:
            break
        same, start = same + 1, start + len(new)
    kept = before.pieces[: bisect_left(before.pieces, start, key=lambda piece: piece.indexes[0])]
    later = pieces_in(groups[same:], [piece.message for piece in kept], start)
    return _Read(items, groups, [*kept, *later])


def _copied(value: Any) -> Any:
    """Unlike `deepcopy`, it shares what no shape looks into, such as a tool's own objects."""
    if isinstance(value, _UNCHANGING):
        return value
    if isinstance(value, dict | Mapping):
        return {key: _copied(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_copied, value))
    if hasattr(type(value), "model_dump") or hasattr(type(value), "__dataclass_fields__"):
        value = copy.copy(value)
        for held in (getattr(value, "__dict__", None), getattr(value, "model_extra", None)):
            if held:
                held.update(_copied(held))
    return value
