"""Which steps read or wrote the files that an agent is working on, for `Prune` to clear last."""

import re
from functools import lru_cache

from memoire.messages import Message, call_parts, strings_in
from memoire.strategies.draft import Draft
from memoire.text.references import references

_NAME = re.compile(r"[^/\\]+\.[A-Za-z]\w{0,7}$")
_LONGEST_COMMAND = 400


def latest_files(draft: Draft, room: int, room_for_one: int) -> set[int]:
    """The steps on the files touched last that fit `room`. The very last has `room_for_one`."""
    transcript, steps = draft.transcript, draft.steps()
    on_file: dict[str, list[int]] = {}  # the latest first, both files and steps
    for position in [*draft.fixed[1:2], *reversed(draft.groups)]:
        for name in _files(transcript[position]):
            on_file.setdefault(name, []).append(position)
    whole = {position for position in steps if draft.is_whole(position)}
    kept: set[int] = set()
    used, limit, made = 0, room_for_one, set()
    for positions in on_file.values():
        for position in positions:
            calls = tuple(map(call_parts, transcript[position].tool_calls or ()))
            # Of two reads that are alike, the older one is out of date.
            if (
                calls not in made
                and position in whole
                and used + draft.tokens_of(position) <= limit
            ):
                used += draft.tokens_of(position)
                kept.add(position)
            made.add(calls)
        limit = room if kept else limit
    return kept


def _files(message: Message) -> list[str]:
    return [name for call in message.tool_calls or () for name in _named_in(call_parts(call)[1])]


@lru_cache(maxsize=512)
def _named_in(arguments: str) -> list[str]:
    """Without their folders, since one call gives a whole path and the next a relative one."""
    strings = strings_in(arguments)
    if paths := [text for key, text in strings if re.search("path|file", key, re.IGNORECASE)]:
        return [re.split(r"[/\\]", path)[-1] for path in paths if len(path) < _LONGEST_COMMAND]
    found = (each for _, text in strings for each in references(text[:_LONGEST_COMMAND]))
    return [name[0] for each in found if "@" not in each and (name := _NAME.search(each))]
