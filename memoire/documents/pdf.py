"""Extract the text of a PDF, page by page, or raise an error that says why there is none."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from memoire.errors import MemoireError

MAX_PAGES = 500
_HEADER = re.compile(rb"(?:\A\W*|[\r\n])%PDF-\d")
# Scanners stamp their name or a number on each page, so a scan may have a few words.
_STAMP_WORDS = 6
_SCAN_PIXELS = 400_000


@dataclass(frozen=True)
class Page:
    text: str
    scanned: bool = False
    """It is a large picture, with no more text than a stamp."""


def is_pdf(data: bytes) -> bool:
    # Some servers and printers put a few lines before the header.
    header = _HEADER.search(data[:1024])
    return bool(header and (header.start() == 0 or b"endobj" in data))


def pages(data: bytes, file: str) -> Iterator[Page]:
    import pypdf  # slow to import, and most programs read no PDF

    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise MemoireError("document_locked", file=file)
        if (count := len(reader.pages)) > MAX_PAGES:
            raise MemoireError("document_too_many_pages", file=file, pages=count, limit=MAX_PAGES)
        for page in reader.pages:
            text = page.extract_text()
            yield Page(text, len(text.split()) <= _STAMP_WORDS and _pixels(page) >= _SCAN_PIXELS)
    except MemoireError:
        raise
    except pypdf.errors.DependencyError:
        raise MemoireError("document_encrypted", file=file) from None
    except Exception as error:  # on a damaged file, pypdf raises errors of any type
        raise MemoireError("document_corrupt", file=file) from error


def is_scan(pages: Sequence[Page]) -> bool:
    """Whether the only words are one stamp, on pictures."""
    written = [page for page in pages if any(map(str.isalnum, page.text))]
    stamps = {"".join(filter(str.isalpha, page.text)) for page in written}
    return all(page.scanned for page in written) and len(stamps) <= 1


def _pixels(drawing: Any, depth: int = 2) -> int:
    """The size of a page's pictures, which are not decoded. Some tools wrap them in a form."""
    try:
        if drawing.get("/Subtype") == "/Image":
            return int(drawing["/Width"]) * int(drawing["/Height"])
        parts = drawing["/Resources"]["/XObject"] if depth else {}
        return sum(_pixels(parts[name], depth - 1) for name in parts)
    except (AttributeError, KeyError, TypeError, ValueError):
        return 0
