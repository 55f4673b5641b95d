"""What was really paid: the usage that the logs state, with each call counted once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from memoire.messages import LoggedCall, Message
from memoire.models.base import Usage
from memoire.models.calls import Call, Ledger
from memoire.models.prices import Price, price_of, rule_for
from memoire.prompt.record import Record


class Logged(NamedTuple):
    """A logged call, with what its message adds."""

    call: LoggedCall
    position: int
    day: date | None
    key: Hashable
    """The same in two files that hold the same call, as a resumed session does. May be `None`."""
    sent: int | None = None
    """Our own count of its request, if the chat recorded it."""

    def at(self, price: Price | None) -> float | None:
        call = self.call
        writing = rule_for(price.provider, call.model).writing if price else 1
        counts = call.input_tokens or 0, call.output_tokens, call.cached_tokens, call.stored_tokens
        return price.of(*counts, writing, call.hour_tokens) if price else None

    @property
    def listed_cost(self) -> float | None:
        return self.at(price_of(self.call.model, day=self.day))

    @property
    def usage(self) -> Usage:
        return Usage(self.call.input_tokens or 0, self.call.output_tokens, self.call.cached_tokens)

    def is_new(self, seen: set[Hashable]) -> bool:
        """Whether it is not among the calls `seen`, which it then joins."""
        new = self.key is None or self.key not in seen
        seen.add(self.key)
        return new


def logged_in(messages: Sequence[Message]) -> Iterator[Logged]:
    for position, message in enumerate(messages):
        day = message.at.date() if message.at else None
        for call in message.logged:
            # Ids alone won't do: some servers give one to all, and some logs have only a time.
            said = call.output_tokens if call.aside else hash((message.content, message.tool_calls))
            yield Logged(
                call, position, day, (call.id, call.input_tokens, said) if call.id else None
            )
        if message.record and not message.logged and (record := Record.read(message)):
            yield from _of_record(record, position, day)


def _of_record(record: Record, position: int, day: date | None) -> Iterator[Logged]:
    """The calls of a reply in our own chat, if a server counted them."""
    for each in record.ledger:
        usage, aside = each.usage, each is not record.ledger[-1]
        try:
            call = LoggedCall(
                model=each.model,
                input_tokens=usage.input_tokens,
                cached_tokens=usage.cached_tokens,
                output_tokens=usage.output_tokens,
                aside=aside,
            )
        except ValueError:  # the file was edited
            continue
        if not usage.estimated:
            yield Logged(call, position, day, None, record.tokens)


def models_in(logged: Iterable[Logged]) -> list[str]:
    """The most used first, but one with a known price before any other."""
    used: Counter[str] = Counter()
    for call, *_ in logged:
        used[call.model] += 1 if call.input_tokens is None else call.input_tokens
    ranked = [model for model, tokens in used.most_common() if model and tokens]
    return sorted(ranked, key=lambda model: price_of(model) is None)


@dataclass(frozen=True)
class Recorded:
    """The first row of a comparison. Its figures are named as a `Row`'s."""

    ledger: Ledger
    stated: bool
    """Whether the logs state every cost. If not, some come from listed prices."""
    repeated: int
    """How many calls a second file held again."""

    @classmethod
    def of(cls, logged: Iterable[Logged]) -> "Recorded | None":
        """`None` if no call has usage."""
        ledger, stated, repeated = Ledger(), True, 0
        seen: set[Hashable] = set()
        for each in logged:
            if not (call := each.call).input_tokens:
                continue
            if each.is_new(seen):
                cost = each.listed_cost if call.cost is None else call.cost
                ledger.append(
                    Call("aside" if call.aside else "answer", call.model, each.usage, cost)
                )
                stated = stated and call.cost is not None
            else:
                repeated += 1
        return cls(ledger, stated, repeated) if ledger else None

    @property
    def requests(self) -> int:
        return len(self.ledger)

    @property
    def cost(self) -> float | None:
        return self.ledger.cost

    @property
    def input_tokens(self) -> int:
        return self.ledger.input_tokens

    @property
    def cached_tokens(self) -> int:
        return self.ledger.cached_tokens

    @property
    def output_tokens(self) -> int:
        return self.ledger.output_tokens

    @property
    def cached_share(self) -> float:
        return self.cached_tokens / self.input_tokens

    @property
    def peak_tokens(self) -> int:
        return max(call.usage.input_tokens for call in self.ledger)
