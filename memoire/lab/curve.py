"""Count the tokens of each model call, for the chat's chart. It makes no paid call."""

from collections.abc import Mapping, Sequence
from typing import Any

from memoire.lab.steps import Exchange, exchanges
from memoire.memory import Memory
from memoire.messages import Message
from memoire.models.base import Model, is_simulated
from memoire.models.client import Client
from memoire.prompt.record import Record
from memoire.reader import Reader
from memoire.strategies import name_of, settings_of
from memoire.strategies.base import Strategy
from memoire.strategies.failures import strategy_errors
from memoire.text.tokens import priced_as

_POINTS = 60


class Curve:
    """One strategy's requests over a conversation that only grows."""

    def __init__(
        self,
        strategy: Strategy,
        system: str,
        model: Model,
        tools: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        free: Model = Reader(priced_as=priced_as(model))
        if not is_simulated(model):
            free = Client(Client.of(model).model, on_miss="make_up")
        self._memory = Memory(strategy, system=system, model=free, tools=tools)
        self._held = 0
        self._folds = False
        self._calls: list[Exchange] = []
        self._tokens: dict[int, int] = {}

    @property
    def loops(self) -> bool:
        """Whether some turn takes several calls."""
        return any(call.position > call.question for call in self._calls)

    def points(self, messages: Sequence[Message]) -> list[tuple[int, int]]:
        """Calls, from 1, with their tokens. A long conversation is sampled."""
        if len(messages) > self._held:
            self._memory.extend(messages[self._held :])
            self._held, self._calls = len(messages), exchanges(messages)
        count = len(self._calls)
        # The stride doubles as the conversation grows, so most points stay as they were.
        stride = 1 << (max(count - 1, 0) // _POINTS).bit_length()
        shown = sorted({*range(0, count, stride), *range(count)[-1:]})
        with strategy_errors():
            # When a summary is due depends on when the last one was, so no call can be skipped.
            self._folds = self._folds or any(map(self._folds_at, {*shown} - self._tokens.keys()))
            for n in range(count) if self._folds else shown:
                if n not in self._tokens:
                    self._tokens[n] = self._measure(messages, self._calls[n])
        return [(n + 1, self._tokens[n]) for n in shown]

    def _folds_at(self, n: int) -> bool:
        view = self._memory.as_of(self._calls[n].position + 1)
        return bool(view.preview(None).selection.summarized)

    def _measure(self, messages: Sequence[Message], call: Exchange) -> int:
        record = Record.after(messages, call.position)
        cited = record.cited if record else ()
        context = self._memory.as_of(call.position + 1).context(None, passages=cited)
        strategy = self._memory.strategy
        # The real summary is known, and may be under its cap. A record counts no schema.
        if record and context.summary and not context.tools:
            # An older record may lack a setting, which was then unset.
            same = all(record.settings.get(k) == v for k, v in settings_of(strategy).items())
            if same and record.strategy == name_of(strategy):
                return record.tokens
        return context.tokens
