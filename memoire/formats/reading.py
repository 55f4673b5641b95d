"""Read every conversation of a file or a folder."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from memoire.formats import native
from memoire.formats.conversation import Conversations, FileError
from memoire.formats.limits import DEFAULT_LIMITS, Limits


def read_conversations(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Conversations:
    path = Path(path)
    visible = (p for p in sorted(path.rglob("*")) if p.is_file() and not p.name.startswith("."))
    found = Conversations()
    for file in visible if path.is_dir() else [path]:
        try:
            found += read_data(file.read_bytes(), file.name)
        except OSError as error:
            raise FileError("file_unreadable", file=str(file), cause=error.strerror) from None
    if not found:
        raise FileError("file_no_messages", file=str(path))
    return found


def read_data(
    data: bytes,
    file: str,
    *,
    columns: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Conversations:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        lines = [line for line in data.splitlines() if line.strip()]
        pieces = lines if lines and all(line.rstrip()[-1:] == b"}" for line in lines) else [data]
    else:
        many = isinstance(document, list) and bool(document)
        many = many and all(isinstance(item, dict) and "messages" in item for item in document)
        pieces = [json.dumps(item).encode() for item in document] if many else [data]
    read = [native.read(piece, file) for piece in pieces]
    return Conversations(replace(each, title=each.title or Path(file).stem) for each in read)
