"""Side by side: each strategy's own conversation, its latest rounds, and what it has cost.

A column's conversation is the stored one, with the column's replies in place of the stored replies.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakSet

from memoire.assistant import Assistant
from memoire.lab.round import Answer, Round
from memoire.memory import Memory
from memoire.messages import Message
from memoire.models.calls import Call, Ledger
from memoire.stores.log import Log, ProcessHistory
from memoire.strategies.base import Strategy

SHOWN = 10
"""How many of the latest messages keep their requests. Older replies keep their text and cost."""


class OwnReply(NamedTuple):
    asked: int
    """A checksum of its question. One that failed may have given its place to another."""
    message: Message
    tokens: int
    cost: float | None


class Bill(NamedTuple):
    replies: int
    tokens: int
    cost: float | None


class Columns:
    """In each round, a column's answer is under its strategy's name. The chat's lock guards it."""

    def __init__(self) -> None:
        self.rounds: dict[int, Round] = {}
        """By the position of their question."""
        self.unbilled: dict[str, Ledger] = defaultdict(Ledger)
        """Each column's calls that no reply has accounted for yet."""
        self._replies: dict[str, dict[int, OwnReply]] = defaultdict(dict)
        self._collected: WeakSet[Answer] = WeakSet()
        self._logs: dict[str, Log] = {}
        self._saved: dict[str, Any] | None = None

    def round_for(self, question: str, position: int) -> Round:
        """The one that was begun for this question, if it is sent again, or else a new one."""
        self._collect()
        for at, old in list(self.rounds.items()):
            if at == position and old.question != question:
                for name in list(self.rounds.pop(at).answers):
                    self.retire(old, str(name))
            elif at < position - SHOWN and not old.running:
                del self.rounds[at]
        for replies in self._replies.values():
            for at, own in replies.items():
                if at < position - SHOWN and own.message.record:
                    replies[at] = own._replace(message=replace(own.message, record=None))
        return self.rounds.setdefault(position, Round(question, position))

    def ask(
        self,
        asked: Round,
        assistant: Assistant,
        strategies: Mapping[str, Strategy],
        redo: bool,
        afterwards: Callable[[], None],
    ) -> None:
        """Ask each column that lacks this answer. A `redo` replaces the old one in the bill."""
        for name, strategy in strategies.items():
            held = asked.answers.get(name)
            # When a failed message is sent again, the columns that answered it don't pay twice.
            stands = held and (redo or not held.job.error or held is asked.stored)
            if not (stands and asked.holds(name, assistant, strategy)):
                self.retire(asked, name, summaries_only=redo)
                past = self.conversation(name, assistant.memory, asked.position)
                own = Assistant(past, documents=assistant.documents, rewrite=assistant.rewrite)
                asked.ask(name, own, strategy, self.unbilled[name], afterwards)

    def retire(self, asked: Round, name: str, summaries_only: bool = False) -> None:
        """Take an answer out of its column. Its calls stay in the column's bill."""
        if old := asked.answers.pop(name, None):
            if old.job.running:
                old.job.stop()
            calls = old.reply.calls if old.reply else Ledger()
            self.unbilled[name] += calls.of("summary") if summaries_only else calls
            self._replies[name].pop(asked.position, None)
            self._saved = None

    def replies(self, name: str, stored: Sequence[Message]) -> dict[int, Message]:
        """A column's own replies to these messages, by position."""
        self._collect()
        return {
            at + 1: own.message
            for at, own in list(self._replies[name].items())
            if at + 1 < len(stored) and own.asked == _checksum(stored[at].text)
        }

    def conversation(self, name: str, memory: Memory, length: int) -> Memory:
        """A column's first messages. While they are the stored ones, so are its summaries."""
        view = memory.as_of(length)
        stored = view.messages
        own = {i: m for i, m in self.replies(name, stored).items() if m.text != stored[i].text}
        if not own:
            return view
        wanted, log = (
            [own.get(i, message) for i, message in enumerate(stored)],
            self._logs.get(name),
        )
        known = log.read().messages if log else []
        pairs = enumerate(zip(known, wanted, strict=False))
        changed = next((i for i, (old, new) in pairs if old.text != new.text), None)
        if log is None or changed is not None:
            paid = [each for each in memory.log.summaries() if each.covers <= min(own)]
            paid += [s for s in (log.summaries() if log else ()) if s.covers <= (changed or 0)]
            log = self._logs[name] = Log(ProcessHistory())
            log.append(wanted)
            log.add_summaries(list(dict.fromkeys(paid)))
        elif more := wanted[len(known) :]:
            log.append(more)
        view.log = log
        return view

    def answers(self, name: str) -> dict[int, Answer]:
        """A column's latest, by the position of their question."""
        rounds = list(self.rounds.items())
        return {at: answer for at, each in rounds if (answer := each.answers.get(name))}

    def bill(self, name: str, more: Sequence[Call] = ()) -> Bill:
        """With `more` calls that no reply has accounted for."""
        self._collect()
        own, others = list(self._replies[name].values()), Ledger([*self.unbilled[name], *more])
        costs = [others.cost, *(each.cost for each in own)]
        known = [cost for cost in costs if cost is not None]
        tokens = others.tokens + sum(each.tokens for each in own)
        return Bill(len(own), tokens, sum(known) if known == costs else None)

    def running(self) -> list[tuple[object, Answer]]:
        """The replies under way that will not be stored, with their columns' names."""
        return [
            (name, answer)
            for each in list(self.rounds.values())
            for name, answer in list(each.answers.items())
            if answer.job.running and answer is not each.stored
        ]

    def saved(self) -> dict[str, Any]:
        """The replies, as JSON."""
        self._collect()
        if self._saved is None:
            self._saved = {
                name: [
                    [at, r.asked, r.message.to_json(), r.tokens, r.cost] for at, r in held.items()
                ]
                for name, held in self._replies.items()
                if held
            }
        return self._saved

    def restore(self, saved: Mapping[str, Any]) -> None:
        for name, listed in saved.items():
            for at, asked, message, tokens, cost in listed:
                own = OwnReply(asked, Message.from_json(message), int(tokens), cost and float(cost))
                self._replies[name][int(at)] = own
        self._saved = None

    def _collect(self) -> None:
        """Take note of the replies that have ended."""
        for at, each in list(self.rounds.items()):
            for name, answer in list(each.answers.items()):
                if (reply := answer.reply) and answer not in self._collected:
                    self._collected.add(answer)
                    calls, self._saved = reply.calls, None
                    own = OwnReply(
                        _checksum(each.question), reply.message, calls.tokens, calls.cost
                    )
                    self._replies[str(name)][at] = own


def _checksum(question: str) -> int:
    return zlib.crc32(question.encode(errors="replace"))
