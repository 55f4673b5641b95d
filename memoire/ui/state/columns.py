"""Side by side: what one strategy has answered in a conversation, and what that has cost."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from memoire.memory import Memory
from memoire.models.calls import Call
from memoire.models.prices import Price
from memoire.strategies import key_of
from memoire.strategies.base import Strategy
from memoire.ui.state.jobs import ReplyJob

SHOWN = 10
"""How many of the latest messages a column shows. Of older answers it keeps only the cost."""


@dataclass(frozen=True)
class Bill:
    replies: int = 0
    tokens: int = 0
    dollars: float | None = 0
    """`None` once a call has no known price."""

    def plus(self, calls: Iterable[Call], price: Price | None) -> "Bill":
        tokens, dollars = self.tokens, self.dollars
        for usage in (call.usage for call in calls):
            tokens += usage.input_tokens + usage.output_tokens
            if price is None or dollars is None:
                dollars = None
            else:
                dollars += price.of(usage.input_tokens, usage.output_tokens, usage.cached_tokens)
        return Bill(self.replies, tokens, dollars)

    def with_answer(self, answer: "Answer") -> "Bill":
        if (reply := answer.job.reply) is None:
            return self
        return Bill(self.replies + 1, self.tokens, self.dollars).plus(reply.calls, answer.price)


@dataclass(frozen=True)
class Answer:
    question: str
    strategy: Strategy
    setup: tuple[object, ...]
    """All else that the reply depends on, such as the model and the system prompt."""
    job: ReplyJob
    price: Price | None
    stored: bool = False
    """Whether it is the one that goes into the transcript."""

    def fits(self, question: str, strategy: Strategy, setup: tuple[object, ...]) -> bool:
        same = key_of(strategy) == key_of(self.strategy)
        return same and (question, setup) == (self.question, self.setup)


@dataclass
class Column:
    answers: dict[int, Answer] = field(default_factory=dict)
    """By the position of their question."""
    unbilled: list[Call] = field(default_factory=list)
    """Calls that no reply has accounted for yet."""
    _earlier: Bill = Bill()

    def view(self, memory: Memory, strategy: Strategy, position: int) -> Memory:
        """The first `position` messages, read only. All columns share their summaries."""
        view = memory.as_of(position)
        view.strategy, view.unbilled = strategy, self.unbilled
        return view

    def add(self, position: int, answer: Answer, *, redo: bool = False) -> None:
        """A `redo` takes the place of the answer before it in the bill too, summaries apart."""
        if old := self.answers.pop(position, None):
            old.job.stop()
            if not redo:
                self._earlier = self._earlier.with_answer(old)
            elif old.job.reply:
                summaries = [call for call in old.job.reply.calls if call.purpose == "summary"]
                self._earlier = self._earlier.plus(summaries, old.price)
        self.answers[position] = answer
        for at, each in list(self.answers.items()):
            if at < position - SHOWN and each.job.done.is_set():
                self._earlier = self._earlier.with_answer(self.answers.pop(at))

    def bill(self) -> Bill:
        """Without the `unbilled` calls."""
        total = self._earlier
        for answer in list(self.answers.values()):
            total = total.with_answer(answer)
        return total

    def running(self) -> list[ReplyJob]:
        """The replies under way that will not be stored."""
        answers = list(self.answers.values())
        return [each.job for each in answers if not (each.stored or each.job.done.is_set())]
