"""A read-only view of the stored messages, with the measures that a strategy needs."""

import threading
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, TypeVar, overload

from cachetools import LRUCache

from memoire.messages import Message, RollingSummary
from memoire.text.tokens import Tokenizer

T = TypeVar("T")
_DERIVED_LIMIT = 24


@dataclass(frozen=True)
class Tail:
    start: int
    limit: str | None
    """What stopped it: `"k"`, `"max_tokens"`, or `None` if it holds everything."""


class _Pairs:
    """Which call each tool result answers: the latest one before it that awaits its id."""

    def __init__(self) -> None:
        self.call_of: dict[int, int] = {}
        self.answered: dict[int, tuple[int, ...]] = {}
        """For each message that has a result: its position, then those of its results."""
        self.users: list[int] = []
        self.interrupting: dict[int, int] = {}
        """For a user's message that came between a call and its result: that result's position."""
        self.systems: list[int] = []
        self.irregular: list[int] = []
        """Positions that are not sent, or not sent where they stand, or that follow a lone call."""
        self.length = 0
        self._awaited: dict[str | None, list[int]] = {}

    def extend(self, messages: list[Message], stop: int) -> None:
        for position in range(self.length, stop):
            message = messages[position]
            if message.role == "user":
                self.users.append(position)
            elif message.role == "system":
                self.systems.append(position)
            for call in message.tool_calls or ():
                self._awaited.setdefault(call["id"], []).append(position)
            if message.role == "tool" and (callers := self._awaited.get(message.tool_call_id)):
                caller = self.call_of[position] = callers.pop()
                self.answered[caller] = (*self.answered.get(caller, (caller,)), position)
                for user in self.users[bisect_left(self.users, caller) :]:
                    self.interrupting.setdefault(user, position)
            before = self.call_of.get(position - 1, position - 1)
            if message.role == "tool":
                regular = self.call_of.get(position) == before
            else:
                lone = position and messages[position - 1].tool_calls
                regular = not (lone or message.role == "system" or message.is_blank)
            if not regular:
                self.irregular.append(position)
            self.length = position + 1


class Derived:
    """What has been worked out from one conversation, so that a turn adds only what is new."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._values: LRUCache[Hashable, Any] = LRUCache(_DERIVED_LIMIT)
        self.pairs = _Pairs()
        self.system_message = lru_cache(maxsize=8)(partial(Message, "system"))
        """A system prompt, with or without its summary, as a message that is counted once."""

    def get(self, key: Hashable, create: Callable[[], T]) -> T:
        with self.lock:
            try:
                value: T = self._values[key]
            except KeyError:
                value = self._values[key] = create()
            return value


class Summaries:
    """A conversation's summaries, by their author and their cap."""

    def __init__(self, summaries: Iterable[RollingSummary] = ()) -> None:
        self._chains: dict[tuple[str, int], list[RollingSummary]] = {}
        self.writers: dict[Hashable, Any] = {}
        """What threads share about each model that writes them."""
        for summary in summaries:
            self.add(summary)

    def __iter__(self) -> Iterator[RollingSummary]:
        chains = list(self._chains.values())  # a copy, since another thread may add one
        return iter([summary for chain in chains for summary in chain])

    def add(self, summary: RollingSummary) -> None:
        insort(self._chains.setdefault((summary.model, summary.cap), []), summary, key=_covers)

    def within(self, length: int, author: str, cap: int) -> Sequence[RollingSummary]:
        """Those that cover no more than the first `length` messages, from the shortest."""
        chain = self._chains.get((author, cap), [])
        return chain[: bisect_right(chain, length, key=_covers)]


def _covers(summary: RollingSummary) -> int:
    return summary.covers


