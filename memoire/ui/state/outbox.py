"""The messages that a visitor has typed, and that are not in the transcript yet."""

import secrets
from collections import deque
from dataclasses import dataclass, field

from memoire.errors import Note


def new_token() -> str:
    return secrets.token_urlsafe(24)


@dataclass(frozen=True, eq=False)
class Pending:
    """A typed message that is not in the transcript."""

    text: str
    cause: Note | None = None
    """Why it was not sent. `None` while it waits for its turn."""
    position: int | None = None
    """Where it goes in the transcript, if another process may still be answering it."""
    key: str = field(default_factory=new_token)
    """What its buttons go by."""


@dataclass
class Outbox:
    """Its chat's lock guards it."""

    waiting: deque[Pending] = field(default_factory=deque)
    """They are sent in turn."""
    unsent: list[Pending] = field(default_factory=list)
    """Each stays until the visitor sends it or discards it."""
    editing: Pending | None = None
    """The one that was put back in the box. The next typed message takes its place."""
    returned: str = ""
    """A text for the page to put back in the box."""
    refusal: Note | None = None
    """Why the last message was not taken."""

    def discard(self, message: Pending) -> bool:
        """False if it has gone already, as after a double click."""
        held = self.unsent if message in self.unsent else self.waiting
        if found := message in held:
            held.remove(message)
        return found

    def edit(self, message: Pending) -> None:
        if self.discard(message):
            self.end_edit()
            self.editing, self.returned = message, message.text

    def end_edit(self) -> None:
        """The box is about to lose the message that was put in it, so it goes back on offer."""
        if self.editing:
            self.unsent.append(self.editing)
        self.editing = None

    def hold_back(self, cause: Note) -> None:
        """Put on offer the first waiting message, and those behind it, which may depend on it."""
        for number, message in enumerate(self.waiting):
            self.unsent.append(Pending(message.text, Note("held_back") if number else cause))
        self.waiting.clear()
