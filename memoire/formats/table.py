"""Read conversations from a table."""

import csv
import io
from collections.abc import Mapping

from memoire.formats.conversation import Conversation
from memoire.formats.roles import role_of
from memoire.messages import Message


def is_table(text: str) -> bool:
    return text.startswith("role,content\n")


def read(
    text: str, file: str, columns: Mapping[str, str] = {}, roles: Mapping[str, str] = {}
) -> list[Conversation]:
    rows = csv.DictReader(io.StringIO(text))
    messages = [Message(role_of(r["role"], roles) or r["role"], r["content"]) for r in rows]
    return [Conversation("", messages)]
