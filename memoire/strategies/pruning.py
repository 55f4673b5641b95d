"""Decide what `Prune` clears and drops, in batches.

Earlier batches are replayed from the transcript, not remembered from the last call, so that a
restart or another process builds the same prompt.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from memoire.messages import call_parts
from memoire.strategies.base import Turn
from memoire.strategies.stubs import Mention, Stubs, best, mentions_in
from memoire.text.language import detect
from memoire.text.tokens import PER_REPLY
from memoire.transcript import Transcript

CLEAR_TO = 0.5
"""The share of the room that is still taken once results are cleared."""
DROP_FROM, DROP_TO = 0.55, 0.2
"""The same before and after messages leave, of the room that the list doesn't take."""
STUB = 0.3
"""The share that one stub may take."""
_UNLIMITED = 10**9
_ROOM_WITHOUT_BUDGET = 1200


@dataclass(frozen=True)
class Plan:
    start: int = 0
    """The messages before it have left, but for the question."""
    cleared: int = 0
    """The results before it are stubs."""
    mentions: tuple[Mention, ...] = ()
    """The references of those that left."""
    carrier: int | None = None
    """One of those that left, in whose place the list is sent."""
    listed: str = ""
    limit: str | None = None
    question: int | None = None
    """One that is before `start`. It is still sent whole, so its references are not listed yet."""


