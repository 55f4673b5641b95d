"""Find the files, tell a PDF from text by its content, and keep within the limits."""

import mimetypes
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from memoire.documents import pdf
from memoire.documents.cutting import cut
from memoire.errors import BadArgumentError, MemoireError, Note, wrong_type
from memoire.messages import Passage
from memoire.text.decoding import decoded
from memoire.text.markup import markup_of

MAX_MEGABYTES = 20
"""For one file."""
MAX_CHARACTERS = 3_000_000
"""For the text of all the files together."""
_MAX_BYTES = MAX_MEGABYTES * 2**20
_PAGES_NAMED = 10
_IN_FOLDERS = ("", ".md", ".markdown", ".mdx", ".rst", ".text", ".txt", ".pdf")
# A folder also holds media and scripts, which nobody meant as documents.
_MEDIA = ("image/", "audio/", "video/", "font/")
_SCRIPTS = (".py", ".pyc", ".js", ".ts", ".css", ".sh", ".bat", ".ini", ".toml", ".lock", ".db")


def files_at(paths: Iterable[object], unread: list[Note]) -> Iterator[tuple[str, bytes]]:
    """Each file's name and bytes. A folder's files in other formats are named in `unread`."""
    for given in [each for group in paths for each in _listed(group)]:
        path = Path(os.path.expanduser(given))
        try:
            for file in _within(path, unread) if path.is_dir() else [path]:
                with file.open("rb") as stream:
                    yield str(file), stream.read(_MAX_BYTES + 1)
        except FileNotFoundError:
            raise MemoireError("document_missing", file=str(path)) from None
        except OSError as error:
            name = error.filename or str(path)
            raise MemoireError("document_unreadable", file=name, cause=error.strerror) from None


def passages_of(files: Iterable[tuple[str, bytes]]) -> tuple[list[Passage], list[Note]]:
    """The passages, and a note for each file of which some pages can't be read."""
    passages: list[Passage] = []
    problems: list[Note] = []
    room = MAX_CHARACTERS
    for file, data in files:
        if len(data) > _MAX_BYTES:
            raise MemoireError("document_too_big", file=file, limit=MAX_MEGABYTES)
        paged = pdf.is_pdf(data)
        pages = []
        for page in pdf.pages(data, file) if paged else [pdf.Page(_text(data, file))]:
            pages.append(page)
            if (room := room - len(page.text)) < 0:
                raise MemoireError("document_too_long", file=file, limit=MAX_CHARACTERS)
        if paged and pdf.is_scan(pages):
            raise MemoireError("document_scanned", file=file)
        if not paged and not any(map(str.isalnum, pages[0].text)):
            raise MemoireError("document_empty", file=file)
        if scans := [str(number) for number, page in enumerate(pages, 1) if page.scanned]:
            listed = ", ".join(scans[:_PAGES_NAMED]) + ("…" if len(scans) > _PAGES_NAMED else "")
            problems.append(Note("document_pictures", file=file, count=len(scans), pages=listed))
        passages += cut([page.text for page in pages], Path(file).name, paged=paged)
    if not passages:
        raise BadArgumentError("document_none")
    return passages, problems


def _listed(given: object) -> Iterator[str]:
    # An open file is iterable too, but its lines are not paths.
    single = isinstance(given, str | bytes | bytearray | Mapping) or hasattr(given, "read")
    for each in given if isinstance(given, Iterable) and not single else [given]:
        if not isinstance(each, str | os.PathLike):
            raise wrong_type("path", each, "str | Path")
        yield os.fsdecode(each)


def _within(folder: Path, unread: list[Note]) -> list[Path]:
    found, others = [], []
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if hidden or not path.is_file() or path.suffix.lower() in _SCRIPTS:
            continue
        if path.suffix.lower() in _IN_FOLDERS:
            found.append(path)
        elif not (mimetypes.guess_type(path)[0] or "").startswith(_MEDIA):
            others.append(Note("document_passed_over", file=str(path)))
    if not found and others:
        raise MemoireError.of(others[0])
    if not found:
        raise MemoireError("document_empty_folder", file=str(folder))
    unread += others
    return found


def _text(data: bytes, file: str) -> str:
    try:
        text = decoded(data, file)
    except MemoireError:
        raise MemoireError("document_binary", file=file) from None
    if markup := markup_of(text):
        raise MemoireError("document_markup", file=file, markup=markup)
    return text
