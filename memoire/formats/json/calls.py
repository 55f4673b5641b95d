"""Collect a log's model calls while its messages are read, then give each to its message."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace

from memoire.messages import LoggedCall, Message


@dataclass
class Reply:
    """One reply, which a log may write on several lines."""

    call: LoggedCall | None
    after: int
    """How many messages came before it."""
    position: int | None = None
    """That of its message. `None` if it has none in the transcript."""
    compaction: tuple[str, int] | None = None
    impossible: bool = False
    """Whether a line of it had usage that can't be true."""


class Replies:
    def __init__(self) -> None:
        self.totals: list[float] = []
        """The costs that the log states for whole runs."""
        self.compaction: tuple[str, int] | None = None
        """One that no reply has followed yet: its summary, and the first position still sent."""
        self._all: list[Reply] = []
        self._by_id: dict[Hashable, Reply] = {}

    def find(self, reply_id: Hashable, call: LoggedCall | None, messages: list[Message]) -> Reply:
        """The reply that a line goes on with, or else a new one."""
        reply = self._by_id.get(reply_id)
        if reply is None or not _goes_on(reply, call, messages):
            self._all.append(reply := Reply(call, len(messages)))
            if reply_id is not None:
                self._by_id[reply_id] = reply
        elif call and (not reply.call or _fullness(call) >= _fullness(reply.call)):
            reply.call = call
        return reply

    def place(self, reply: Reply, position: int) -> None:
        reply.position, reply.compaction, self.compaction = position, self.compaction, None

    def attach(self, messages: list[Message]) -> None:
        self._share_the_cost()
        logged: dict[int, list[LoggedCall]] = {}
        for reply in self._all:
            call, position = reply.call, reply.position
            if reply.compaction and position is not None:
                summary, start = reply.compaction
                call = replace(call or LoggedCall(), summary=summary, kept=position - start)
            if call and position is not None:
                logged.setdefault(position, []).append(call)
            elif (
                call and messages and (call.input_tokens or (call.input_tokens is None and call.id))
            ):
                logged.setdefault(max(reply.after - 1, 0), []).append(replace(call, aside=True))
        for position, calls in logged.items():
            messages[position] = replace(messages[position], logged=tuple(calls))
        self._all, self._by_id = [], {}

    def _share_the_cost(self) -> None:
        """Among the calls, by their size, where none states its own."""
        made = [(reply, reply.call) for reply in self._all if reply.call]
        # Rising totals may each include the last, or not.
        unclear = self.totals[1:] and self.totals == sorted(self.totals)
        if (
            unclear
            or not any(self.totals)
            or any(c.cost or c.input_tokens is None for _, c in made)
        ):
            return
        if tokens := sum(call.input_tokens or 0 for _, call in made):
            with suppress(ValueError):  # a total that can't be true
                for reply, call in made:
                    share = (call.input_tokens or 0) / tokens
                    reply.call = replace(call, cost=sum(self.totals) * share)


def _goes_on(reply: Reply, call: LoggedCall | None, messages: list[Message]) -> bool:
    """An id is not enough: some servers give the same one to every reply."""
    if call and reply.call and call.input_tokens and reply.call.input_tokens:
        return call.input_tokens == reply.call.input_tokens
    since = range(reply.after if reply.position is None else reply.position + 1, len(messages))
    return all(messages[position].role == "tool" for position in since)


def _fullness(call: LoggedCall) -> tuple[bool, int]:
    """The count of what was written grows from line to line."""
    return call.input_tokens is not None, call.output_tokens
