"""Tokens per turn for the chat's chart: quick to draw again, and never a paid call."""

from collections.abc import Sequence

from memoire.lab.forecast import DryRun
from memoire.memory import Memory
from memoire.messages import Message
from memoire.models.base import Model, is_simulated, priced_as
from memoire.prompt.record import Record
from memoire.reader import Reader
from memoire.strategies import name_of, settings_of
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors

_POINTS = 60


class Curve:
    """One strategy's requests over a conversation that only grows."""

    def __init__(self, strategy: Strategy, system: str, model: Model) -> None:
        free = Reader(priced_as=priced_as(model)) if is_simulated(model) else DryRun.of(model)
        self._memory = Memory(strategy, system=system, model=free)
        self._held = 0
        self._folds = False
        self._questions: list[int] = []
        self._tokens: dict[int, int] = {}

    def points(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        """Turns, from 1, with their tokens. A long conversation is sampled."""
        new = range(self._held, len(messages))
        self._memory.extend(messages[self._held :])
        self._questions += [i for i in new if messages[i].role == "user"]
        self._held = max(self._held, len(messages))
        count = len(self._questions)
        # The stride doubles as the conversation grows, so most points stay as they were.
        stride = 1 << (max(count - 1, 0) // _POINTS).bit_length()
        turns = sorted({*range(0, count, stride), *range(count)[-1:]})
        with strategy_errors():
            # When a summary is due depends on when the last one was, so no turn can be skipped.
            self._folds = self._folds or any(map(self._folds_at, {*turns} - self._tokens.keys()))
            for turn in range(count) if self._folds else turns:
                if turn not in self._tokens:
                    self._tokens[turn] = self._measure(messages, self._questions[turn])
        return [(turn + 1, self._tokens[turn]) for turn in turns]

    def _folds_at(self, turn: int) -> bool:
        view = self._memory.as_of(self._questions[turn] + 1)
        return bool(view.preview(None).selection.summarized)

    def _measure(self, messages: Sequence[Message], position: int) -> int:
        record = Record.after(messages, position)
        cited = record.cited if record else ()
        context = self._memory.as_of(position + 1).context(None, passages=cited)
        strategy = self._memory.strategy
        if record and context.summary:  # the real summary is known: it may be under its cap
            same = (record.strategy, record.settings) == (name_of(strategy), settings_of(strategy))
            return record.tokens if same else context.tokens
        return context.tokens
