"""Read a dialogue from plain text or Markdown."""

from collections.abc import Mapping

from memoire.formats.conversation import Conversation, FileError
from memoire.formats.roles import role_of
from memoire.messages import Message


def read(text: str, file: str, roles: Mapping[str, str] = {}) -> list[Conversation]:
    lines = (line.partition(":") for line in text.split("\n"))
    messages = [Message(r, said.strip()) for who, _, said in lines if (r := role_of(who, roles))]
    if not messages:
        raise FileError("text_no_speaker", file=file)
    return [Conversation("", messages)]
