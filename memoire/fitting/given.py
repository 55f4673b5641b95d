"""A caller's list, once read: what a strategy may choose among, and what is always sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from memoire.fitting.rereading import reread
from memoire.messages import Message
from memoire.shapes.base import Item, Shape
from memoire.shapes.reading import Piece, shape_of
from memoire.shapes.writing import chosen
from memoire.text import blocks
from memoire.words import say


@dataclass(frozen=True)
class Given:
    items: Sequence[Item]
    shape: Shape
    pieces: Sequence[Piece]
    """The conversation. A position in the transcript is a position here."""
    pinned: Sequence[Piece]
    """System messages, unknown items and compaction blocks. No strategy sees them."""
    prompt: Piece | None
    """The system message that opens the list, if any. A summary joins it."""
    compacted: int | None
    """The index of the item that holds the latest compaction block."""

    @classmethod
    def of(cls, messages: Sequence[Any]) -> Self:
        items, found = reread(messages)
        pinned = [piece for piece in found if piece.message.role == "system"]
        pieces = [piece for piece in found if piece.message.role != "system"]
        start = pieces[0].indexes[0] if pieces else len(items)
        opening = (p for p in pinned if p.indexes[0] < start and p.message.text)
        prompt = next((p for p in opening if items[p.indexes[0]].role == "system"), None)
        compacted = [p.indexes[0] for p in pinned if any(x.kind == "compaction" for x in p.parts)]
        return cls(items, shape_of(items), pieces, pinned, prompt, max(compacted, default=None))

    @property
    def messages(self) -> list[Message]:
        return [piece.message for piece in self.pieces]

    def new_message(self, role: str, text: str) -> Any:
        like = next((item.original for item in self.items if item.role == "user"), None)
        return self.shape.new_message(role, text, like)

    def note(self) -> Any:
        """A user's message that opens the list in place of those that left."""
        language = blocks.language_of(self.pieces[0].message.text if self.pieces else "")
        return self.new_message("user", say("earlier_left_out", language))

    def from_compaction(self) -> Self:
        """The same list with a note in place of the conversation that the provider compacted."""
        start = self.compacted or 0
        pinned = [(piece, None) for piece in self.pinned if piece.indexes[0] < start]
        always = chosen(self.items, [*self.pinned, *self.pieces], pinned, self.shape)
        first = self.pieces[0].indexes[0] if self.pieces else 0
        opening = [item for index, item in always.items() if index <= first]
        later = [item for index, item in always.items() if index > first]
        return self.of([*opening, self.note(), *later, *(i.original for i in self.items[start:])])
