"""One conversation: a history, the strategy that views it, and the model that summarizes it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from memoire.errors import BadArgumentError, Note, require_count, require_text, require_type
from memoire.messages import Message, Passage, well_formed
from memoire.models.base import Model
from memoire.models.calls import Call, cause_of
from memoire.prompt.build import Draft
from memoire.prompt.context import Context
from memoire.prompt.summarizer import Summarizer
from memoire.reader import Reader
from memoire.stores.base import History
from memoire.stores.log import Generation, Log
from memoire.stores.process import ProcessHistory
from memoire.strategies.base import Strategy

_SEAMS = {
    "strategy": (("select",), "Window()"),
    "model": (("name", "stream"), 'OpenAIModel("gpt-4o-mini")'),
    "history": (("add_message", "messages", "clear"), "None"),
}


class Memory:
    """Stores every message, and builds each request from them. Threads may share one."""

    strategy: Strategy
    model: Model
    system: str

    def __init__(
        self,
        strategy: Strategy,
        *,
        system: str = "",
        history: History | None = None,
        model: Model | None = None,
    ) -> None:
        self.strategy = strategy
        self.system = system
        self.model = Reader() if model is None else model
        if history is not None:
            _require_seam("history", history)
        self._log = Log(ProcessHistory() if history is None else history)
        self._stop: int | None = None
        self._prepared: list[Call] = []

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("strategy", "model"):
            _require_seam(name, value)
        elif name == "system":
            require_text(name, value)
        super().__setattr__(name, value)

    @property
    def messages(self) -> list[Message]:
        """The whole transcript, whatever the strategy."""
        return self._log.read().messages[: self._stop]

    def add(
        self,
        role: str,
        content: str | None,
        *,
        name: str | None = None,
        at: datetime | None = None,
        tool_calls: Sequence[Mapping[str, Any]] | None = None,
        tool_call_id: str | None = None,
    ) -> None:
        self.extend([Message(role, content, name, at, tool_calls, tool_call_id)])

    def extend(self, messages: Iterable[Message]) -> None:
        """Append several messages at once. Our own stores keep all of them or none."""
        self._require_writable()
        batch = list(messages)
        for message in batch:
            require_type("message", message, Message)
        if batch:
            self._log.append(batch)

    def clear(self) -> None:
        """Forget every message and every summary."""
        self._require_writable()
        self._log.clear()
        self._prepared.clear()

    def context(
        self, question: str | None = None, *, passages: Iterable[Passage | str] = ()
    ) -> Context:
        """The next request. It stores no message, and may ask the model for a summary.

        With no question, the last user message and what follows it are the question.
        """
        cited = _as_passages(passages)
        draft, failure, calls = self._summarized(question)
        return draft.finish(cited, failure, calls)

    def preview(self, question: str | None = "") -> Context:
        """The same, with no call: a summary still to write is counted at its cap."""
        return self._draft(question).finish(())

    def prepare(self) -> None:
        """Write now the summary that the next question is likely to need, so that it won't wait.

        The calls go on the next reply's bill. If one fails, that question tries again.
        """
        latest = self._draft(None)
        like_the_last = latest.tokenizer.message(latest.question[0]) if latest.question else 0
        budget = latest.budget or 0
        allowance = min(max(like_the_last, budget // 12), budget // 4)
        with self._log.summarizing:
            self._prepared.extend(self._summarized("", allowance)[2])

    def as_of(self, position: int) -> "Memory":
        """A read-only view of the first `position` messages, with settings of its own.

        It shares this memory's token counts and summaries.
        """
        require_count("position", position, least=0)
        length = self._length(self._log.read())
        if position > length:
            raise BadArgumentError("bad_position", position=position, length=length)
        view = copy.copy(self)
        view._stop, view._prepared = position, []
        return view

    def _detached(self) -> "Memory":
        """A copy in the process, summaries included. Nothing done to it reaches this one."""
        other = Memory(self.strategy, system=self.system, model=self.model)
        other.extend(self.messages)
        for chain in list(self._log.read().summaries.values()):
            for summary in list(chain):
                other._log.add_summary(other._log.read(), summary)
        return other

    def _cleared_since(self, context: Context) -> bool:
        """A reply to a conversation that is gone may quote it, and must not open the next one."""
        before, now = context._verdicts.transcript, self._log.read()
        if before.derived is now.derived:
            return False
        return [m.text for m in before] != [m.text for m in now.messages[: len(before)]]

    def _take_prepared(self) -> list[Call]:
        return [self._prepared.pop(0) for _ in range(len(self._prepared))]

    def _length(self, generation: Generation) -> int:
        length = len(generation.messages)
        return length if self._stop is None else min(length, self._stop)

    def _draft(self, question: str | None, allowance: int = 0) -> Draft:
        if question is not None:
            require_text("question", question)
        generation = self._log.read()
        stop = self._length(generation)
        return Draft(generation, stop, self.strategy, self.model, self.system, question, allowance)

    def _summarized(
        self, question: str | None, allowance: int = 0
    ) -> tuple[Draft, Note | None, list[Call]]:
        """A draft whose summary is written, or the reason that it isn't; and the calls made."""
        calls: list[Call] = []
        failure = None
        draft = self._draft(question, allowance)
        if not draft.lacks_summary():
            return draft, failure, calls
        with self._log.summarizing:
            draft = self._draft(question, allowance)  # another thread may have just written it
            while draft.lacks_summary():
                failure = self._write_summary(draft, calls)
                if self._log.read() is draft.generation:
                    break
                draft, failure = self._draft(question, allowance), None  # cleared meanwhile
        return draft, failure, calls

    def _write_summary(self, draft: Draft, calls: list[Call]) -> Note | None:
        summarizer = Summarizer(draft.model, draft.past, draft.cap, draft.budget)
        rounds = summarizer.fold(draft.summary_in_hand(), draft.selection.summarized)
        try:
            while True:
                try:
                    summary = next(rounds, None)
                except Exception as error:  # whatever the model raises, the turn must go out
                    return cause_of(error)
                if summary is None or not self._log.add_summary(draft.generation, summary):
                    return None
        finally:
            calls += summarizer.calls

    def _require_writable(self) -> None:
        if self._stop is not None:
            raise BadArgumentError("read_only")


def _require_seam(name: str, value: object) -> None:
    needs, example = _SEAMS[name]
    # Looked up on the class first: reading a `messages` property could load a whole database.
    if isinstance(value, type):
        raise BadArgumentError("class_given", name=name, got=value.__name__)
    if not all(hasattr(type(value), need) or hasattr(value, need) for need in needs):
        got = type(value).__name__
        raise BadArgumentError(
            "bad_seam", name=name, needs=", ".join(needs), got=got, example=example
        )


def _as_passages(passages: Iterable[Any]) -> list[Passage]:
    cited = []
    for number, item in enumerate([passages] if isinstance(passages, str) else passages, start=1):
        text = item if isinstance(item, str) else getattr(item, "text", None)
        if not isinstance(text, str):
            got = type(item).__name__
            raise BadArgumentError("bad_type", name="A passage", expected="Passage or str", got=got)
        title = str(number if isinstance(item, str) else getattr(item, "title", number))
        cited.append(Passage(well_formed(title), well_formed(text)))
    return cited
