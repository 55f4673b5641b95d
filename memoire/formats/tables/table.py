"""Read conversations from a table: a role and a text, or a question and an answer, per row."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from memoire.errors import Note
from memoire.formats.conversation import Conversation, FileError
from memoire.formats.dialogue.labels import role_and_name
from memoire.formats.dialogue.people import OTHER_SIDE, is_person, side_notes, talk_together
from memoire.formats.invisible import visible
from memoire.formats.progress import Check
from memoire.formats.roles import listed, role_of, unknown_roles
from memoire.formats.sides import with_system_as_bot
from memoire.formats.tables.cells import unguarded
from memoire.formats.tables.columns import OUR_HEADER, Table, is_header
from memoire.formats.tables.rows import Row, find_layout, rows_of
from memoire.messages import Message
from memoire.shapes.fields import folded
from memoire.text.dates import read_dates

_TEXTS = {"content", "question", "answer"}
_NOBODY = ("null", "none", "na", "nan")


@dataclass(frozen=True)
class _Entry:
    """A row, by field. Its role is one of ours, or empty for a question and its answer."""

    line: int
    role: str
    cells: dict[str, str]


def find_rows(
    text: str, file: str, columns: Mapping[str, str] = {}, check: Check | None = None
) -> list[Row]:
    """The rows of the table in `text`, from its header on. Empty if the text is not a table."""
    layout = find_layout(text, lambda cells: is_header(cells, columns))
    return list(rows_of(text, layout, file, check)) if layout else []


def read(
    rows: list[Row], file: str, columns: Mapping[str, str] = {}, roles: Mapping[str, str] = {}
) -> list[Conversation]:
    table = _table(rows, file, columns, roles)
    positions = table.columns(columns)
    ours = table.header == OUR_HEADER
    if ours:
        positions |= {field: OUR_HEADER.index(field) for field in ("tool_calls", "tool_call_id")}
    entries, remarks = _entries(table, positions, exact=ours)
    if not entries:
        raise FileError("table_no_rows", file=file)
    entries, inferred = _with_sides(entries, file)
    split = "conversation" in positions or "conversation" in columns
    notes = _unread(table, positions, split) + remarks
    dated = (entry for entry in entries if entry.cells.get("at"))
    written = {x.line: f"{x.cells['at']} {x.cells.get('clock', '')}".strip() for x in dated}
    dates, undated = read_dates(written)
    if doubts := [note for note in undated.values() if note.code == "dates_ambiguous"]:
        dates, undated, notes = {}, {}, [*notes, doubts[0]]
    found = []
    for title, group in _by_conversation(entries).items():
        own = [undated[entry.line] for entry in group if entry.line in undated][:1]
        if blank := [entry.line for entry in group if not ours and _is_blank(entry)]:
            own.append(Note("table_no_text", count=len(blank), line=blank[0]))
        if not ours and _newest_first([dates.get(entry.line) for entry in group]):
            group.reverse()
            own.append(Note("table_reversed"))
        own += side_notes({x.cells["role"]: x.role for x in group if x.line in inferred})
        kept = [entry for entry in group if ours or not _is_blank(entry)]
        messages = [each for x in kept for each in _messages(x, dates.get(x.line), file)]
        found.append(Conversation(title, messages, notes=notes + own))
    return _without_empty(found if ours else with_system_as_bot(found, roles), file)


def _table(
    all_rows: list[Row], file: str, columns: Mapping[str, str], roles: Mapping[str, str]
) -> Table:
    first, *rows = all_rows
    header = [cell.strip() for cell in first[1]]
    keys = _keys(header)
    if len(header) == 2 and not is_header(header, columns) and _opens_on_roles(all_rows):
        return Table(file, first[0], ["role", "content"], all_rows, roles)
    named = max((column + 1 for column, name in enumerate(header) if name), default=0)
    for line, cells in rows:
        if len(cells) > len(header) and any(cell.strip() for cell in cells[named:]):
            got, expected = len(cells), len(header)
            raise FileError("table_extra_cells", file=file, line=line, got=got, expected=expected)
    return Table(file, first[0], header, [row for row in rows if _keys(row[1]) != keys], roles)


def _keys(cells: list[str]) -> list[str]:
    return [cell[:80].strip().casefold() for cell in cells if cell.strip()]


def _opens_on_roles(rows: list[Row]) -> bool:
    return len(rows) > 1 and all(role_of(cells[0]) and len(cells) == 2 for _, cells in rows)


def _entries(
    table: Table, positions: dict[str, int], exact: bool
) -> tuple[list[_Entry], list[Note]]:
    """The rows that are messages, and notes on the others: comments, events and a footer."""
    entries, remarks, stray, unsigned, title = [], [], [], [], ""
    for line, row in table.rows:
        cells = {field: row[n] if n < len(row) else "" for field, n in positions.items()}
        cells = {key: unguarded(cell if exact else cell.strip()) for key, cell in cells.items()}
        if not exact:
            cells |= {key: visible(cells[key]).strip() for key in cells.keys() - _TEXTS}
        word = cells.get("role", "")
        role = table.role(word, positions["role"]) if word else None
        lone = len(row) == 1 or ("role" in cells and not cells["content"])
        if not role and lone and (row[0].startswith("#") or not cells.get("question")):
            remarks.append(line)
            if len(row) < len(table.header) and row[0].lstrip()[:1].islower():
                stray.append(line)
            continue
        if stray:  # not a footer or an event, but the rest of a text that lacks its quotes
            raise FileError("table_short_row", file=table.file, line=stray[0])
        # Of merged cells, a spreadsheet saves only the first.
        title = cells["conversation"] = cells.get("conversation") or title
        if "role" in cells and not role and (not word.strip("-–—") or folded(word) in _NOBODY):
            unsigned.append(line)
            continue
        if role and not role_of(word) and not cells.get("name"):
            if role_of(word, table.roles):
                cells["name"] = word
            elif named := role_and_name(word, table.roles):
                cells["name"] = named[1]
        entries.append(_Entry(line, role or "", cells))
    if unsigned and not entries:
        raise FileError("table_no_role", file=table.file, line=unsigned[0])
    left_out = {"table_remarks": remarks, "table_without_role": unsigned}
    return entries, [Note(code, count=len(n), line=n[0]) for code, n in left_out.items() if n]


def _with_sides(entries: list[_Entry], file: str) -> tuple[list[_Entry], set[int]]:
    """With the names that face one known side put on the other, and the lines that they are on."""
    unknown = {x.line: x.cells["role"] for x in entries if not x.role and x.cells.get("role")}
    if not unknown:
        return entries, set()
    words: dict[str, str] = {}
    for word in dict.fromkeys(unknown.values()):
        words.setdefault(folded(word), word)
    sides = {entry.role for entry in entries} & OTHER_SIDE.keys()
    borne = {folded(x.cells["name"]) for x in entries if x.role and x.cells.get("name")}
    groups = _by_conversation(entries).values()
    if (
        len(sides) != 1
        or not all(map(is_person, words.values()))
        or borne & words.keys()  # "Jane", after "Customer (Jane)", is not the other side
        or any(talk_together(unknown.get(x.line) for x in group) for group in groups)
    ):
        raise unknown_roles(file, words.values())
    role = OTHER_SIDE[sides.pop()]
    return [
        replace(x, role=role, cells=x.cells | {"name": x.cells.get("name") or unknown[x.line]})
        if x.line in unknown
        else x
        for x in entries
    ], set(unknown)


def _unread(table: Table, positions: dict[str, int], split: bool) -> list[Note]:
    filled = {n for _, cells in table.rows for n, cell in enumerate(cells) if cell.strip()}
    unread = sorted(filled - set(positions.values()))
    names = [table.header[n] or f"#{n + 1}" for n in unread]
    notes = [Note("table_unread", count=len(names), names=listed(names))] if names else []
    if not split and (name := table.grouped_by(unread)):
        notes.append(Note("table_unsplit", name=name[:200]))
    return notes


def _by_conversation(entries: list[_Entry]) -> dict[str, list[_Entry]]:
    groups: dict[str, list[_Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.cells["conversation"], []).append(entry)
    return groups


def _is_blank(entry: _Entry) -> bool:
    return not any(entry.cells.get(field) for field in _TEXTS)


def _newest_first(dates: list[datetime | None]) -> bool:
    known = [date for date in dates if date]
    if len(known) < len(dates) or len({date.tzinfo is None for date in known}) > 1:
        return False
    return known[0] > known[-1] and all(later >= earlier for later, earlier in pairwise(known))


def _messages(entry: _Entry, at: datetime | None, file: str) -> list[Message]:
    cells, name = entry.cells, entry.cells.get("name") or None
    if not entry.role:
        pair = (("user", cells["question"], name), ("assistant", cells["answer"], None))
        return [Message(role, text, who, at) for role, text, who in pair if text]
    try:
        calls = json.loads(cells.get("tool_calls") or "null")
        content = cells["content"] or (None if calls else "")
        return [Message(entry.role, content, name, at, calls, cells.get("tool_call_id") or None)]
    except (ValueError, RecursionError):
        raise FileError("table_bad_calls", file=file, line=entry.line) from None


def _without_empty(found: list[Conversation], file: str) -> list[Conversation]:
    kept = [each for each in found if each.messages]
    if not kept:
        raise FileError("table_no_rows", file=file)
    if empty := [each.title for each in found if not each.messages]:
        kept[0].notes.append(Note("table_empty", count=len(empty), names=listed(empty)))
    return kept