@dataclass(frozen=True)
class Pruner:
    """One model call: all of `transcript` is before it, and `asked` is its question's position."""

    transcript: Transcript
    asked: int
    room: int
    k: int | None
    space: int | None
    """What the system prompt leaves of the budget, which is the same at every call."""
    stubs: Stubs

    @classmethod
    def for_turn(cls, turn: Turn, k: int | None) -> Self:
        whole, asked = turn.whole, len(turn.transcript)
        space = None if turn.budget is None else turn.budget - turn.system_tokens - PER_REPLY
        first = whole.next_user(0)
        language = detect(whole[first].text if first < len(whole) else turn.question) or "en"
        room = _UNLIMITED if turn.room_with_steps is None else turn.room_with_steps
        return cls(whole, asked, room, k, space, Stubs(whole.tokenizer, language))

    def plan(self) -> Plan:
        """That of the last call, pruned further if this one doesn't fit it."""
        transcript = self.transcript
        key = ("pruning", self.k, self.space, self.stubs.language, transcript.tokenizer.name)
        with transcript.derived.lock:
            plans = transcript.derived.get(key, lambda: [Plan()])  # plans[n] follows n messages
            for position in range(len(plans) - 1, len(transcript)):
                replied = transcript[position].role == "assistant"
                plans.append(self._call_at(position).pruned(plans[-1]) if replied else plans[-1])
        return self.pruned(plans[len(transcript)])

    def request(self, plan: Plan) -> tuple[list[int], dict[int, str]]:
        """The positions to send, and the texts to send in place of some."""
        latest = self._latest()
        shortened = self._shortened(plan)
        left = self.room - self._size(plan)
        if self._tokens(latest) > left:
            results = [i for i in latest if self.transcript[i].role == "tool"]
            bare = self._tokens(latest, dict.fromkeys(results, ""))
            if self._tokens(set(latest) - set(results)) <= left < bare:
                return self._older(plan), shortened  # the call fits, but no result can go with it
            # Over budget whatever is cut, the model may as well read a little of its results.
            shortened |= self._cut(results, left - bare if left >= bare else 40 * len(results))
        return self._older(plan) + latest, shortened

    @property
    def _list_cap(self) -> int:
        """A large room gives the list a smaller share: each change to it is a cache miss."""
        space = self.space or _ROOM_WITHOUT_BUDGET
        return int(min(0.55 * space, 600 + 0.1 * space))

    def _list_and_share(self, share: float) -> float:
        """The tokens of a full list, plus this share of the room that it leaves."""
        listed = min(self._list_cap, 0.55 * self.room)
        return listed + share * (self.room - listed)

    def _call_at(self, position: int) -> Self:
        before = self.transcript.before(position)
        asked = before.last_user()
        question = 0 if asked is None else before.tokenizer.message(before[asked])
        room = _UNLIMITED if self.space is None else max(0, self.space - question)
        asked = position if asked is None else asked
        return replace(self, transcript=before, asked=asked, room=room)

    def pruned(self, plan: Plan) -> Plan:
        """The same plan if this call fits it; or else one that leaves room to spare."""
        latest = self._latest()
        stop = latest[0] if latest else len(self.transcript)
        if plan.question not in (None, self.asked):
            plan = self._dropped(plan, plan.start, stop, self.room, plan.limit or "max_tokens")
        if self.k is not None:
            window = [i for i in self._window(plan) if i < stop]
            if (extra := len(window) - max(0, self.k - len(latest))) > 0:
                plan = self._dropped(plan, window[extra - 1] + 1, stop, self.room, "k")
        need = self._tokens(latest)
        if self._size(plan) + need <= self.room:
            return plan
        if need > self.room - self._list_cap / 3:  # it will be cut, and doesn't get all the room
            calls = self._tokens(latest, {i: "" for i in latest if self._is_result(i)})
            need = max(self.room // 2, calls)
        room = self.room - need
        if plan.mentions:  # a large result may have left the list less than its share
            plan = self._dropped(plan, plan.start, stop, room, "max_tokens")

        excess = self._size(plan) - min(room, self.room * CLEAR_TO - need / 2)
        for position in range(max(plan.start, plan.cleared), stop):
            if excess <= 0:
                break
            plan = replace(plan, cleared=position + 1, limit="max_tokens")
            if stub := self._stub(position):
                excess -= self._count(position) - self._count(position, stub)
        if self._size(plan) <= min(room, self._list_and_share(DROP_FROM)):
            return plan

        while True:  # the list grows as messages leave, so more of them may have to
            excess = self._size(plan) - min(room, self._list_and_share(DROP_TO))
            start, shortened = plan.start, self._shortened(plan)
            while start < stop and excess > 0:
                excess -= 0 if start == self.asked else self._count(start, shortened.get(start))
                start += 1
            plan = self._dropped(plan, start, stop, room, "max_tokens")
            if plan.start >= stop or self._size(plan) <= min(room, self._list_and_share(DROP_FROM)):
                return plan

    def _dropped(self, plan: Plan, start: int, stop: int, room: int, limit: str) -> Plan:
        """The plan once the messages before `start` have left, with a list that fits `room`."""
        transcript, position, leaving = self.transcript, plan.start, []
        while position < min(start, stop):
            members = transcript.group(position)[1]
            start = max([start, *(member + 1 for member in members)])  # results go with their call
            leaving += [position] if position in members else []
            position += 1
        leaving = leaving if plan.question is None else [plan.question, *leaving]
        question = self.asked if self.asked in leaving else None
        found = [mention for i in leaving if i != question for mention in self._mentions(i)]
        cap = self._list_cap
        mentions = best([*plan.mentions, *found], cap // 3) if found else plan.mentions

        # A user's message can carry the list, so that the request still opens on one. Otherwise
        # a result does, and its call stays too: the smallest.
        carriers = [i for i in [plan.carrier, *leaving] if i is not None and self._can_carry(i)]
        carrier = min(carriers, key=self._carrying, default=None)
        listed = ""
        if carrier is not None:
            listed = self.stubs.listed(mentions, min(cap, room - self._carrying(carrier)))
        return Plan(position, plan.cleared, mentions, carrier, listed, limit, question)

    def _can_carry(self, position: int) -> bool:
        first = self.transcript.group(position)[0]
        spans_question = first < self.asked < position
        role = self.transcript[position].role
        return role != "assistant" and position != self.asked and not spans_question

    def _carrying(self, carrier: int) -> int:
        """The tokens of the carrier with an empty list."""
        members = self.transcript.group(carrier)[1]
        emptied = {i: "" for i in members if i == carrier or self._is_result(i)}
        return self._tokens(members, emptied)

    def _latest(self) -> list[int]:
        """In a tool loop, the latest call and its results."""
        last = len(self.transcript) - 1
        members = self.transcript.group(last)[1] if last > self.asked else ()
        in_loop = last in members and members[0] > self.asked and self._is_result(last)
        return list(members) if in_loop else []

    def _window(self, plan: Plan) -> list[int]:
        later = self.transcript.sendable(range(plan.start, len(self.transcript)))
        return [position for position in later if position != self.asked]

    def _older(self, plan: Plan) -> list[int]:
        """What is sent, but for the question and the latest call."""
        latest, carried = self._latest(), self._carried(plan)
        return [*carried, *(position for position in self._window(plan) if position not in latest)]

    def _carried(self, plan: Plan) -> tuple[int, ...]:
        if not plan.listed or plan.carrier is None:
            return ()
        return self.transcript.group(plan.carrier)[1]

    def _shortened(self, plan: Plan) -> dict[int, str]:
        stubs = {i: stub for i in range(plan.start, plan.cleared) if (stub := self._stub(i))}
        carried = self._carried(plan)
        stubs |= {i: "" for i in carried if self._is_result(i)}
        return stubs | {i: plan.listed for i in carried if i == plan.carrier}

    def _size(self, plan: Plan) -> int:
        return self._tokens(self._older(plan), self._shortened(plan))

    def _cut(self, results: list[int], room: int) -> dict[int, str]:
        """Share the room: a small result goes whole, and leaves more to the others."""
        cut: dict[int, str] = {}
        for done, position in enumerate(sorted(results, key=self._count)):
            text = self.transcript[position].text
            short = self.stubs.cut(text, room // (len(results) - done))
            room -= self.transcript.tokenizer.count(short)
            cut |= {position: short} if short != text else {}
        return cut

    def _stub(self, position: int) -> str | None:
        """`None` for a message that is no result, or that a stub wouldn't shorten."""
        if not self._is_result(position):
            return None
        cap = int(STUB * (self.space or _ROOM_WITHOUT_BUDGET))
        return self.stubs.stub(self.transcript[position].text, cap)

    def _is_result(self, position: int) -> bool:
        return self.transcript[position].role == "tool"

    def _mentions(self, position: int) -> list[Mention]:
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
        return [mention for source, text in texts for mention in mentions_in(text, source)]

    def _count(self, position: int, text: str | None = None) -> int:
        message = self.transcript[position]
        sent = message if text is None else message.with_content(text)
        return self.transcript.tokenizer.message(sent)

    def _tokens(self, positions: Iterable[int], shortened: dict[int, str] | None = None) -> int:
        return sum(self._count(i, (shortened or {}).get(i)) for i in positions)
