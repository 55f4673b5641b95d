"""Find a table in a text, and cut it into rows of cells.

The csv module can't serve: its limit on a cell is one setting for the whole process, and it takes
all that follows an unclosed quote for one cell.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from memoire.formats.conversation import FileError
from memoire.formats.dialogue.labels import label_of
from memoire.formats.roles import role_of

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_SAMPLE = 300_000
_LINES_ABOVE = 30
_LINE = re.compile(r"^[^\w\n]*+\w.*", re.MULTILINE)
_DECLARED = re.compile(r'\s*"?sep=(.)', re.IGNORECASE)
_QUOTED = re.compile(r' *+"((?:[^"]++|"")*+)(") *+| *+"')
_BACKSLASHED = re.compile(r' *+"((?:[^"\\]++|\\.)*+)" *+', re.DOTALL)
_MARKDOWN_RULE = re.compile(r"[ \t|:]*+-[ \t|:-]*+$", re.MULTILINE)
_MARKDOWN_BAR = re.compile(r"(?<!\\)\|")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SENTENCE = re.compile(r"[.!?]\s*$|:\s|^\s*[>{\[<]")


@dataclass(frozen=True)
class Layout:
    start: int
    """Where the header begins in the text."""
    delimiter: str
    markdown: bool


def find_layout(text: str, is_header: Callable[[list[str]], bool]) -> Layout | None:
    """At the first row that `is_header` accepts; or else at the first that has a header's shape."""
    sample = text[:_SAMPLE]
    declared = _DECLARED.match(sample)
    known, shaped = [], []
    for line in islice(_LINE.finditer(sample), _LINES_ABOVE):
        if line[0].startswith((">", "# ", "## ")) or _is_spoken(line[0]):
            continue
        for delimiter in declared[1] if declared else ",;\t|":
            if delimiter not in line[0] or _DECLARED.match(line[0]):
                continue
            ruled = line[0].lstrip().startswith("|") or _MARKDOWN_RULE.match(sample, line.end() + 1)
            layout = Layout(line.start(), delimiter, delimiter == "|" and bool(ruled))
            rows = _first_rows(sample, layout)
            if rows[1:] and len(rows[1]) == 1 and _speakers(rows[1][0]):
                continue  # the title of a dialogue
            if rows and is_header(rows[0]):
                known.append((len(rows[0]), layout))
            elif rows and _has_shape(rows):
                shaped.append((len(rows[0]), layout))
        if known:
            break
    found = known or shaped
    if not found:
        return None
    layout = max(found, key=lambda each: each[0])[1]
    return None if _in_a_dialogue(sample, layout, bool(known)) else layout


def rows_of(text: str, layout: Layout, file: str) -> Iterator[Row]:
    """From the header on, without the empty rows."""
    cut = _markdown_rows(text, layout) if layout.markdown else _delimited_rows(text, layout, file)
    return (row for row in cut if any(cell.strip() for cell in row[1]))


def _first_rows(sample: str, layout: Layout) -> list[list[str]]:
    rows = []
    with suppress(FileError):
        for _, cells in islice(rows_of(sample, layout, ""), 12):
            rows.append(cells)
    return rows


def _has_shape(rows: list[list[str]]) -> bool:
    header, *body = rows
    names = [cell for cell in header if cell.strip()]
    alike = sum(len(cells) == len(header) for cells in body)
    if len(names) < 2 or not alike or alike < len(body) * 0.6:
        return False
    if sum(_is_spoken(cells[0]) for cells in body) > len(body) / 2:
        return False
    if role_of(header[0]) and role_of(body[0][0]):  # messages from the first row on
        return True
    return not any(len(name.split()) > 6 or _SENTENCE.search(name) for name in names)


def _is_spoken(line: str) -> bool:
    label = label_of(line)
    return bool(label and label.style != "bare" and (label.role or label.rest))


def _in_a_dialogue(sample: str, layout: Layout, known: bool) -> bool:
    """Whether someone quotes the table. A lone "Client : Dupont" above it is only its title."""
    above = _speakers(sample[: layout.start])
    if not above:
        return False
    fenced = "```" in sample[: layout.start]
    return above > 1 or not known or fenced or _speakers(sample[layout.start :]) > 0


def _speakers(text: str) -> int:
    labels = map(label_of, text.split("\n", 500)[:500])
    return sum(bool(label and label.role and label.style != "bare") for label in labels)


def _markdown_rows(text: str, layout: Layout) -> Iterator[Row]:
    first = text.count("\n", 0, layout.start) + 1
    for number, line in enumerate(text[layout.start :].split("\n"), first):
        if not _MARKDOWN_RULE.fullmatch(line):
            cells = _MARKDOWN_BAR.split(line.strip().removeprefix("|"))
            yield number, [_BREAK.sub("\n", cell.replace("\\|", "|")) for cell in cells]


def _delimited_rows(text: str, layout: Layout, file: str) -> Iterator[Row]:
    plain = re.compile(f"[^{re.escape(layout.delimiter)}\n]*")
    ends = ("", "\n", layout.delimiter)
    position, line = layout.start, text.count("\n", 0, layout.start) + 1
    while position < len(text):
        first = line
        cells: list[str] = []
        while not cells or text[position - 1 : position] == layout.delimiter:
            cell, end = _cell(text, position, plain, ends)
            if cell is None:
                raise FileError("table_open_quote", file=file, line=line)
            cells.append(cell)
            line += cell.count("\n")
            position = end + 1
        line += 1
        yield first, cells


def _cell(
    text: str, position: int, plain: re.Pattern[str], ends: tuple[str, ...]
) -> tuple[str | None, int]:
    """The cell and where it ends. It is `None` if it opens a quote that nothing closes."""
    if quoted := _QUOTED.match(text, position):
        inside = quoted[1]
        if inside is None:
            return None, position
        if text[quoted.end() : quoted.end() + 1] in ends:
            return inside.replace('""', '"'), quoted.end()
        other = _BACKSLASHED.match(text, position) if inside.endswith("\\") else None
        if other and text[other.end() : other.end() + 1] in ends:
            return other[1].replace('\\"', '"'), other.end()
        if "\n" in inside or inside.endswith("\\"):
            return None, position
    # With no quotes, or with quotes of its own: "Bonjour" is all that he said.
    found = plain.match(text, position)
    return (found[0], found.end()) if found else ("", position)
