"""Leave out those of Claude's thinking blocks that a change to the list has made invalid.

A block is signed with all that came before it in the request that it answered. So we remember a
digest of each request that we return, and send the block again only after the very same start.
Where we remember none, as after a restart, it goes only if nothing before it is changed.
"""

import threading
from typing import Any

from cachetools import LRUCache

from memoire.fitting.given import Given
from memoire.fitting.output import Entry
from memoire.prompt.context import Context
from memoire.shapes.anthropic import is_signed_thinking
from memoire.shapes.reading import read_list
from memoire.shapes.writing import without
from memoire.transcript import Transcript

_REQUESTS: LRUCache[tuple[int, int | None], int] = LRUCache(32_768)
"""Digests of requests, by those of the conversation and of its system prompt and tools."""
_WRITTEN_AFTER: LRUCache[int, tuple[int, Any]] = LRUCache(2048)
"""By a reply's id: the digest of its past, which the caller may edit; and the reply itself."""
_lock = threading.Lock()


def with_valid_thinking(
    sent: list[Entry], given: Given, context: Context, beside: str
) -> list[Entry]:
    replies = {
        index: position
        for position in (*context.kept, *context.steps)
        if any(map(is_signed_thinking, given.pieces[position].parts))
        for index in given.pieces[position].indexes
    }
    instructions = {piece.indexes[0]: piece.message.text for piece in given.pinned}
    setup = hash((beside, context.system, context.tools and context.tools.text))
    starts, digest, unchanged, valid = _starts(context.transcript), setup, True, []
    for place, (index, item) in enumerate(sent):
        is_own = index >= 0 and item is given.items[index].original
        content: Any = instructions.get(index) if is_own else _content(item)
        unchanged = unchanged and index == place
        if index in replies:
            start = starts[replies[index]]
            with _lock:  # under another system prompt, the digest is found and differs
                answered = _REQUESTS.get((start, setup)) or _REQUESTS.get((start, None))
                own = given.items[index].original
                if answered is not None:
                    _WRITTEN_AFTER[id(own)] = start, own
                edited = _WRITTEN_AFTER.get(id(own), (start,))[0] != start
            if not (unchanged and not edited if answered is None else answered == digest):
                item, is_own = without(item, given.shape, is_signed_thinking), False
                content = content, "stripped"
        digest, unchanged = hash((digest, index, content)), unchanged and is_own
        if item is not None:
            valid.append((index, item))
    with _lock:
        start = starts[len(context.transcript)]
        _REQUESTS[start, setup] = _REQUESTS[start, None] = digest
    return valid


def _starts(transcript: Transcript) -> list[int]:
    """For each n, a digest of the first n messages."""
    with transcript.derived.lock:
        starts = transcript.derived.get("digests", lambda: [0])
        for message in transcript[len(starts) - 1 :]:
            starts.append(hash((starts[-1], message)))
    return starts


def _content(item: Any) -> Any:
    """What a changed item says, without its cache marks: they may move from call to call."""
    return tuple(piece.message.text for piece in read_list([item])[1])
