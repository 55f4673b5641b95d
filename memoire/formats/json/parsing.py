"""Parse JSON and JSON Lines one item at a time, so that a large export takes little memory."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any

from memoire.formats.conversation import FileError
from memoire.formats.invisible import MARKS

# Pasted text opens on a bracket too, as in "[09:30] User:", but never on one of these.
_OPENING = re.compile(
    rf"[\s{MARKS}]*+"
    r"""(?:```\w*+\s*+|//[^\n]*\n\s*+)*+
    (?: \{\s*(?:["'“}]|\w+\s*:|\Z) | \[\s*(?:[{"']|\[\s*[\[\]{"]|\[?\s*\Z|\]) )""",
    re.VERBOSE,
)
_LINES_AFTER_A_BROKEN_ONE = re.compile(r'[^\n]*[^\n:*]\n(?:\{"[^\n]*\}(?:\n|\Z)){2}')
# Files joined end to end keep their byte order marks, and JSON copied from a chat keeps its fence.
_SPACE = re.compile(rf"(?:[\s{MARKS}\x1a]++|```\w*+|//[^\n]*+)*+")
_LINE = re.compile(r"\S.*")
_MOST_BROKEN = 100
_ONCE_A_MESSAGE = [f'"{word}"' for word in "role from sender speaker author user human".split()]
_SAMPLE, _REPEATS = 1_000_000, 4
_DECODER = json.JSONDecoder()
_CONTAINERS = (dict, list)


def is_json(text: str) -> bool:
    """Whether it is meant as JSON, valid or not."""
    return bool(_OPENING.match(text) or _LINES_AFTER_A_BROKEN_ONE.match(text))


def likely_messages(text: str) -> int:
    """A count that takes no parsing, so that a huge file is refused at once."""
    sample = text[:_SAMPLE]
    word = max(_ONCE_A_MESSAGE, key=sample.count)
    count = text.count(word)
    # In a log of calls, each request repeats the past, and each response its reply.
    return count // _REPEATS if re.search('"(response|observations|raw_data)', sample) else count


def pieces(
    text: str, file: str, nesting: int, broken: list[FileError]
) -> Iterator[tuple[int, Any]]:
    """Each outermost object with 0, and each item of an outermost list with the list's number.

    In JSON Lines, a line that is not valid goes to `broken`. Anywhere else, it is raised.
    """
    position, lists = _skip(text, 0), 0
    by_line = _is_lines(text, position)
    while position < len(text):
        start = position
        try:
            if by_line and text[position] not in "[{":
                raise json.JSONDecodeError("", text, position)
            if text[position] == "[":
                lists += 1
                if by_line:  # whole or not at all
                    _value(text, position, nesting)
                position = yield from _items(text, position, lists, nesting)
            else:
                value, position = _value(text, position, nesting)
                position += by_line and text.startswith(",", position)
                yield 0, value
        except ValueError as error:  # not valid, or a number too long for Python
            end = text.find("\n", start) % (len(text) + 1)
            stumbled = getattr(error, "pos", start)
            # The parser takes the line after a cut one for its sequel, and stumbles only later.
            broken.append(_broken(text, start, min(stumbled, end) if by_line else stumbled, file))
            if not by_line or len(broken) > _MOST_BROKEN:
                raise broken[0] from None
            position = end
        except RecursionError:
            raise FileError("file_too_deep", file=file, limit=nesting) from None
        position = _skip(text, position)


def _is_lines(text: str, start: int) -> bool:
    """Whether half of the first lines, or more, each hold a whole object or list."""
    ends = [
        text[line.start()] + text[max(line.start(), line.end() - 20) : line.end()].rstrip()[-1:]
        for line in islice(_LINE.finditer(text, start), 20)
    ]
    whole = sum(each in ("{}", "[]") for each in ends)
    return len(ends) > 1 and ends[0] not in ("[[", "{{") and whole * 2 >= len(ends)


def _items(
    text: str, start: int, number: int, nesting: int
) -> Generator[tuple[int, Any], None, int]:
    position = _skip(text, start + 1)
    if text.startswith("]", position):
        return position + 1
    while True:
        value, position = _value(text, position, nesting - 1)
        yield number, value
        position = _skip(text, position)
        if text.startswith("]", position):
            return position + 1
        if not text.startswith(",", position):
            raise json.JSONDecodeError("", text, position)
        position = _skip(text, position + 1)


def _value(text: str, position: int, nesting: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, position)
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(nesting):
        if not level:
            break
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in _CONTAINERS
        ]
    if level:
        raise RecursionError
    return value, end


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _broken(text: str, start: int, position: int, file: str) -> FileError:
    if _skip(text, position) == len(text):
        while position > start and text[position - 1].isspace():
            position -= 1
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return FileError("file_not_json", file=file, line=line, column=column)
