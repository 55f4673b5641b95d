"""`Call` is one call to a model. `Ledger` is a list of them, and every total is a sum over one."""

from dataclasses import dataclass, field
from typing import Literal

from memoire.errors import MemoireError, Note, note_on
from memoire.models.base import Purpose, Request, Usage

End = Literal["whole", "cut", "refused", "limited", "stopped", "failed"]
"""`cut` is by the output limit; `limited` is by a rate limit, the credit or a cap."""


@dataclass(slots=True)
class Call:
    purpose: Purpose
    model: str
    usage: Usage
    """As the server recorded it, unless it says that it is `estimated`."""
    cost: float | None = None
    """In US dollars. `None` if the model has no known price."""
    seconds: float = 0
    end: End = "whole"
    wait: float = field(default=0, repr=False)
    """The seconds to its first word."""
    request: Request | None = field(default=None, repr=False)


class Ledger(list[Call]):
    def of(self, *purposes: Purpose) -> "Ledger":
        return Ledger(call for call in self if call.purpose in purposes)

    @property
    def input_tokens(self) -> int:
        """Those read from the provider's cache included."""
        return sum(call.usage.input_tokens for call in self)

    @property
    def cached_tokens(self) -> int:
        return sum(call.usage.cached_tokens for call in self)

    @property
    def output_tokens(self) -> int:
        return sum(call.usage.output_tokens for call in self)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """`None` if one of the calls has no known price."""
        costs = [call.cost for call in self]
        return None if None in costs else sum(filter(None, costs), 0.0)

    @property
    def spent(self) -> float:
        """The cost or, where a price is unknown, the tokens: what settings are ranked by."""
        cost = self.cost
        return self.tokens if cost is None else cost


def cause_of(error: Exception) -> Note:
    """Why a call failed. A foreign error's text may hold a key, so only its type is named."""
    if note := note_on(error):
        return note
    if isinstance(error, MemoireError):
        return error.note
    return Note("model_failed", kind=type(error).__name__)
