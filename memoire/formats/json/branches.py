"""From a tree of edited or regenerated messages, pick the branch that the person saw."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memoire.formats.conversation import FileError
from memoire.text.dates import read_date


@dataclass(frozen=True)
class Node:
    parent: Any
    children: list[Any]
    at: Any


def shown(nodes: Mapping[str, Node], current: Any, file: str) -> list[str]:
    """The ids from the root to `current` or, if the file doesn't name it, to the newest end."""
    parents = {str(child): key for key, node in nodes.items() for child in node.children}
    parents |= {key: str(node.parent) for key, node in nodes.items() if str(node.parent) in nodes}
    if not parents.keys() & nodes.keys():
        return list(nodes)
    path: dict[str, None] = {}
    step = str(current) if str(current) in nodes else _newest_end(nodes, parents)
    while step is not None and step not in path:
        path[step] = None
        step = parents.get(step)
    if step is not None or not path:
        raise FileError("file_loop", file=file)
    return list(reversed(path))


def _newest_end(nodes: Mapping[str, Node], parents: Mapping[str, str]) -> str | None:
    inner = {parent for child, parent in parents.items() if child in nodes}
    rank = {str(child): n for node in nodes.values() for n, child in enumerate(node.children)}
    # Backwards, so that a tie goes to the last one written.
    ends = [key for key in reversed(list(nodes)) if key not in inner and key in parents]
    return max(ends, key=lambda key: (moment(nodes[key].at), rank.get(key, 0)), default=None)


def moment(at: Any) -> float:
    try:
        return read_date(at).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
