"""Decide what `Prune` clears and drops, in batches.

Earlier batches are replayed from the transcript, not remembered from the last call, so that a
restart or another process builds the same prompt.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from memoire.messages import task_in
from memoire.strategies.base import Turn
from memoire.strategies.draft import Draft, Plan
from memoire.strategies.stubs import Stubs
from memoire.strategies.touched import latest_files
from memoire.text.language import detect
from memoire.text.tokens import PER_REPLY
from memoire.transcript import Transcript

# Shares of the room that the user's words, the kept tools and the latest files leave.
CLEAR_TO = 0.5
"""What is still taken once results are cleared."""
LIST = 0.55
"""The most that is planned for the list of references."""
DROP_FROM, DROP_TO = 0.55, 0.2
"""The same before and after steps leave, of what the list doesn't take."""

# Shares of the whole room.
FILES, LAST_FILE = 0.55, 0.75
"""The most that is kept for the latest files; and for the last of them alone."""
PASTES_FROM = 0.6
"""Long pastes are shortened once the user's words take this much."""
LATEST = 0.2
"""The latest step is cut down to this before any of the user's words leave."""
WORDS_TO = 0.6
"""What the user's words still take once some had to leave."""

LONG_PASTE = 2000
"""In characters."""
_LEAST_PASTE = 100
_UNLIMITED = 10**9


