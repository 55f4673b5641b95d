"""A model that may spend only so much, for one visitor and for everybody in a day.

The most that a call can cost is set aside before it is made, so calls made at the same moment
can't pass a cap together. What it didn't cost is given back afterwards.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Protocol

from memoire.errors import MemoireError, ModelError, Note
from memoire.models.base import Request, Usage, Wrapper
from memoire.models.openai import OpenAIModel
from memoire.models.prices import Price, Rate, price_of
from memoire.text.tokens import tokenizer_for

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
    """One visitor's spending, in millionths of a dollar."""

    def __init__(self) -> None:
        self.spent = 0
        self.refusal: Note | None = None
        """Why the last call was not made."""
        self.lock = threading.Lock()

    @property
    def dollars(self) -> float:
        return self.spent / _MILLIONTHS


@dataclass(frozen=True)
class Capped(Wrapper):
    model: OpenAIModel
    caps: Caps
    spending: Spending
    counters: Counters

    @property
    def price(self) -> Price:
        listed = price_of(self.name, self.model.base_url)
        return listed if listed and listed.rate.output else UNLISTED

    def stream(self, request: Request) -> Iterator[str | Usage]:
        limit = min(request.max_tokens or self.caps.reply, self.caps.reply)
        tokenizer = tokenizer_for(self.name)
        sent = math.ceil(tokenizer.chat(request.messages) * (_MARGIN if tokenizer.doubt else 1))
        day = f"spent:{datetime.now(UTC).date()}"
        cost = reserved = self._cost(Usage(sent, limit))
        self._reserve(day, reserved)
        begun = False
        try:
            with closing(self.model.stream(replace(request, max_tokens=limit))) as pieces:
                for piece in pieces:
                    cost = self._cost(piece) if isinstance(piece, Usage) else cost
                    begun = True
                    yield piece
        except MemoireError as error:
            billed = error.details.get("usage")
            refused = not begun and (error.code in _FREE_FAILURES or error.details.get("status"))
            # Our own count misses any reasoning that the server didn't send.
            cost = self._cost(billed) if billed and not billed.estimated else 0 if refused else cost
            raise
        finally:
            self._settle(day, cost - reserved)

    def _cost(self, usage: Usage) -> int:
        """As if all that wasn't read from the cache were written to it, where that is dearer."""
        price = self.price
        sent, written, cached = usage.input_tokens, usage.output_tokens, usage.cached_tokens
        dollars = max(price.of(sent, written, cached, stored) for stored in (0, sent - cached))
        return max(0, math.ceil(dollars * _MILLIONTHS))

    def _reserve(self, day: str, amount: int) -> None:
        with self.spending.lock:
            refusal = None
            try:
                if self.spending.spent + amount > self.caps.visitor * _MILLIONTHS:
                    refusal = ModelError("cap_visitor")
                elif self.counters.count(day, amount, int(self.caps.day * _MILLIONTHS)) is None:
                    refusal = ModelError("cap_day")
            except MemoireError as error:
                refusal = ModelError("cap_uncounted", cause=error.note)
            if refusal:
                self.spending.refusal = refusal.note
                raise refusal
            self.spending.spent += amount

    def _settle(self, day: str, difference: int) -> None:
        with self.spending.lock:
            self.spending.spent += difference
        with suppress(MemoireError):  # the day then keeps what was set aside
            self.counters.count(day, difference)
