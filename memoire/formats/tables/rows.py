"""Find where a table starts in a text and what separates its cells, then read its rows."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from memoire.formats.conversation import FileError
from memoire.formats.dialogue.labels import Label, label_of, marked_label_of
from memoire.formats.invisible import visible
from memoire.formats.progress import Check
from memoire.formats.roles import role_of

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_SAMPLE = 300_000
_LINES_ABOVE = 30
_LINE = re.compile(r"^[^\w\n]*+\w.*", re.MULTILINE)
_DECLARED = re.compile(r'\s*"?sep=([^"\\\n ])', re.IGNORECASE)
_ANY_LINE = re.compile(r".*\n|.+")
_MARKDOWN_RULE = re.compile(r"[ \t|:]*+-[ \t|:-]*+$", re.MULTILINE)
_MARKDOWN_BAR = re.compile(r"(?<!\\)\|")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SENTENCE = re.compile(r"[.!?]\s*$|:\s|^\s*[>{\[<]")

# The default refuses a cell of more than 131,072 characters. `Limits` bounds the whole file.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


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


def rows_of(text: str, layout: Layout, file: str, check: Check | None = None) -> Iterator[Row]:
    """From the header on, without the empty rows."""
    cut = _markdown_rows(text, layout) if layout.markdown else _delimited_rows(text, layout, file)
    count = 0
    for line, cells in cut:
        if check:
            check(line, count)
        if any(cell.strip() for cell in cells):
            count += 1
            yield line, cells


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


def _label(line: str) -> Label | None:
    line = visible(line)
    marked = marked_label_of(line)
    return marked if marked and marked.role else label_of(line)


def _is_spoken(line: str) -> bool:
    label = _label(line)
    return bool(label and label.style != "bare" and (label.role or label.rest))


def _in_a_dialogue(sample: str, layout: Layout, known: bool) -> bool:
    """Whether someone quotes the table. A lone "Client : Dupont" above it is only its title."""
    above = _speakers(sample[: layout.start])
    if not above:
        return False
    fenced = "```" in sample[: layout.start]
    return above > 1 or not known or fenced or _speakers(sample[layout.start :]) > 0


def _speakers(text: str) -> int:
    labels = map(_label, text.split("\n", 500)[:500])
    return sum(bool(label and label.role and label.style != "bare") for label in labels)


def _markdown_rows(text: str, layout: Layout) -> Iterator[Row]:
    first = text.count("\n", 0, layout.start) + 1
    for number, found in enumerate(_ANY_LINE.finditer(text, layout.start), first):
        line = found[0].rstrip("\n")
        if not _MARKDOWN_RULE.fullmatch(line):
            cells = _MARKDOWN_BAR.split(line.strip().removeprefix("|"))
            yield number, [_BREAK.sub("\n", cell.replace("\\|", "|")) for cell in cells]


def _delimited_rows(text: str, layout: Layout, file: str) -> Iterator[Row]:
    line = first = text.count("\n", 0, layout.start) + 1
    lines = (found[0] for found in _ANY_LINE.finditer(text, layout.start))
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise FileError("table_open_quote", file=file, line=line) from None
