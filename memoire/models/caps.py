"""Spending caps on a host's key: for one visitor, and for everybody in a day.

The most that a call can cost is set aside before it is made, so calls made at the same moment
can't pass a cap together. What it didn't cost is given back afterwards.
"""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Protocol

from memoire.errors import MemoireError, ModelError, Note
from memoire.models.base import Model, Request, Usage
from memoire.models.calls import Call, Ledger
from memoire.models.prices import Price, Rate, listed_price
from memoire.text.tokens import tokenizer_of

UNLISTED = Price(Rate(5, 15), Note("price_typed"))
"""What a model with no known price counts for: that of a dear one."""
_MILLIONTHS = 1_000_000
_MARGIN = 1.5
"""For a tokenizer that is not ours."""
# The server did no work. After any other failure, it may have billed the whole call.
_FREE_FAILURES = frozenset(
    """no_key wrong_key rate_limit no_credit unknown_model server_unreachable not_an_api
    server_moved strict_turns context_overflow""".split()
)


class Counters(Protocol):
    def count(self, name: str, amount: int, limit: int | None = None) -> int | None: ...


@dataclass(frozen=True)
class Caps:
    """In US dollars, but for the reply's limit, in tokens."""

    visitor: float = 0.25
    day: float = 3.0
    reply: int = 2000


class Spending:
    """What one visitor has been charged."""

    def __init__(self) -> None:
        self.ledger = Ledger()
        """A call under way is in it too, at the most that it can cost."""
        self.refusal: Note | None = None
        """Why the last call was not made."""
        self.lock = threading.Lock()

    @property
    def dollars(self) -> float:
        return self.ledger.cost or 0


@dataclass(frozen=True)
class Cap:
    """The caps, for one visitor's calls to one model."""

    caps: Caps
    spending: Spending
    counters: Counters
    price: Price

    @property
    def left(self) -> float:
        return max(0.0, self.caps.visitor - self.spending.dollars)

    def allows(self, calls: Iterable[Call]) -> bool:
        """Whether the visitor has enough left for these calls."""
        return sum(self.price.of_usage(call.usage) for call in calls) <= self.left

    def stream(self, model: Model, request: Request) -> Iterator[str | Usage]:
        """The model's reply, within the caps."""
        limit = min(request.max_tokens or self.caps.reply, self.caps.reply)
        tokenizer = tokenizer_of(model)
        sent = math.ceil(tokenizer.chat(request.messages) * (_MARGIN if tokenizer.doubt else 1))
        usage, begun = Usage(sent, limit, estimated=True), False
        day = f"spent:{datetime.now(UTC).date()}"
        charge = self._reserve(day, Call(request.purpose, model.name, usage))
        try:
            for piece in model.stream(replace(request, max_tokens=limit)):
                usage, begun = piece if isinstance(piece, Usage) else usage, True
                yield piece
        except MemoireError as error:
            billed = error.details.get("usage")
            # Our own count misses any reasoning that the server didn't send.
            if billed and not billed.estimated:
                usage = billed
            elif not begun and (error.code in _FREE_FAILURES or error.details.get("status")):
                usage = Usage(0, 0)
            raise
        finally:
            self._settle(day, charge, usage)

    def _millionths(self, usage: Usage) -> int:
        """As if all that wasn't read from the cache were written to it, where that is dearer."""
        sent, written, cached = usage.input_tokens, usage.output_tokens, usage.cached_tokens
        dollars = max(self.price.of(sent, written, cached, stored) for stored in (0, sent - cached))
        return max(0, math.ceil(dollars * _MILLIONTHS))

    def _reserve(self, day: str, charge: Call) -> Call:
        amount = self._millionths(charge.usage)
        charge.cost = amount / _MILLIONTHS
        with self.spending.lock:
            refusal = None
            try:
                if charge.cost > self.left:
                    refusal = ModelError("cap_visitor")
                elif self.counters.count(day, amount, int(self.caps.day * _MILLIONTHS)) is None:
                    refusal = ModelError("cap_day")
            except MemoireError as error:
                refusal = ModelError("cap_uncounted", cause=error.note)
            if refusal:
                self.spending.refusal = refusal.note
                raise refusal
            self.spending.ledger.append(charge)
        return charge

    def _settle(self, day: str, charge: Call, usage: Usage) -> None:
        reserved, amount = self._millionths(charge.usage), self._millionths(usage)
        charge.usage, charge.cost = usage, amount / _MILLIONTHS
        with suppress(MemoireError):  # the day then keeps what was set aside
            self.counters.count(day, amount - reserved)


def capped_price(model: Model) -> Price:
    listed = listed_price(model)
    return listed if listed and listed.rate.output else UNLISTED
