"""Write a CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable

# A text that already opens with apostrophes gets one more, so that reading can take one off.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def csv_file(rows: Iterable[Iterable[object]]) -> bytes:
    """With a byte order mark, without which Excel misreads accents."""
    text = io.StringIO()
    # Quoted, since a spreadsheet that splits on semicolons would start a cell after one.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_guarded(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
