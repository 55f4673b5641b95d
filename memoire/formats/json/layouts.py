"""Recognize a JSON file's layout from its keys, and read each conversation that it holds."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.formats import native
from memoire.formats.conversation import Conversation, FileError
from memoire.formats.json import chatgpt, claude, langfuse, logs, open_webui, parsing
from memoire.formats.json.builder import ConversationBuilder
from memoire.formats.json.chains import Chains, Exchange, exchange_in
from memoire.formats.json.message_lists import add_all
from memoire.formats.json.records import is_message, is_response, is_step, role_word, unwrapped
from memoire.formats.progress import Progress, ends_the_reading
from memoire.formats.roles import listed, role_of
from memoire.formats.sides import with_system_as_bot
from memoire.formats.tables import table
from memoire.formats.tools import tools_in
from memoire.messages import Message, printable, well_formed
from memoire.shapes.fields import Fields, fields, first, folded, items
from memoire.shapes.schemas import Tool

_EXPORTS = (chatgpt, claude, open_webui)
_LISTS: tuple[str, ...] = ("messages", "conversations", "conversation", "chatmessages")
_LISTS += ("historique", "turns", "dialog", "dialogue", "chat", "chats", "contents", "items")
_LISTS += ("chathistory", "history", "input", "data", "genaiinputmessages")
_IDS: tuple[str, ...] = ("conversationid", "sessionid", "threadid", "chatid", "ticketid")
_IDS += ("conversation", "session", "thread", "ticket")
_TITLES = ("title", "titre", "name")
_SYSTEM: tuple[str, ...] = ("system", "systemprompt", "systemmessage", "systeminstruction")
_SYSTEM += (
    "systeminstructions",
    "genaisysteminstructions",
    "instructions",
    "preamble",
    "systeme",
    "promptsysteme",
)
_LONGEST_LABEL = 60


def read(text: str, file: str, untitled: str, progress: Progress) -> None:
    """Add the file's conversations to `progress`, and name there each one that can't be read."""
    progress.check(0, parsing.likely_messages(text))
    reader = _Reader(file, untitled, progress)
    broken: list[FileError] = []
    reader.take_all(parsing.pieces(text, file, progress.limits.nesting, broken))
    reader.take_chains()
    if broken and not reader.found and not reader.failed:
        raise broken[0]
    if not reader.found and (untitled.lower().startswith("manifest") or _lists_zips(text, reader)):
        raise FileError("file_manifest", file=file)
    reader.finish()
    progress.failures += [FileError("file_broken_line", **error.details) for error in broken]


def _lists_zips(text: str, reader: "_Reader") -> bool:
    return not reader.failed and "http" in text and ".zip" in text


class _Reader:
    def __init__(self, file: str, untitled: str, progress: Progress) -> None:
        self.file, self.untitled, self.progress = file, untitled, progress
        # Held back until the end of the file, which may turn out to be cut.
        self.found: list[tuple[int, Conversation, bool]] = []
        self.failed: list[tuple[int, str, FileError]] = []
        self.number = 0
        self.ours = False
        self.around: Fields = {}
        self.tools: list[Tool] | None = None
        self.chains = Chains()
        self.observations: list[Fields] = []

    def take_all(self, pieces: Iterator[tuple[int, Any]]) -> None:
        loose: dict[int, dict[int, Any]] = {}
        waiting, before = 0, self.number
        for number, (group, piece) in enumerate(pieces, start=1):
            if not self._take(piece):
                loose.setdefault(group, {})[number] = piece
                waiting += 1
                self.progress.expect(waiting)
        among_conversations = self.number > before or bool(self.chains or self.observations)
        for group, numbered in loose.items():
            if any(is_message(unwrapped(piece)) for piece in numbered.values()):
                self._take_messages(numbered)
            elif among_conversations:
                for number, piece in numbered.items():
                    error = FileError("file_no_messages", file=self.file)
                    self.failed.append((number, _label(first(fields(piece), _TITLES)), error))
            elif group or len(numbered) > 1 or self.progress.columns:
                self._attempt("", partial(self._as_table, list(numbered.values())))

    def take_chains(self) -> None:
        """The conversations that the requests of the whole file make."""
        for exchange in langfuse.exchanges_in(self.observations):
            self._take_exchange(exchange)
        before, chains = len(self.found), self.chains
        for document in chains.documents():
            self._attempt(document.get("title"), partial(self._listed, document, "messages"))
        counts = {"left_out_failed": chains.failed, "left_out_usage": chains.impossible}
        for _, first_read, _ in self.found[before : before + 1]:
            first_read.notes.extend(Note(code, count=n) for code, n in counts.items() if n)

    def _take_exchange(self, exchange: Exchange) -> None:
        try:
            self.chains.add(exchange)
        except MemoireError:  # a tool call with no name, say
            self.chains.failed += 1

    def finish(self) -> None:
        several = len(self.found) + len(self.failed) > 1
        if not self.found and not self.failed:
            raise FileError("file_no_messages", file=self.file)
        read = [conversation for _, conversation, _ in self.found]
        read = read if self.ours else with_system_as_bot(read, self.progress.roles)
        for (number, _, as_written), conversation in zip(self.found, read, strict=True):
            if not conversation.title and not as_written:
                title = f"{self.untitled} {number}" if several else self.untitled
                conversation = replace(conversation, title=title)
            self.progress.found.append(conversation)
        for number, title, error in sorted(self.failed, key=lambda failure: failure[0]):
            if several:
                code = "file_place_titled" if title else "file_place"
                place = Note(code, file=self.file, number=number, title=title)
                error = FileError(error.code, **error.details | {"file": place})
            self.progress.failures.append(error)

    def _take(self, piece: Any) -> bool:
        """Read the piece if it is a conversation or holds some."""
        if isinstance(piece, list) and _has_message(piece) and not unwrapped(piece):
            piece = {"messages": piece}
        document = fields(piece)
        if exchange := exchange_in(document):
            self._take_exchange(exchange)
            return True
        if observations := langfuse.observations_in(document):
            self.observations += observations
            return True
        document = fields(first(document, ("body", "request"), dict)) | document
        title = first(document, _TITLES, str | int)
        if native.is_versioned(document):
            self.ours = True
            self._attempt(
                title, partial(self._listed, document, "messages"), as_written=title == ""
            )
            return True
        if export := next((each for each in _EXPORTS if each.recognizes(document)), None):
            self._attempt(title, lambda: [export.read(document, self._builder())])
            return True
        if ("role" in document or "parenttooluseid" in document) and "messages" not in document:
            return False
        for key in _LISTS:
            found = document.get(key)
            if isinstance(found, list) and any(map(_is_conversation, found)):
                self._take_held(found, document)
                return True
            if isinstance(found, list) and (key == "messages" or _has_message(found)):
                self._attempt(title, partial(self._listed, document, key))
                return True
        if document and all(_has_message(items(value)) for value in piece.values()):
            self.take_all((1, {"title": key, "messages": value}) for key, value in piece.items())
            return True
        if keys := _other_lists(document):
            self._attempt(title, partial(self._listed, document, *keys))
            return True
        return "type" not in document and self._take_inside(document)

    def _take_inside(self, document: Fields) -> bool:
        """Read the conversations that an envelope holds, under whatever keys."""
        values = (value if isinstance(value, list) else [value] for value in document.values())
        inside = [each for value in values for each in value if _is_conversation(each)]
        self._take_held(inside, document)
        return bool(inside)

    def _take_held(self, conversations: list[Any], holder: Fields) -> None:
        outer, self.around = self.around, self.around | holder
        self.take_all((1, each) for each in conversations)
        self.around = outer

    def _take_messages(self, numbered: dict[int, Any]) -> None:
        """Messages that stand alone make one conversation, or one for each id that they carry."""
        if self._is_mapped(list(numbered.values())):
            self._attempt("", partial(self._as_table, list(numbered.values())))
            return
        groups: dict[str, dict[int, Any]] = {}
        titles: dict[str, str] = {}
        held_in: dict[str, str] = {}  # by uuid: a resumed session goes on from another's lines
        key = next(filter(None, (self._id_of(unwrapped(each)) for each in numbered.values())), "")
        for number, piece in numbered.items():
            record = unwrapped(piece)
            own, uuid = self._id_of(record), first(record, ("uuid",), str)
            parent = first(record, ("parentuuid", "logicalparentuuid"), str)
            key = held_in.get(parent, own or key)
            titles[key] = own or titles.get(key, key)
            if not (uuid in held_in and "parentuuid" in record):  # a line that is repeated
                groups.setdefault(key, {})[number] = piece
            if uuid:
                held_in.setdefault(uuid, key)
        for key, group in groups.items():
            self._attempt(titles[key], partial(self._grouped, titles[key], group))

    def _id_of(self, record: Fields) -> str:
        """The conversation that a message names. A line of bookkeeping opens none."""
        given, word = first(record, _IDS, str | int), role_word(record) or ""
        event = word == record.get("type") and not role_of(word, self.progress.roles)
        return "" if given is None or not word or (event and not is_step(word)) else str(given)

    def _attempt(
        self, title: Any, reader: Callable[[], list[Conversation]], as_written: bool = False
    ) -> None:
        try:
            for conversation in reader():
                self.number += 1
                self.found.append((self.number, self.progress.count(conversation), as_written))
        except FileError as error:
            if ends_the_reading(error):
                raise
            self.number += 1
            # Without its traceback, which would keep the whole conversation in memory.
            self.failed.append((self.number, _label(title), FileError(error.code, **error.details)))

    def _builder(self) -> ConversationBuilder:
        return ConversationBuilder(self.file, self.progress.roles)

    def _grouped(self, title: str, numbered: dict[int, Any]) -> list[Conversation]:
        builder = self._builder()
        add_all(list(numbered.values()), list(numbered), builder)
        builder.pair_tools()
        return [builder.conversation(title)]

    def _listed(self, document: Fields, key: str, *unread: str) -> list[Conversation]:
        ours = native.is_versioned(document)
        if ours:
            native.check_version(document, self.file)
        given = document.get(key)
        if not isinstance(given, list):
            raise FileError("file_no_messages", file=self.file)
        self.progress.expect(len(given))
        title = first(document, (*_TITLES, *_IDS, "id", "customid"), str | int)
        records = given and all(isinstance(each, dict) and "role" not in each for each in given)
        if not ours and (self._is_mapped(given) or (records and not _has_message(given))):
            return [replace(c, title=c.title or _label(title)) for c in self._as_table(given)]
        builder = self._builder()
        keys = ("system",) if ours else _SYSTEM
        policy, model, cost = logs.about_run(self.around | document)
        builder.replies.totals += [cost] if cost else []
        system = builder.text(next(filter(None, map(document.get, keys)), policy))
        if system and not any(unwrapped(each).get("content") == system for each in given[:1]):
            builder.messages.append(Message("system", system))
        positions = add_all(given, range(1, len(given) + 1), builder, ours=ours, model=model)
        probes = [
            replace(p, evidence=[at for n in p.evidence if (at := positions[n]) is not None])
            for p in native.probes(document.get("probes"), len(given), self.file)
        ]
        if not ours and not probes:  # which name messages by their position
            builder.pair_tools()
        conversation = builder.conversation(title, probes)
        if unread:
            conversation.notes.append(Note("other_lists", key=key, names=listed([*unread])))
        return [self._with_tools(conversation, document)]

    def _with_tools(self, conversation: Conversation, document: Fields) -> Conversation:
        """With its own schemas, or else those of the object that holds it."""
        try:
            tools = tools_in(document) or tools_in(self.around)
        except MemoireError as error:
            conversation.notes.append(Note("tools_unread", cause=error.note))
            return conversation
        # A log repeats the same schemas on each line: one copy is kept, and counted once.
        self.tools = self.tools if tools == self.tools else tools
        return replace(conversation, tools=self.tools)

    def _is_mapped(self, records: Sequence[Any]) -> bool:
        names = [folded(name) for name in self.progress.columns.values()]
        return bool(names and records) and all(name in fields(records[0]) for name in names)

    def _as_table(self, records: Sequence[Any]) -> list[Conversation]:
        """Records with other keys are rows, whose columns can be recognized or mapped."""
        if not all(isinstance(record, dict) for record in records):
            raise FileError("file_no_messages", file=self.file)
        header = list(dict.fromkeys(key for record in records for key in record))
        # Records with no keys in common would make a table far larger than the file.
        if len(header) < 2 or len(header) * len(records) > 20 * sum(map(len, records)):
            raise FileError("file_no_messages", file=self.file)
        cells = [header, *([record.get(key) for key in header] for record in records)]
        rows = [(n, [well_formed(_cell(value)) for value in row]) for n, row in enumerate(cells, 1)]
        filled = [rows[0], *(row for row in rows[1:] if any(map(str.strip, row[1])))]
        return table.read(filled, self.file, self.progress.columns, self.progress.roles)


def _has_message(records: list[Any]) -> bool:
    return any(is_message(unwrapped(each)) for each in records)


def _other_lists(document: Fields) -> list[str]:
    """The keys, whatever their names, of the lists that hold messages. The longest is first."""

    def speaks(record: Fields) -> bool:
        return is_message(record) and ("role" in record or bool(role_of(role_word(record) or "")))

    keys = [key for key in document if any(map(speaks, map(unwrapped, items(document[key]))))]
    return sorted(keys, key=lambda key: -len(document[key]))


def _is_conversation(piece: Any) -> bool:
    document = fields(piece)
    if "role" in document or "from" in document or is_response(document):
        return False
    if exchange_in(document):
        return True
    exported = any(export.recognizes(document) for export in _EXPORTS)
    usual = any(_has_message(items(document.get(key))) for key in _LISTS)
    return exported or usual or bool(_other_lists(document))


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _label(title: Any) -> str:
    """A title that is safe inside a one-line message."""
    return "" if title is None else printable(str(title)[:_LONGEST_LABEL])
