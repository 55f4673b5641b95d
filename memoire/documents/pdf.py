"""The text of a PDF, page by page, or the reason why it has none."""

import io
import re
from collections.abc import Iterator

from memoire.errors import MemoireError

MAX_PAGES = 500
_HEADER = re.compile(rb"(?:\A\W*|[\r\n])%PDF-\d")


def is_pdf(data: bytes) -> bool:
    # Some servers and printers put a few lines before the header.
    header = _HEADER.search(data[:1024])
    return bool(header and (header.start() == 0 or b"endobj" in data))


def pages(data: bytes, file: str) -> Iterator[str]:
    import pypdf  # slow to import, and most programs read no PDF

    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise MemoireError("document_locked", file=file)
        if (count := len(reader.pages)) > MAX_PAGES:
            raise MemoireError("document_too_many_pages", file=file, pages=count, limit=MAX_PAGES)
        for page in reader.pages:
            yield page.extract_text()
    except MemoireError:
        raise
    except pypdf.errors.DependencyError:
        raise MemoireError("document_encrypted", file=file) from None
    except Exception as error:  # on a damaged file, pypdf raises errors of any type
        raise MemoireError("document_corrupt", file=file) from error
