"""Replay a conversation under one strategy: build the request of each model call that it holds.

The replies are those of the conversation. So are their passages and rewriting calls, where a
reply has a record of them. Only summaries are asked of the model.
"""

import pickle
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from memoire.errors import ModelError, Note
from memoire.lab.probes import Case, Outcome, ProbeAnswer, ReadyProbe
from memoire.lab.steps import Exchange, Step, exchanges, measured
from memoire.messages import RollingSummary
from memoire.models.base import Model, is_simulated
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.prompt.build import build_context
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.prompt.summarizer import Summarizer
from memoire.shapes.schemas import Schemas, as_schemas
from memoire.strategies.base import Strategy
from memoire.text.tokens import tokenizer_of
from memoire.transcript import Derived, Summaries, Transcript


@dataclass(frozen=True)
class Setup:
    """All that a replay depends on besides its conversation and its strategy."""

    model: Model
    summarizer: Model | None = None
    """The model that writes the summaries, if it is another one."""
    system: str = ""
    tools: Sequence[Mapping[str, Any]] | None = None
    """They take the place of each conversation's own schemas."""
    _latest: dict[Case, tuple[Derived, Schemas | None]] = field(
        default_factory=dict, compare=False, repr=False
    )
    """Strategies share the counts and the search index of the conversation at hand."""

    @property
    def writer(self) -> Model:
        return self.model if self.summarizer is None else self.summarizer

    @property
    def is_free(self) -> bool:
        return is_simulated(self.model) and is_simulated(self.writer)

    @property
    def client(self) -> Client | None:
        """That of the paid model. If both are paid, they share a ledger."""
        return next((each for each in (self.model, self.writer) if isinstance(each, Client)), None)

    @property
    def ledger(self) -> Ledger:
        """The calls that were paid for."""
        return self.client.ledger if self.client else Ledger()

    def with_clients(self, change: Callable[[Client], Client]) -> "Setup":
        """The same with another client for each paid model."""
        model, writer = (
            m if is_simulated(m) else change(Client.of(m)) for m in (self.model, self.writer)
        )
        return replace(self, model=model, summarizer=self.summarizer and writer)

    def unused(self) -> "Setup":
        """A copy that holds no index, to send to a worker."""
        return replace(self, _latest={})

    def tools_of(self, case: Case) -> Sequence[Mapping[str, Any]] | None:
        return case.conversation.tools if self.tools is None else self.tools

    def context(
        self,
        case: Case,
        strategy: Strategy,
        summaries: Summaries,
        end: int | None = None,
        question: str | None = None,
        *,
        writes: bool = True,
    ) -> Context:
        """The request for the messages before `end`, by default all of them."""
        messages, tokenizer = case.conversation.messages, tokenizer_of(self.model)
        if (held := self._latest.get(case)) is None:
            self._latest.clear()
            held = self._latest[case] = Derived(), as_schemas(self.tools_of(case))
            # Once the running totals are known, a tail is found by bisection.
            Transcript(messages, len(messages), tokenizer, held[0]).total()
        derived, tools = held
        transcript = Transcript(messages, len(messages) if end is None else end, tokenizer, derived)
        summarizer = Summarizer(self.writer, summaries, writes)
        context = build_context(
            transcript, strategy, question, summarizer=summarizer, system=self.system, tools=tools
        )
        record = Record.after(messages, len(context.past))
        return context.with_passages(record.cited) if record else context


@dataclass(frozen=True, eq=False)
class Replay:
    """One conversation under one strategy: its calls and, once `probed`, what each probe found."""

    case: Case
    strategy: Strategy
    setup: Setup
    packed_steps: bytes
    """Compressed, since advice holds them by the million."""
    packed_summaries: bytes
    largest: int
    """The largest request, those of the probes included."""
    outcomes: Mapping[ReadyProbe, Outcome] = field(default_factory=dict)
    answers: Mapping[ReadyProbe, ProbeAnswer] = field(default_factory=dict)
    waiting: frozenset[ReadyProbe] = frozenset()
    """Probes that need one more summary. Until it is paid for, the last one stands in."""
    probes: tuple[ReadyProbe, ...] = ()
    """Those that the case had when it was probed."""

    @property
    def steps(self) -> Sequence[Step]:
        steps: Sequence[Step] = _unpacked(self.packed_steps)
        return steps

    @property
    def summaries(self) -> Sequence[RollingSummary]:
        summaries: Sequence[RollingSummary] = _unpacked(self.packed_summaries)
        return summaries

    @property
    def turns(self) -> int:
        return self.steps[-1].turn if self.steps else 0

    @property
    def loops(self) -> bool:
        """Whether some turn takes several calls."""
        return any(step.position > step.question for step in self.steps)

    @property
    def limited(self) -> bool:
        """Whether the strategy ever cut anything."""
        return any(step.limited for step in self.steps)

    def context_at(self, position: int) -> Context:
        """The request that ends with the message at this position, again, with no call."""

        def built(summaries: Sequence[RollingSummary]) -> Context:
            held = Summaries(summaries)
            return self.setup.context(self.case, self.strategy, held, position + 1, writes=False)

        context, n = built(self.summaries), self.calls_before(position)
        step = next((each for each in self.steps[n : n + 1] if each.position == position), None)
        if step and step.summarized != context.summarized:  # it took one that was written later
            return built([each for each in self.summaries if each.covers == step.summarized])
        return context

    def step_leaving(self, position: int, until: int) -> Step | None:
        """The call since which this message has not been sent, of those that end before `until`."""
        leaving = None
        for step in reversed(self.steps[: self.calls_before(until)]):
            if not step.leaves_out(position):
                break
            leaving = step
        return leaving

    def turn_leaving(self, position: int, until: int) -> int:
        """That call's turn, or else the turn of the question at `until`."""
        if step := self.step_leaving(position, until):
            return step.turn
        return 1 + max((step.turn for step in self.steps if step.position < until), default=0)

    def calls_before(self, position: int) -> int:
        return bisect_left(self.steps, position, key=lambda step: step.position)


def replay(
    case: Case,
    strategy: Strategy,
    setup: Setup,
    each_call: Callable[[Context], object] = lambda _: None,
) -> Replay:
    """The same arguments give the same replay: it changes none of them, and keeps no state."""
    messages, summaries = case.conversation.messages, Summaries()

    def requests() -> Iterator[tuple[Exchange, Context]]:
        for exchange in exchanges(messages):
            context = setup.context(case, strategy, summaries, exchange.position + 1)
            each_call(context)
            require_summary(context)
            yield exchange, context

    steps = measured(messages, requests())
    largest = max((step.tokens for step in steps), default=0)
    return Replay(case, strategy, setup, packed(steps), packed(list(summaries)), largest)


def require_summary(context: Context) -> None:
    """Stop if a summary failed. A chat goes on without it, but the figures would be wrong."""
    if cause := summary_failure(context):
        raise ModelError("replay_failed", cause=cause)


def summary_failure(context: Context) -> Note | None:
    return next((w.details["cause"] for w in context.warnings if w.code == "summary_failed"), None)


def packed(values: list[Any]) -> bytes:
    return zlib.compress(pickle.dumps(values), 1)


@lru_cache(maxsize=24)
def _unpacked(data: bytes) -> Any:
    return pickle.loads(zlib.decompress(data))
