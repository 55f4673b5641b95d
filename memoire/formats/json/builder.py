"""Build one conversation from another program's messages, and count what it leaves out."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memoire.errors import Note
from memoire.formats.conversation import Conversation, FileError, Probe
from memoire.formats.json.fields import Fields, fields, first, string
from memoire.formats.roles import role_of, unknown_roles
from memoire.messages import Message, call_parts, well_formed
from memoire.text.dates import read_date

# What the kind of a part of a message contains, and the note that counts it.
_KINDS = (
    ("image", "left_out_images"),
    ("thinking", "left_out_reasoning"),
    ("reasoning", "left_out_reasoning"),
    ("thought", "left_out_reasoning"),
    ("audio", "left_out_recordings"),
    ("video", "left_out_recordings"),
    ("tool", "left_out_tool_steps"),
    ("file", "left_out_attachments"),
    ("document", "left_out_attachments"),
)
_BOOKKEEPING = ("token_budget", "cache_point", "step-start")


class ConversationBuilder:
    def __init__(self, file: str, roles: Mapping[str, str]) -> None:
        self.file = file
        self.roles = roles
        self.messages: list[Message] = []
        self.left_out: Counter[str] = Counter()
        self.day_first: bool | None = None
        self._unknown: dict[str, None] = {}
        self._awaited: dict[str, str] = {}
        self._reply: object = None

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

    def text(self, content: Any) -> str:
        """The words of a content, be it a string or parts. The other parts are counted."""
        if content is None or isinstance(content, str):
            return content or ""
        if isinstance(content, list):
            return "\n".join(filter(None, map(self.text, content)))
        if not isinstance(content, dict):
            return json.dumps(content)
        part = fields(content)
        kind = string(first(part, ("type", "contenttype"))).lower()
        if part.get("thought") is True:
            kind = "thought"
        note = next((note for word, note in _KINDS if word in kind), None)
        if note is None or "transcription" in kind:
            words = first(part, ("text", "parts", "refusal", "value", "content"), str | list | dict)
            if words is not None:
                return self.text(words)
        if kind not in _BOOKKEEPING:
            self.left_out[note or "left_out_parts"] += 1
        return ""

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

    def resume(self, reply: object) -> Message | None:
        """Take back the last message, if it began the reply that has this id."""
        same, self._reply = reply is not None and reply == self._reply, reply
        begun = same and self.messages and self.messages[-1].role == "assistant"
        return self.messages.pop() if begun else None

    def add_calls(self, text: str | None, calls: Sequence[Any], **labels: Any) -> None:
        """Add a reply that calls tools. A call without an id gets one, for its result to name."""
        position = len(self.messages)
        made = [_call(call, f"call_{position}_{n}") for n, call in enumerate(calls)]
        if not self.messages or not self.messages[-1].tool_calls:
            self._awaited = {}
        self.messages.append(Message("assistant", text, tool_calls=made, **labels))
        self._awaited |= {call["id"]: call_parts(call)[0] for call in made}

    def add_result(self, text: str, call_id: Any, **labels: Any) -> None:
        """Add a tool's result. Without an id, it answers the first open call of that name."""
        if call_id is None:
            named = (key for key, name in self._awaited.items() if name == labels.get("name"))
            call_id = next(named, next(iter(self._awaited), None))
        call_id = None if call_id is None else str(call_id)
        self._awaited.pop(call_id or "", None)
        self.messages.append(Message("tool", text, tool_call_id=call_id, **labels))

    def pair_tools(self) -> None:
        """Put each result after the call that it names, and calls made together in one message."""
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
            paired.append(_joined([self.messages[n] for n in reply]))
            paired += [self.messages[i] for i in sorted(i for n in reply for i in results[n])]
        self.messages = paired

    def conversation(self, title: Any, probes: Sequence[Probe] = ()) -> Conversation:
        if self._unknown:
            raise unknown_roles(self.file, self._unknown)
        notes = [Note(code, count=n) for code, n in sorted(self.left_out.items()) if n]
        title = "" if title is None else well_formed(str(title))
        return Conversation(title, self.messages, list(probes), notes)

    def visible_conversation(self, title: Any) -> Conversation:
        """The conversation of a chat's export, where an empty one is of no use."""
        conversation = self.conversation(title)
        if not conversation.messages:
            raise FileError("file_no_text", file=self.file)
        return conversation


def _joined(pieces: list[Message]) -> Message:
    if len(pieces) == 1:
        return pieces[0]
    text = "\n".join(piece.content for piece in pieces if piece.content)
    calls = [call for piece in pieces for call in piece.tool_calls or ()]
    return replace(pieces[0], content=text or None, tool_calls=calls)


def _call(call: Any, spare_id: str) -> Fields:
    """In OpenAI's shape, from that of LangChain, Anthropic, Ollama or the old function calls."""
    outer = fields(call)
    call_id = str(first(outer, ("callid", "id")) or spare_id)
    if isinstance(outer.get("custom"), dict):
        return {"id": call_id, "type": "custom", "custom": outer["custom"]}
    function = fields(outer.get("function")) or outer
    if not isinstance(function.get("name"), str):
        raise ValueError(call)
    arguments = first(function, ("arguments", "args", "input", "parameters"))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    named = {"name": function["name"], "arguments": arguments}
    return {"id": call_id, "type": "function", "function": named}
