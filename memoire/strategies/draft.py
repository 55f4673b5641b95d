"""A request that `Prune` is shrinking: what is still in it, and how many tokens that takes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from memoire.messages import call_parts
from memoire.strategies.stubs import Mention, Stubs, best, mentions_of
from memoire.transcript import Transcript

_GONE = "…"


@dataclass(frozen=True)
class Plan:
    """What one batch decided. It holds until a request no longer fits."""

    start: int = 0
    """All the messages from here on are sent whole."""
    held: tuple[int, ...] = ()
    """The earlier ones that are still sent."""
    shortened: Mapping[int, str] = field(default_factory=dict)
    tokens: int = 0
    """Those of `held`, and of the list."""
    mentions: tuple[Mention, ...] = ()
    """The references and the errors of those that left."""
    carrier: int | None = None
    """One of those that left, in whose place the list is sent."""
    listed: str = ""
    limit: str | None = None


class Draft:
    """A message stands here for its whole group: a call for its results too."""

    def __init__(
        self,
        transcript: Transcript,
        plan: Plan,
        stubs: Stubs,
        keep_tools: Collection[str],
        fixed: Sequence[int],
    ) -> None:
        """`fixed` are the question and the latest step, which are neither counted nor changed."""
        self.transcript, self.fixed, self.limit = transcript, fixed, plan.limit
        self._stubs, self._keep_tools = stubs, keep_tools
        self._shortened = {i: text for i, text in plan.shortened.items() if i not in fixed}
        self._mentions, self._carrier, self._listed = plan.mentions, plan.carrier, plan.listed
        self._left: list[int] = []
        self.groups: dict[int, tuple[int, ...]] = {}
        self._tokens: dict[int, int] = {}
        self._protected: set[int] = set()
        for position in (*plan.held, *range(plan.start, len(transcript))):
            message = transcript[position]
            if message.role != "tool" and position not in fixed:
                members = self.groups[position] = transcript.group(position)[1]
                self._tokens[position] = self._count(members, self._shortened)
                if members and (message.role == "user" or self.keeps(members)):
                    self._protected.add(position)

    @property
    def size(self) -> int:
        return sum(self._tokens.values()) + self._count(self._carried(), self._list())

    @property
    def words(self) -> int:
        """The tokens of what the user typed, and of the steps of `keep_tools`."""
        return sum(self._tokens[position] for position in self._protected)

    def tokens_of(self, position: int) -> int:
        return self._tokens[position]

    def typed(self) -> list[int]:
        return sorted(i for i in self._protected if len(self.groups[i]) == 1)

    def kept_steps(self) -> list[int]:
        return sorted(i for i in self._protected if len(self.groups[i]) > 1)

    def steps(self) -> list[int]:
        """The other calls, and the replies."""
        return [position for position in self.groups if position not in self._protected]

    def keeps(self, members: Sequence[int]) -> bool:
        """Whether this group calls one of `keep_tools`."""
        calls = self._keep_tools and members and self.transcript[members[0]].tool_calls
        return any(call_parts(call)[0] in self._keep_tools for call in calls or ())

    def is_whole(self, position: int) -> bool:
        return not any(member in self._shortened for member in self.groups[position])

    def shorten(self, position: int, text: str | None) -> int:
        """Send this text in place of a message, and give the tokens that it saves."""
        if text is None:
            return 0
        first, members = self.transcript.group(position)
        if len(text) >= len(self._shortened.get(position, text + " ")):
            return 0  # it is shorter already
        before, self._shortened[position] = self._tokens[first], text
        self._tokens[first] = self._count(members, self._shortened)
        return before - self._tokens[first]

    def clear(self, steps: Iterable[int], until: float) -> None:
        """Shrink the results of these steps to stubs, in order, until the size is reached."""
        excess = self.size - until
        for result in (member for step in steps for member in self.groups[step][1:]):
            if excess > 0 and result not in self._shortened:
                excess -= self.shorten(result, self._stubs.stub(self.transcript[result]))

    def clear_beside_kept(self) -> None:
        """A tool that was called together with a kept one is not kept for that."""
        for step in self.kept_steps():
            calls = self.transcript[step].tool_calls or ()
            kept = {call["id"] for call in calls if call_parts(call)[0] in self._keep_tools}
            for result in self.groups[step][1:]:
                message = self.transcript[result]
                if message.tool_call_id not in kept and result not in self._shortened:
                    self.shorten(result, self._stubs.stub(message))

    def drop(self, positions: Iterable[int], until: float) -> bool:
        """Take these out, in order, until the size is reached. False if none left."""
        excess, before = self.size - until, len(self.groups)
        for position in positions:
            if excess > 0 and position in self.groups:
                excess -= self._tokens.pop(position)
                self._left += self.groups.pop(position)
                self._protected.discard(position)
        return len(self.groups) < before

    def give_up(self, positions: Iterable[int], until: float) -> None:
        """Take these out, in order, until `words` is down to this."""
        self.drop(positions, until=self.size - self.words + until)

    def keep_latest(self, messages: int) -> None:
        """Of the steps and the replies, only so many messages stay."""
        for position in reversed(self.steps()):
            if (messages := messages - len(self.groups[position])) < 0:
                self.drop([position], until=-1)
                self.limit = "k"
        if self._left:
            self._left.sort()
            self.write_list(self._stubs.list_cap * 10)

    def write_list(self, room: int) -> None:
        """List the references of all that left, in what the user's words leave of `room`."""
        left, self._left, cap = self._left, [], self._stubs.list_cap
        if found := [mention for position in left for mention in self._mentions_at(position)]:
            self._mentions = best([*self._mentions, *found], cap // 3)
        # A result carries the list, and its call stays too. Failing that, a message does.
        carriers = [i for i in (self._carrier, *left) if i is not None]
        carriers = [i for i in carriers if not self.transcript[i].tool_calls]
        self._carrier = min(carriers, key=self._rank_as_carrier, default=None)
        if self._carrier is not None:
            tokens = room - self.words - self._carrying(self._carrier)
            self._listed = self._stubs.listed(self._mentions, min(cap, tokens))

    def request(self) -> tuple[list[int], dict[int, str]]:
        """The positions that are sent, but for the fixed ones, and the texts that replace some."""
        held = [member for members in self.groups.values() for member in members]
        shortened = {i: self._shortened[i] for i in held if i in self._shortened}
        return sorted([*held, *self._carried()]), shortened | self._list()

    def plan(self) -> Plan:
        transcript = self.transcript
        fixed = [position for position in self.fixed if position < len(transcript)]
        return Plan(
            start=len(transcript),
            held=tuple(sorted([*self.groups, *fixed])),
            shortened={
                i: t for i, t in self._shortened.items() if transcript.group(i)[0] in self.groups
            },
            tokens=self.size + transcript.request_tokens(fixed),
            mentions=self._mentions,
            carrier=self._carrier,
            listed=self._listed,
            limit=self.limit,
        )

    def _carried(self) -> tuple[int, ...]:
        sent = self._listed and self._carrier is not None and self._carrier not in self.fixed
        return self.transcript.group(self._carrier or 0)[1] if sent else ()

    def _list(self) -> dict[int, str]:
        """The texts of the carrier, and of the other results of its call."""
        results = (i for i in self._carried() if not self.transcript[i].tool_calls)
        return {i: self._listed if i == self._carrier else _GONE for i in results}

    def _rank_as_carrier(self, position: int) -> tuple[int, int]:
        role = self.transcript[position].role
        return ("tool", "user", "assistant").index(role), self._carrying(position)

    def _carrying(self, carrier: int) -> int:
        """The tokens of the carrier with an empty list."""
        members = self.transcript.group(carrier)[1]
        return self._count(members, dict.fromkeys(members[1:], _GONE) | {carrier: ""})

    def _mentions_at(self, position: int) -> list[Mention]:
        """Each under its source: a role, or a tool's name."""
        message = self.transcript[position]
        texts = [(message.role, message.content or "")]
        for call in self.transcript[self.transcript.group(position)[0]].tool_calls or ():
            name, arguments = call_parts(call)
            name = re.sub(r"\W", "_", name) + "()"
            if message.tool_calls:
                texts.append((name, arguments))
            elif call["id"] == message.tool_call_id:
                texts = [(name, message.text)]
        return [each for source, text in texts for each in mentions_of(message, text, source)]

    def _count(self, members: Iterable[int], texts: Mapping[int, str]) -> int:
        as_sent, count = self.transcript.as_sent, self.transcript.tokenizer.message
        return sum(
            count(as_sent(i).with_content(texts[i]) if i in texts else as_sent(i)) for i in members
        )
