"""List the files of a folder or a ZIP that may hold a conversation, within the limits."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from memoire.formats.conversation import FileError
from memoire.formats.limits import Limits
from memoire.messages import printable, well_formed

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ENTRY = b"PK\x01\x02"
_DEEPEST = 3
_MEDIA = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....(?:WEBP|WAVE|AVI )|ID3[\x02-\x04]|OggS\x00"
    rb"|\x1a\x45\xdf\xa3|\x00...ftyp",
    re.DOTALL,
)
_NEVER_READ = re.compile(
    r"(?:readme|lisez-?moi|licen[cs]e)(?:(?:\.\w\w)?\.(?:md|rst))?"
    r"|sources\.tsv|chat\.html|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(
    r"(?:user_settings|projects|memories|message_feedback|model_comparisons|sora|shopping"
    r"|shared_conversations|export_manifest|library_files|conversation_asset_file_names)\.json",
    re.IGNORECASE,
)
_BESIDE = re.compile(r"(?:readme|lisez-?moi|licen[cs]e)(?:\.[\w.]+)?|users?\.json", re.IGNORECASE)
_CONVERSATIONS = re.compile(r"conversations(?:-\d+)?\.json", re.IGNORECASE)
_UPLOAD = re.compile(r"file[-_][A-Za-z\d]{16}.*|.*\.(?:png|jpe?g|webp|gif|wav|mp[34]|dat)")
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError)


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of_path(cls, path: Path, name: str) -> "Member":
        size = 0
        with _opening(name):
            size = path.stat().st_size
        return cls(well_formed(name), size, lambda: path.open("rb"))

    @classmethod
    def of_data(cls, data: bytes, name: str) -> "Member":
        return cls(well_formed(name), len(data), partial(io.BytesIO, data))

    def read(self, size: int | None = None) -> bytes:
        """Never past the size declared, which is the one that the limits were checked on."""
        with _opening(self.name), self.open() as stream:
            return stream.read(self.size + 1 if size is None else size)


def is_zip(member: Member) -> bool:
    return member.read(4) in _ZIP


def is_usually_beside(member: Member) -> bool:
    """Whether its name is that of a file which comes with the data. It may still be data."""
    name = PurePosixPath(member.name).name
    return bool(_BESIDE.fullmatch(name) or _ACCOUNT.fullmatch(name))


def in_folder(folder: Path, limits: Limits) -> tuple[list[Member], list[FileError]]:
    """The files, and an error for each file or folder that can't be opened."""
    paths: dict[str, Path] = {}
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in files):
            if path.is_file() or not path.exists():  # reading a pipe would never end
                paths[path.relative_to(folder).as_posix()] = path
        limits.check_members(len(paths), str(folder))
    failures = [FileError("file_unreadable", file=e.filename, cause=e.strerror) for e in errors]
    members = []
    for name in _wanted(list(paths)):
        try:
            members.append(Member.of_path(paths[name], name))
        except FileError as error:
            failures.append(error)
    members = [member for member in members if not _is_media(member)]
    limits.check_folder(sum(m.size for m in members if m.size <= limits.file_size), str(folder))
    return members, failures


class ZipReader:
    """One ZIP and those inside it, which share its limits."""

    def __init__(self, file: str, limits: Limits) -> None:
        self.file, self.limits = file, limits
        self.size = self.count = self.depth = 0

    @contextmanager
    def members(self, archive: Member) -> Iterator[list[Member]]:
        if self.depth == _DEEPEST:
            raise FileError("file_zip_too_deep", file=archive.name, limit=_DEEPEST)
        # Reading a ZIP jumps about, and each jump back would inflate its parent again.
        source = Member.of_data(archive.read(), archive.name) if self.depth else archive
        with _opening(archive.name):
            stream = source.open()
        with stream:
            with _opening(archive.name):
                self._check_directory(stream)
                opened = zipfile.ZipFile(stream)
            members = self._listed(opened, archive.name)
            self.depth += 1
            try:
                yield members
            finally:
                self.depth -= 1

    def _check_directory(self, stream: IO[bytes]) -> None:
        """Count the entries first: `zipfile` builds an object for each before it tells how many."""
        count = 0
        for chunk in iter(partial(stream.read, 1 << 20), b""):
            count += chunk.count(_ENTRY)
            self.limits.check_members(count, self.file)

    def _listed(self, opened: zipfile.ZipFile, file: str) -> list[Member]:
        entries: dict[str, list[zipfile.ZipInfo]] = {}
        for entry in opened.infolist():
            entries.setdefault(entry.filename.replace("\\", "/"), []).append(entry)
        if entries.keys() & {"[Content_Types].xml", "META-INF/manifest.xml"}:
            raise FileError("file_office", file=file)
        self.count += len(opened.infolist())
        self.limits.check_members(self.count, self.file)
        listed = (
            Member(f"{file}/{_shown(name)}", each.file_size, partial(_open, opened, each, file))
            for name in _wanted([name for name in entries if not name.endswith("/")])
            for each in entries[name]
        )
        members = [member for member in listed if not _is_media(member)]
        self.size += sum(member.size for member in members)
        self.limits.check_unzipped(self.size, self.file)
        return members


def _open(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, file: str) -> IO[bytes]:
    # Python inflates the other methods without a bound, whatever size the entry declares.
    usual = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if entry.flag_bits & 1 or not usual:
        raise FileError("file_zip_locked", file=f"{file}/{_shown(entry.filename)}")
    return archive.open(entry)


def _wanted(names: list[str]) -> list[str]:
    """In the order that people count, without what exports and systems put beside the data."""
    paths = {name: PurePosixPath(name) for name in names}
    exports = {path.parent for path in paths.values() if _CONVERSATIONS.fullmatch(path.name)}

    def beside(path: PurePosixPath) -> bool:
        if any(part == "__MACOSX" or (part[0] == "." and part != "..") for part in path.parts):
            return True
        if path.parent.name == "projects" and path.parent.parent in exports:
            return True  # Claude's projects hold instructions and documents
        upload = _UPLOAD.fullmatch(path.name) and not exports.isdisjoint(path.parents)
        account = _ACCOUNT.fullmatch(path.name) and path.parent in exports
        return bool(upload or account or _NEVER_READ.fullmatch(path.name))

    def counted(name: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)

    return sorted((name for name, path in paths.items() if not beside(path)), key=counted)


def _is_media(member: Member) -> bool:
    try:
        return bool(_MEDIA.match(member.read(16)))
    except FileError:
        return False  # reading it will say why


def _shown(name: str) -> str:
    return printable(name[:200])


@contextmanager
def _opening(file: str) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError("file_unreadable", file=file, cause=error.strerror or error) from None
    except (*_DAMAGED, ValueError):
        raise FileError("file_zip_damaged", file=file) from None