@dataclass(frozen=True)
class Pruner:
    """One model call: all of `transcript` is before it, and `asked` is its question's position."""

    transcript: Transcript
    asked: int
    room: int
    k: int | None
    keep_tools: frozenset[str]
    stubs: Stubs

    @classmethod
    def for_turn(cls, turn: Turn, k: int | None, keep_tools: frozenset[str]) -> Self:
        whole, asked = turn.whole, len(turn.transcript)
        space = None if turn.budget is None else turn.budget - turn.system_tokens - PER_REPLY
        first = whole.next_user(0)
        language = detect(whole[first].text if first < len(whole) else turn.question) or "en"
        room = _UNLIMITED if turn.room_with_steps is None else turn.room_with_steps
        return cls(whole, asked, room, k, keep_tools, Stubs(whole.tokenizer, language, space))

    def request(self) -> tuple[Plan, list[int], dict[int, str]]:
        """The plan for this call, the positions to send, and the texts to send in place of some."""
        plan = self.pruned(self._last_plan())
        draft = self._draft(plan)
        if draft.size + self._least > self.room:
            self._squeeze(draft, self.room - self._least)
            plan = draft.plan()
        sent, shortened = draft.request()
        left, latest = self.room - draft.size, self._latest
        if self._need > left:
            if self.transcript.tokens(latest[:1]) <= left < self._bare:
                return plan, sent, shortened  # the call fits, but no result can go with it
            # Over budget whatever is cut, the model may as well read a little of its results.
            shortened |= self._cut(
                left - self._bare if left >= self._bare else 40 * len(latest[1:])
            )
        return plan, [*sent, *latest], shortened

    def _last_plan(self) -> Plan:
        """That of the last call before this one."""
        transcript = self.transcript
        key = ("pruning", self.k, self.keep_tools, self.stubs.space, self.stubs.language)
        with transcript.derived.lock:
            # plans[n] follows n messages
            plans = transcript.derived.get((*key, transcript.tokenizer.key), lambda: [Plan()])
            for position in range(len(plans) - 1, len(transcript)):
                replied = transcript[position].role == "assistant"
                plans.append(self._call_at(position).pruned(plans[-1]) if replied else plans[-1])
        return plans[len(transcript)]

    def _call_at(self, position: int) -> Self:
        before, space = self.transcript.before(position), self.stubs.space
        asked = before.last_user()
        question = 0 if asked is None else before.tokens([asked])
        room = _UNLIMITED if space is None else max(0, space - question)
        asked = position if asked is None else asked
        return replace(self, transcript=before, asked=asked, room=room)

    def pruned(self, plan: Plan) -> Plan:
        """The same plan if this call fits it; or else one that leaves room to spare."""
        transcript = self.transcript
        size = plan.tokens + transcript.total() - transcript.before(plan.start).total()
        question = transcript.group(self.asked)[1] if self.asked < len(transcript) else ()
        if self.k is None and size - transcript.tokens(question) <= self.room:
            return plan
        draft = self._draft(plan)
        if self.k is not None:
            draft.keep_latest(self.k - len(self._latest))
        if draft.size + self._need > self.room:
            draft.limit = "max_tokens"
            self._limit_words(draft)
            self._make_room(draft)
        return draft.plan()

    def _draft(self, plan: Plan) -> Draft:
        fixed = (self.asked, *self._latest)
        return Draft(self.transcript, plan, self.stubs, self.keep_tools, fixed)

    def _limit_words(self, draft: Draft) -> None:
        """What is given up for good must not depend on one long question, or one large result."""
        space = self.stubs.space or 0
        most = space - min(space - self.room + self._least, LATEST * space)
        later = [position for position in draft.typed() if position not in self._task]
        draft.clear_beside_kept()
        self._shorten_pastes(draft, later, until=PASTES_FROM * space)
        self._shorten_pastes(draft, self._task, until=most, tokens=space // 2)
        if draft.words > most:
            self._shorten_pastes(draft, later, until=WORDS_TO * space, tokens=_LEAST_PASTE)
        for positions in (self._pastes(later), [*draft.kept_steps(), *later]):
            if draft.words > most:
                draft.give_up(positions, until=WORDS_TO * space)

    def _squeeze(self, draft: Draft, room: int) -> None:
        """For this call only: its question, or its latest call, leaves less room than usual."""
        draft.drop(draft.steps(), until=0)
        later = [position for position in draft.typed() if position not in self._task]
        self._shorten_pastes(draft, later, until=room)
        self._shorten_pastes(draft, self._task, until=room, tokens=max(room // 2, _LEAST_PASTE))
        in_order = [*self._pastes(later), *draft.kept_steps(), *later, *reversed(self._task)]
        draft.give_up(in_order, until=room)
        draft.write_list(room)

    def _shorten_pastes(
        self, draft: Draft, positions: list[int], until: float, tokens: int | None = None
    ) -> None:
        for position in self._pastes(positions):
            if position in draft.groups and draft.words > until:
                draft.shorten(position, self.stubs.paste(self.transcript[position].text, tokens))

    def _pastes(self, positions: list[int]) -> list[int]:
        return [i for i in positions if len(self.transcript[i].text) > LONG_PASTE]

    def _make_room(self, draft: Draft) -> None:
        free, need = self.room - draft.words, self._need
        if need > free - self.stubs.list_cap / 3 and not draft.keeps(self._latest):
            need = max(min(need, free * 2 // 3), self._least)  # it will be cut, and shares the room
        room = max(0, self.room - need)
        for_list = room
        if draft.words > self.room / 2:  # a list that took all the rest would change at each call
            for_list = min(room, draft.words + int(LIST * free))
        draft.write_list(for_list)  # a large result may have left the list less than its share

        left = room - draft.words - min(self.stubs.list_cap, free // 5)
        most = min(int(FILES * free), left), min(int(LAST_FILE * free), left)
        files = latest_files(draft, *most)
        steps = [position for position in draft.steps() if position not in files]
        fixed = draft.words + sum(map(draft.tokens_of, files))
        free = self.room - fixed
        listed = min(self.stubs.list_cap, LIST * free)
        enough, low = (
            min(room, fixed + listed + share * (free - listed)) for share in (DROP_FROM, DROP_TO)
        )

        draft.clear(steps, until=min(room, fixed + free * CLEAR_TO - need / 2))
        while draft.size > enough and draft.drop(steps, until=low):
            draft.write_list(for_list)  # it grows as steps leave, so more of them may have to

    @cached_property
    def _task(self) -> list[int]:
        return task_in(self.transcript)

    @cached_property
    def _latest(self) -> tuple[int, ...]:
        """In a tool loop, the latest call and its results."""
        last = len(self.transcript) - 1
        members = self.transcript.group(last)[1] if last > self.asked else ()
        return members if len(members) > 1 else ()

    @cached_property
    def _need(self) -> int:
        return self.transcript.tokens(self._latest)

    @cached_property
    def _bare(self) -> int:
        """The tokens of the latest step with empty results."""
        empty = self.transcript.tokenizer.framed("tool", "")
        return self.transcript.tokens(self._latest[:1]) + empty * len(self._latest[1:])

    @cached_property
    def _least(self) -> int:
        """What the latest step gets, whatever else must leave."""
        return min(self._need, max(self._bare, int(LATEST * self.room)))

    def _cut(self, room: int) -> dict[int, str]:
        """Share the room: a small result goes whole, and leaves more to the others."""
        transcript = self.transcript
        cut: dict[int, str] = {}
        results = sorted(self._latest[1:], key=lambda i: transcript.tokens([i]))
        for done, position in enumerate(results):
            short = self.stubs.cut(transcript[position], room // (len(results) - done))
            room -= transcript.tokenizer.count(short)
            cut |= {position: short} if short != transcript[position].text else {}
        return cut
