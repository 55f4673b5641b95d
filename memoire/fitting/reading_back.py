"""`read_back`: a tool with which the model gets a shortened result again, whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memoire.errors import wrong_type
from memoire.memory import Memory
from memoire.messages import Message, printable
from memoire.shapes.reading import read_list
from memoire.strategies.stubs import ID, id_of
from memoire.words import say


@dataclass(frozen=True)
class ReadBack:
    _source: Memory | Sequence[Any]

    name = "read_back"
    description = say("read_back_description", "en")

    @property
    def parameters(self) -> dict[str, Any]:
        """The JSON schema of its argument, for an API that takes it under another key."""
        argument = {"type": "string", "description": say("read_back_id", "en")}
        return {"type": "object", "properties": {"id": argument}, "required": ["id"]}

    @property
    def schema(self) -> dict[str, Any]:
        """As OpenAI's chat API takes it."""
        function = {
            "name": self.name,
            "description": self.description,
            "parameters": self.parameters,
        }
        return {"type": "function", "function": function}

    def __call__(self, id: object = "", **_: object) -> str:
        """Whatever the model passes, it gets an answer. The id of the tool call works too."""
        asked = str(id).strip()
        shown = found[0] if (found := ID.search(asked)) else None
        for message in reversed(self._messages()):
            if message.tool_call_id == asked or (shown and id_of(message.text) == shown):
                return message.text
        return say("read_back_unknown", "en", id=printable(asked)[:40])

    def _messages(self) -> list[Message]:
        """Only what is shortened can be read back: never a system prompt."""
        if isinstance(self._source, Memory):
            messages = self._source.messages
        else:
            messages = [piece.message for piece in read_list(self._source)[1]]
        return [message for message in messages if message.role in ("tool", "user")]


def read_back(messages_or_memory: Memory | Sequence[Any]) -> ReadBack:
    """Give it a `Memory`, or the whole list that you give to `fit`. It reads them at each call."""
    source: object = messages_or_memory
    if not isinstance(source, Memory | Sequence) or isinstance(source, str | bytes):
        raise wrong_type("messages_or_memory", source, "list or Memory")
    return ReadBack(source)
