"""Side by side: the latest rounds of a conversation, and what each strategy has cost."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from memoire.assistant import Assistant
from memoire.lab.round import Answer, Round
from memoire.models.calls import Ledger
from memoire.strategies.base import Strategy

SHOWN = 10
"""How many of the latest messages a column shows. Of older answers it keeps only the calls."""


class Columns:
    """In each round, a column's answer is under its strategy's name."""

    def __init__(self) -> None:
        self.rounds: dict[int, Round] = {}
        """By the position of their question."""
        self.unbilled: dict[str, Ledger] = defaultdict(Ledger)
        """Each column's calls that no reply has accounted for yet."""
        self._earlier: dict[str, Ledger] = defaultdict(Ledger)

    def round_for(self, question: str, position: int) -> Round:
        """The one that was begun for this question, if it is sent again, or else a new one."""
        for at, old in list(self.rounds.items()):
            replaced = at == position and old.question != question
            if replaced or (at < position - SHOWN and not old.running):
                for name in list(self.rounds.pop(at).answers):
                    self.retire(old, str(name))
        return self.rounds.setdefault(position, Round(question, position))

    def ask(
        self, asked: Round, assistant: Assistant, strategies: Mapping[str, Strategy], redo: bool
    ) -> None:
        """Ask each column that lacks this answer. A `redo` replaces the old one in the bill."""
        for name, strategy in strategies.items():
            held = asked.answers.get(name)
            # When a failed message is sent again, the columns that answered it don't pay twice.
            stands = held and (redo or not held.job.error or held is asked.stored)
            if not (stands and asked.holds(name, assistant, strategy)):
                self.retire(asked, name, summaries_only=redo)
                asked.ask(name, assistant, strategy, self.unbilled[name])

    def retire(self, asked: Round, name: str, summaries_only: bool = False) -> None:
        """Take an answer off the page. Its calls stay in the column's bill."""
        if old := asked.answers.pop(name, None):
            if old.job.running:
                old.job.stop()
            calls = old.reply.calls if old.reply else Ledger()
            kept = calls.of("summary") if summaries_only else calls
            self._earlier[name] += (replace(call, request=None) for call in kept)

    def answers(self, name: str) -> dict[int, Answer]:
        """A column's, by the position of their question."""
        rounds = list(self.rounds.items())
        return {at: answer for at, each in rounds if (answer := each.answers.get(name))}

    def ledger(self, name: str) -> Ledger:
        """A column's calls, but for those that are `unbilled`."""
        replies = filter(None, (answer.reply for answer in self.answers(name).values()))
        return Ledger([*self._earlier[name], *(call for reply in replies for call in reply.calls)])

    def running(self) -> list[tuple[object, Answer]]:
        """The replies under way that will not be stored, with their columns' names."""
        return [
            (name, answer)
            for each in list(self.rounds.values())
            for name, answer in list(each.answers.items())
            if answer.job.running and answer is not each.stored
        ]
