"""Remove a reasoning model's <think> blocks from its text, while that text streams."""

import re
from collections.abc import Iterable, Iterator

_TAGS = ("<think>", "<thinking>")
_OPENING = re.compile("|".join(_TAGS))


def without_thinking(pieces: Iterable[str]) -> Iterator[str]:
    """The visible text, wherever the pieces cut the tags. A blank text yields nothing.

    A tag in backticks, or opened in mid-reply and never closed, is a reply about tags: it stays.
    """
    held = ""  # what can't be shown yet: a block, the start of a tag, or leading blanks
    closing = ""  # the tag that will end the block we are in
    previous = ""  # the last character shown
    thought = False
    for piece in pieces:
        searched = len(held)
        held += piece
        while True:
            if closing:
                end = held.find(closing, max(searched - len(closing), 0))
                if end < 0:
                    break
                held, closing, thought = held[end + len(closing) :], "", True
            if thought and not previous:
                held = held.lstrip()
            tag = _opening(held, previous)
            stop = tag.start() if tag else _start_of_partial_tag(held)
            if stop and (previous or held[:stop].strip()):
                yield held[:stop]
                previous, held = held[stop - 1], held[stop:]
            if tag is None:
                break
            closing, searched = "</" + tag[0][1:], 0
    if held and (previous or (held.strip() and not closing)):
        yield held


def _opening(text: str, previous: str) -> re.Match[str] | None:
    for tag in _OPENING.finditer(text):
        if (text[tag.start() - 1] if tag.start() else previous) != "`":
            return tag
    return None


def _start_of_partial_tag(text: str) -> int:
    start = text.rfind("<")
    return start if start >= 0 and any(t.startswith(text[start:]) for t in _TAGS) else len(text)