class Transcript(Sequence[Message]):
    """The first `stop` messages of a list that is only ever appended to."""

    def __init__(
        self, messages: list[Message], stop: int, tokenizer: Tokenizer, derived: Derived
    ) -> None:
        self._messages = messages
        self._stop = stop
        self.tokenizer = tokenizer
        self.derived = derived

    def __len__(self) -> int:
        return self._stop

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if isinstance(index, slice):
            return [self._messages[i] for i in range(self._stop)[index]]
        return self._messages[range(self._stop)[index]]

    def __iter__(self) -> Iterator[Message]:
        return (self._messages[i] for i in range(self._stop))

    def before(self, position: int) -> "Transcript":
        return self.until(min(position, self._stop))

    def until(self, stop: int) -> "Transcript":
        """The same conversation, up to an earlier or a later position."""
        return Transcript(self._messages, stop, self.tokenizer, self.derived)

    def head(self, messages: int) -> list[int]:
        """The positions of the first messages that can be sent, with the results of their calls."""
        found: set[int] = set()
        for position in range(self._stop):
            if len(found) >= messages:
                break
            found.update(self.group(position)[1])
        return sorted(found)

    def start_of_tail(self, tokens: int | None = None, messages: int | None = None) -> int:
        """The position of the oldest of the latest messages that fit both limits."""
        return self.tail(tokens, messages).start

    def tail(self, tokens: int | None = None, messages: int | None = None) -> Tail:
        if tokens is None and messages is None:
            return Tail(0, None)
        if messages is None and tokens is not None and (totals := self._plain_totals()):
            start = bisect_left(totals, totals[self._stop] - tokens, hi=self._stop)
            return Tail(start, "max_tokens" if start else None)
        start, first, used, count = self._stop, self._stop, 0, 0
        for position in reversed(range(self._stop)):
            begins, members = self.group(position)
            first = min(first, begins)
            if position in members:
                count += 1
                used += self.tokenizer.message(self.as_sent(position))
            if position > first:  # between a call and its result
                continue
            if messages is not None and count > messages:
                return Tail(start, "k")
            if tokens is not None and used > tokens:
                return Tail(start, "max_tokens")
            start = position
        return Tail(0, None)

    def fits(self, start: int, tokens: int | None = None, messages: int | None = None) -> bool:
        """Whether all from `start` on fits both limits. `start` must not split a tool call."""
        if tokens is not None and self.total() - self.before(start).total() > tokens:
            return False
        rest = range(start, self._stop)
        return messages is None or len(rest) <= messages or len(self.sendable(rest)) <= messages

    def next_user(self, start: int) -> int:
        """The first user message from `start` on, or the end."""
        typed = (i for i in range(start, self._stop) if self._messages[i].role == "user")
        return next((i for i in typed if not self._messages[i].is_blank), self._stop)

    def last_user(self) -> int | None:
        """The question. One typed between a call and its result is a step of the turn before."""
        pairs = self._pairs()
        latest = (pairs.users[n] for n in reversed(range(bisect_left(pairs.users, self._stop))))
        return next(
            (i for i in latest if pairs.interrupting.get(i, self._stop) >= self._stop), None
        )

    def system_messages(self) -> list[int]:
        systems = self._pairs().systems
        return systems[: bisect_left(systems, self._stop)]

    def group(self, position: int) -> tuple[int, tuple[int, ...]]:
        """Where the messages that go with this one begin, and which of them can be sent.

        A tool call and its results are one group. None of these can be sent: a call with no
        result, a result with no call, a blank message, and a system message as part of the past.
        """
        message = self._messages[position]
        if message.role != "tool" and not message.tool_calls:
            return position, () if message.role == "system" or message.is_blank else (position,)
        pairs = self._pairs()
        first = pairs.call_of.get(position, position)
        members = pairs.answered.get(first, ())
        if members and members[-1] >= self._stop:
            members = members[: bisect_left(members, self._stop)]
        return first, members if len(members) > 1 else ()

    def as_sent(self, position: int) -> Message:
        """The message, without those of its parallel calls that have no result."""
        message = self._messages[position]
        if not message.tool_calls or len(message.tool_calls) == 1:
            return message
        results = self.group(position)[1][1:]
        if len(results) in (0, len(message.tool_calls)):
            return message
        calls = {call["id"]: call for call in message.tool_calls}
        answered = {self._messages[i].tool_call_id for i in results}
        return replace(message, tool_calls=[calls[key] for key in calls if key in answered])

    @property
    def has_results(self) -> bool:
        """Whether a tool has answered a call."""
        return next(iter(self._pairs().call_of), self._stop) < self._stop

    def _pairs(self) -> _Pairs:
        if self.derived.pairs.length < self._stop:
            with self.derived.lock:
                self.derived.pairs.extend(self._messages, self._stop)
        return self.derived.pairs

    def _whole_run(self, positions: Iterable[int]) -> range | None:
        """These positions as a range, if they run to the end and all go as they stand."""
        run = as_range(positions)
        if not run or run.start < 0 or run.stop != self._stop:
            return None
        messages, odd = self._messages, self._pairs().irregular
        if messages[run.start].role == "tool" or messages[run[-1]].tool_calls:
            return None
        return run if bisect_left(odd, run.start) == bisect_left(odd, run.stop) else None

    def in_request_order(self, positions: Iterable[int]) -> list[int]:
        """The sendable ones, with each tool result right after its call, as servers require."""
        if run := self._whole_run(positions):
            return list(run)
        valid, call_of = self.sendable(positions), self._pairs().call_of
        return sorted(valid, key=lambda i: call_of.get(i, i)) if call_of else valid

    def sendable(self, positions: Iterable[int]) -> list[int]:
        """Those of these positions, in order, that make a valid request together."""
        if run := self._whole_run(positions):
            return list(run)
        chosen = positions if isinstance(positions, range) else set(positions)
        valid: list[int] = []
        for position in sorted(chosen):
            message = self._messages[position]
            if message.tool_calls:
                members = self.group(position)[1]
                valid.extend(members if all(member in chosen for member in members) else ())
            elif message.role in ("user", "assistant") and not message.is_blank:
                valid.append(position)
        return sorted(valid)

    def tokens(self, positions: Iterable[int]) -> int:
        """The tokens of these messages. A system message has none here: it is outside the room."""
        return self._sum(i for i in set(positions) if self._messages[i].role != "system")

    def request_tokens(self, positions: Iterable[int]) -> int:
        """What these messages take in a request, which holds a call only with its results."""
        if positions == range(self._stop):
            return self.total()
        if isinstance(positions, range) and positions.step == 1:
            start, stop = positions.start, positions.stop
            if 0 <= start <= stop <= self._stop and (totals := self._plain_totals()):
                return totals[stop] - totals[start]
        if run := self._whole_run(positions):
            return self.total() - self.before(run.start).total()
        return self._sum(self.sendable(positions))

    def system_tokens(self, text: str) -> int:
        return self.tokenizer.message(self.derived.system_message(text)) if text else 0

    def _sum(self, positions: Iterable[int]) -> int:
        return sum(map(self.tokenizer.message, map(self.as_sent, positions)))

    def total(self) -> int:
        """The tokens of all that can be sent."""
        # totals[i] is that of the first i messages, which no later message can change.
        with self.derived.lock:
            totals = self._totals()
            for i in range(len(totals) - 1, self._stop):
                totals.append(totals[-1] + self._added_by(i))
        return totals[self._stop]

    def _added_by(self, position: int) -> int:
        """A call counts only once it has its result."""
        first, members = self.group(position)
        if len(members) < 2:
            return self._sum(members)
        if position == first:
            return 0
        before = self.until(position).tokens([first]) if position != members[1] else 0
        return self.until(position + 1).tokens([first, position]) - before

    def _totals(self) -> list[int]:
        return self.derived.get(("totals", self.tokenizer.key), lambda: [0])

    def _plain_totals(self) -> list[int] | None:
        """The running totals, if they are already counted and no tool call ties messages."""
        totals = self._totals()
        return totals if len(totals) > self._stop and not self.derived.pairs.call_of else None


def as_range(positions: Iterable[int]) -> range | None:
    """`None` unless they follow each other."""
    if isinstance(positions, range):
        return positions if positions.step == 1 else None
    if isinstance(positions, list) and positions:
        run = range(positions[0], positions[0] + len(positions))
        return run if positions[-1] == run[-1] and positions == list(run) else None
    return None


def spans(positions: Sequence[int]) -> list[list[int]]:
    """Positions in order, as the start and the end of each unbroken run."""
    if run := as_range(positions):
        return [[run.start, run.stop]]
    found: list[list[int]] = []
    for position in positions:
        if found and found[-1][1] == position:
            found[-1][1] += 1
        else:
            found.append([position, position + 1])
    return found


def is_among(position: int, positions: Sequence[int]) -> bool:
    """`position in positions`, by bisection: they must be in order."""
    at = bisect_left(positions, position)
    return at < len(positions) and positions[at] == position
