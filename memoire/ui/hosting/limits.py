"""How much a visitor may bring. A shared server has to hold a room of them."""

from dataclasses import dataclass

from memoire.errors import Note
from memoire.formats.limits import MB, Limits
from memoire.messages import Message
from memoire.ui.hosting import host


@dataclass(frozen=True)
class Allowance:
    message: int
    """Characters in one typed message."""
    messages: int
    characters: int
    """In a conversation, or in all the conversations of one upload."""
    files: Limits

    def too_long(self, text: str) -> Note | None:
        over = len(text) > self.message
        return Note("message_too_long", count=len(text), limit=self.message) if over else None

    def too_many(self, messages: list[Message]) -> Note | None:
        if len(messages) > self.messages or sum(len(m.text) for m in messages) > self.characters:
            return Note("too_many_messages", messages=self.messages, characters=self.characters)
        return None


SHARED = Allowance(
    20_000,
    10_000,
    3_000_000,
    Limits(file_size=10 * MB, unzipped_size=10 * MB, members=2000, messages=10_000),
)
PERSONAL = Allowance(500_000, 500_000, 200_000_000, Limits(messages=500_000))
PERSONAL_UPLOAD_MB = 200


def allowance() -> Allowance:
    return PERSONAL if host.personal else SHARED
