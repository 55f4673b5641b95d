"""A `Round` is one question put to several strategies, with each one's request and reply.

The chat's turns, its columns, Compare's one question and the lessons are all rounds.
"""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

from memoire.assistant import Assistant, Reply
from memoire.errors import MemoireError
from memoire.lab.job import Job
from memoire.memory import Memory
from memoire.messages import Message
from memoire.models.base import context_window, is_simulated
from memoire.models.calls import Ledger
from memoire.prompt.context import Context
from memoire.reader.misses import Miss, explain
from memoire.strategies import key_of
from memoire.strategies.base import Strategy
from memoire.strategies.failures import strategy_errors
from memoire.text.tokens import priced_as


@dataclass(frozen=True, eq=False)
class Answer:
    """One strategy's reply, under way or ended."""

    question: str
    view: Memory
    """The conversation before the question, with the settings that it was asked under."""
    depends_on: tuple[object, ...]
    job: Job[Reply]

    @property
    def strategy(self) -> Strategy:
        return self.view.strategy

    @property
    def reply(self) -> Reply | None:
        return self.job.result

    @property
    def simulated(self) -> bool:
        return is_simulated(self.view.model)

    @property
    def context(self) -> Context | None:
        """What was sent or, after a failure, would have been. `None` if the strategy fails."""
        try:
            with strategy_errors():
                return self.reply.context if self.reply else self.view.preview(self.question)
        except MemoireError:
            return None

    @cached_property
    def miss(self) -> Miss | None:
        """Once there is a reply: why it found nothing, if so."""
        assert self.reply is not None
        messages = [*self.reply.context.past, Message("user", self.question)]
        return explain(messages, len(messages), self.reply.record, self.reply.text)


@dataclass(eq=False)
class Round:
    question: str
    position: int
    """Where the question is, or will be, in the transcript."""
    answers: dict[Hashable, Answer] = field(default_factory=dict)
    stored: Answer | None = None
    """The one that goes into the transcript, if any does."""
    counts_tools: bool = False
    """Whether the tool schemas take their room in each request. They are never sent."""

    def ask(
        self,
        name: Hashable,
        assistant: Assistant,
        strategy: Strategy | None = None,
        unbilled: Ledger | None = None,
        afterwards: Callable[[], object] | None = None,
    ) -> Answer:
        """Start a reply that is not stored, by default under the assistant's own strategy."""
        view = assistant.memory.as_of(self.position)
        view.strategy = view.strategy if strategy is None else strategy
        view.unbilled = Ledger() if unbilled is None else unbilled
        aside = Assistant(view, documents=assistant.documents, rewrite=assistant.rewrite)
        return self._start(name, aside, view, afterwards)

    def ask_and_store(
        self,
        name: Hashable,
        assistant: Assistant,
        afterwards: Callable[[], object] | None = None,
        past: Memory | None = None,
    ) -> Answer:
        """`past` is the conversation to read, if it is not the one that gets the exchange."""
        view = (past or assistant.memory).as_of(self.position)
        view.unbilled = assistant.memory.unbilled
        self.stored = self._start(name, assistant, view, afterwards)
        return self.stored

    def holds(self, name: Hashable, assistant: Assistant, strategy: Strategy) -> bool:
        """Whether this answer was asked for just as it would be now."""
        held = self.answers.get(name)
        return held is not None and held.depends_on == _depends_on(assistant, strategy)

    @property
    def running(self) -> bool:
        return any(answer.job.running for answer in list(self.answers.values()))

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for answer in list(self.answers.values()):
            answer.job.done.wait(max(0, deadline - time.monotonic()))

    def stop(self) -> None:
        for answer in list(self.answers.values()):
            answer.job.stop()

    def _start(
        self,
        name: Hashable,
        assistant: Assistant,
        view: Memory,
        afterwards: Callable[[], object] | None,
    ) -> Answer:
        view.tools = view.tools if self.counts_tools else None
        stream = assistant.stream_from(view, self.question)

        def read(job: Job[Reply]) -> Reply:
            for piece in stream:
                job.text += piece
            if stream.reply is None:
                raise MemoireError("stopped")
            return stream.reply

        job = Job(read, afterwards=afterwards, cancel=stream.cancel)
        depends_on = _depends_on(assistant, view.strategy)
        answer = self.answers[name] = Answer(self.question, view, depends_on, job)
        return answer


def _depends_on(assistant: Assistant, strategy: Strategy) -> tuple[object, ...]:
    memory = assistant.memory
    model = memory.model.name, priced_as(memory.model), context_window(memory.model)
    return key_of(strategy), *model, memory.system, assistant.documents, assistant.rewrite
