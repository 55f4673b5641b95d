"""Read every conversation of a file, a ZIP or a folder, going by what it holds, not by its name."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath

from memoire.errors import MemoireError, Note, UnreadWarning
from memoire.formats import archives
from memoire.formats.archives import Member, ZipReader
from memoire.formats.conversation import Conversations, FileError
from memoire.formats.dialogue import pasted
from memoire.formats.json import layouts, parsing
from memoire.formats.limits import DEFAULT_LIMITS, Limits
from memoire.formats.progress import Progress, ends_the_reading
from memoire.formats.roles import role_of
from memoire.formats.tables import table
from memoire.text.decoding import with_encoding
from memoire.text.markup import markup_of


def read_conversations(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Conversations:
    """The conversations of a file or a folder, with a warning for each that can't be read.

    `columns` maps a field (role, content, question, answer, conversation, name, at) to a column
    of a table. `roles` maps a word of the file to user, assistant, system or tool.
    """
    path = Path(path)
    progress = _start(str(path), columns, roles, limits)
    if os.path.isdir(path):
        members, progress.failures = archives.in_folder(path, limits)
        _read_each(members, progress)
    elif os.path.exists(path) and not path.is_file():  # a pipe tells its size only once read
        data = Member.of_path(path, str(path)).read(limits.file_size + 1)
        _read(Member.of_data(data, path.name), progress)
    else:
        _read(replace(Member.of_path(path, str(path)), name=path.name), progress)
    found = progress.result()
    if os.path.isdir(beside := path.parent / path.stem / "subagents") and path.is_file():
        found[0].notes.append(Note("left_out_sub_agents", folder=str(beside)))
    for problem in found.problems:
        warnings.warn(problem, UnreadWarning, stacklevel=2)
    return found


def read_data(
    data: bytes,
    file: str,
    *,
    columns: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Conversations:
    """The same for an upload or pasted text, without the warnings. `file` names it in messages."""
    progress = _start(file, columns, roles, limits)
    _read(Member.of_data(data, file), progress)
    return progress.result()


def _start(
    source: str, columns: Mapping[str, str] | None, roles: Mapping[str, str] | None, limits: Limits
) -> Progress:
    role_of("", roles or {})  # a wrong mapping is refused once, not blamed on each file
    return Progress(source, columns or {}, roles or {}, limits)


def _read_each(members: list[Member], progress: Progress, within: ZipReader | None = None) -> None:
    for member in members:
        counted, found, failures = progress.messages, len(progress.found), len(progress.failures)
        try:
            _read(member, progress, within)
        except FileError as error:
            if ends_the_reading(error):
                raise
            progress.messages = counted
            # Without its traceback, which would keep the file's text in memory.
            progress.failures.append(FileError(error.code, **error.details))
        spoken = any(not each.silent_sides for each in progress.found[found:])
        if archives.is_usually_beside(member) and not spoken:
            del progress.found[found:], progress.failures[failures:]
            progress.messages = counted


def _read(member: Member, progress: Progress, within: ZipReader | None = None) -> None:
    is_zip = archives.is_zip(member)
    if within is None or not is_zip:
        progress.limits.check_size(member.size, member.name)
    if is_zip:
        within = within or ZipReader(member.name, progress.limits)
        with within.members(member) as members:
            _read_each(members, progress, within)
        return
    (text, encoding), known = _text(member.read(), member.name), len(progress.found)
    _read_text(text, member, progress)
    if encoding:
        note = Note("not_unicode", file=member.name, encoding=encoding)
        for conversation in progress.found[known:]:
            conversation.notes.append(note)


def _read_text(text: str, member: Member, progress: Progress) -> None:
    untitled = PurePath(member.name).stem
    if not text or text.isspace():
        raise FileError("file_empty", file=member.name)
    if markup := markup_of(text):
        raise FileError("file_markup", file=member.name, markup=markup)
    if parsing.is_json(text):
        layouts.read(text, member.name, untitled, progress)
        return
    progress.limits.check_lines(text.count("\n"), member.name)
    if rows := table.find_rows(text, member.name, progress.columns, progress.check):
        found = table.read(rows, member.name, progress.columns, progress.roles)
    else:
        found = pasted.read(text, member.name, progress.roles, progress.check)
    progress.found += [progress.count(replace(c, title=c.title or untitled)) for c in found]


def _text(data: bytes, file: str) -> tuple[str, str | None]:
    try:
        return with_encoding(data, file)
    except MemoireError as error:
        raise FileError(error.code, **error.details) from None
