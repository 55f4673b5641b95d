"""Build one conversation from another program's messages, and count what it leaves out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memoire.errors import Note
from memoire.formats.conversation import Conversation, FileError, Probe
from memoire.formats.json.calls import Replies, Reply
from memoire.formats.roles import role_of, unknown_roles
from memoire.messages import Message, well_formed
from memoire.shapes.base import Part, as_text
from memoire.shapes.fields import fields, first, string, type_of
from memoire.shapes.items import all_parts, read_blocks
from memoire.shapes.reading import OpenCalls, as_message, joined, split
from memoire.text.dates import read_date
from memoire.words import say

_LEFT_OUT = {
    "image": "left_out_images",
    "reasoning": "left_out_reasoning",
    "recording": "left_out_recordings",
    "tool_step": "left_out_tool_steps",
    "attachment": "left_out_attachments",
}
"""The note that counts each kind of part that a conversation doesn't keep."""


class ConversationBuilder:
    def __init__(self, file: str, roles: Mapping[str, str]) -> None:
        self.file = file
        self.roles = roles
        self.messages: list[Message] = []
        self.left_out: Counter[str] = Counter()
        self.day_first: bool | None = None
        self._unknown: dict[str, None] = {}
        self._open_calls = OpenCalls()
        self.replies = Replies()

    def role(self, word: str) -> str | None:
        """An unknown word is remembered, so that one error can list them all."""
        role = role_of(word, self.roles)
        if role is None:
            self._unknown[well_formed(word.strip())] = None
        return role

    def date(self, value: Any) -> datetime | None:
        if not value:
            return None
        try:
            return read_date(value, self.day_first)
        except ValueError:
            self.left_out["left_out_dates"] += 1
            return None

    def text(self, content: Any, reply: bool = False) -> str:
        """The words of a content, be it a string or blocks. The other parts are counted."""
        if isinstance(content, list) and len(content) == 1 and isinstance(content[0], str):
            return content[0]  # nearly every message of a large export
        parts = self._kept(read_blocks(content))
        self.left_out["left_out_tool_steps"] += sum(part.kind != "text" for part in parts)
        return joined((part.value for part in parts if part.kind == "text"), reply)

    def _kept(self, parts: Iterable[Part]) -> list[Part]:
        """The texts, the calls and the results. What else they hold is counted."""
        kept = []
        for part in parts:
            if (
                part.kind in ("unknown", "compaction", "recording")
                and (inner := _words_in(part)) is not None
            ):
                kept += self._kept(read_blocks(inner))
            elif part.kind == "result":
                inside = self._kept(list(all_parts([part]))[1:])
                kept.append(
                    part._replace(value=joined(p.value for p in inside if p.kind == "text"))
                )
            elif part.kind in ("text", "call") or part.name in ("reasoning_content", "step"):
                kept.append(part)
            elif part.kind != "mark":
                self.left_out[_LEFT_OUT.get(part.kind, "left_out_parts")] += 1
        return kept

    def count_attachments(self, files: Sequence[Any]) -> None:
        for file in map(fields, files):
            kind = string(first(file, ("filekind", "mimetype", "contenttype", "filetype", "type")))
            name = string(first(file, ("filename", "name"))).lower()
            image = "image" in kind or name.endswith((".png", ".jpg", ".jpeg", ".gif", ".webp"))
            self.left_out["left_out_images" if image else "left_out_attachments"] += 1

    def add_visible(self, word: str, text: str, at: Any) -> None:
        """Add a message of a chat's export, unless it showed no words."""
        if text.strip() and (role := self.role(word)):
            self.messages.append(Message(role, text, at=self.date(at)))

    def add(
        self, role: str, parts: Sequence[Part], reply: Reply | None = None, **labels: Any
    ) -> None:
        """Add the messages of one record. The records of one `reply` make one message."""
        for each, held in split(role, self._kept(parts)):
            if all(part.kind == "mark" for part in held):
                self.left_out["left_out_empty"] += not parts
                continue
            own = labels if each == role else {"at": labels.get("at")}
            message = as_message(each, held, self._open_calls, len(self.messages), **own)
            if reply and each == "assistant":
                # A record that holds its own results has several replies.
                first, reply = reply, None
                if first.position is not None:
                    joined_up = _one_reply([self.messages[first.position], message])
                    self.messages[first.position] = joined_up
                    continue
                self.replies.place(first, len(self.messages))
            self.messages.append(message)

    def compacted(self, summary: str, start: int) -> None:
        """From here on, the program sent this summary in place of the messages before `start`."""
        if any(message.role != "system" for message in self.messages):
            self.replies.compaction = well_formed(summary), start
        elif summary:  # it is all that the file has of the past
            self.messages.append(Message("system", summary))

    def pair_tools(self) -> None:
        """Put each result after the call that it names, and calls made together in one message."""
        self.replies.attach(self.messages)
        self._supply_the_prompt()
        # A result goes to the latest call with its id or, if it was logged early, to the first.
        numbered = list(enumerate(self.messages))
        caller = {call["id"]: n for n, m in reversed(numbered) for call in m.tool_calls or ()}
        results, others = defaultdict(list), []
        for n, message in numbered:
            for call in message.tool_calls or ():
                caller[call["id"]] = n
            if message.role == "tool" and message.tool_call_id in caller:
                results[caller[message.tool_call_id]].append(n)
            else:
                others.append(n)
        whole = {n for n in results if len(results[n]) == len(numbered[n][1].tool_calls or ())}
        replies: list[list[int]] = []
        for n in others:
            if n in whole and n - 1 in whole and results[n - 1][-1] > n:
                replies[-1].append(n)
            else:
                replies.append([n])
        paired = []
        for reply in replies:
            paired.append(_one_reply([self.messages[n] for n in reply]))
            paired += [self.messages[i] for i in sorted(i for n in reply for i in results[n])]
        self.messages = paired

    def _supply_the_prompt(self) -> None:
        """Some logs, such as the Claude Agent SDK's stream, start at the first reply."""
        asked = any(message.role == "user" for message in self.messages)
        for position, message in enumerate(self.messages):
            if message.role == "user":
                return
            if any(call.id or call.input_tokens or not asked for call in message.logged):
                place = position + (message.role == "system")
                self.messages.insert(place, Message("user", say("prompt_not_logged")))
                return

    def conversation(self, title: Any, probes: Sequence[Probe] = ()) -> Conversation:
        if self._unknown:
            raise unknown_roles(self.file, self._unknown)
        self.replies.attach(self.messages)
        notes = [Note(code, count=n) for code, n in sorted(self.left_out.items()) if n]
        title = "" if title is None else well_formed(str(title))
        return Conversation(title, self.messages, list(probes), notes)

    def visible_conversation(self, title: Any) -> Conversation:
        """The conversation of a chat's export, where an empty one is of no use."""
        conversation = self.conversation(title)
        if not conversation.messages:
            raise FileError("file_no_text", file=self.file)
        return conversation


def _one_reply(pieces: list[Message]) -> Message:
    if len(pieces) == 1:
        return pieces[0]
    text = joined(piece.content or "" for piece in pieces)
    calls = [call for piece in pieces for call in piece.tool_calls or ()]
    logged = tuple(call for piece in pieces for call in piece.logged)
    content = text or (None if calls else "")
    return replace(pieces[0], content=content, tool_calls=calls, logged=logged)


def _words_in(part: Part) -> Any:
    """Exports have blocks of their own with words in them, such as a transcription."""
    if not isinstance(part.value, dict):
        return None if part.value is None or part.kind != "unknown" else as_text(part.value)
    block = fields(part.value)
    if "contenttype" in block and "type" not in block:
        return [part.value | {"type": block["contenttype"]}]
    if part.kind == "recording" and "transcription" not in type_of(block):
        return None
    return first(block, ("text", "parts", "refusal", "value", "content"), str | list | dict)
