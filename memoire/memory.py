"""One conversation: a history, the strategy that views it, and the model that summarizes it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, cast

from memoire.errors import BadArgumentError, require_count, require_text, wrong_type
from memoire.messages import Message, Passage, well_formed
from memoire.models.base import Model
from memoire.models.calls import Ledger
from memoire.models.stopping import in_thread
from memoire.prompt.build import build_context
from memoire.prompt.context import Context
from memoire.prompt.summarizer import Summarizer
from memoire.reader import Reader
from memoire.shapes.reading import storable
from memoire.shapes.schemas import Schemas, as_schemas
from memoire.stores.base import History
from memoire.stores.log import Generation, Log, ProcessHistory
from memoire.strategies import as_strategy
from memoire.strategies.base import Strategy
from memoire.strategies.functions import Function
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_of
from memoire.transcript import Transcript

_PROTOCOLS = {
    "strategy": (("select",), "Window()"),
    "model": (("name", "stream"), f'OpenAIModel("{DEFAULT_MODEL}")'),
    "summarizer": (("name", "stream"), f'OpenAIModel("{DEFAULT_MODEL}")'),
    "history": (("add_message", "messages", "clear"), "None"),
}


class Memory:
    """Stores every message, and builds each request from them. Threads may share one."""

    strategy: Strategy
    model: Model
    system: str
    tools: Sequence[Mapping[str, Any]] | None
    """The schemas sent with each request. They count in the strategy's `max_tokens`."""
    summarizer: Model | None
    """The model that writes summaries, if it is not `model`."""

    def __init__(
        self,
        strategy: Strategy | Function,
        *,
        system: str = "",
        history: History | None = None,
        model: Model | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        summarizer: Model | None = None,
    ) -> None:
        self.strategy = checked_strategy(strategy)
        self.system = system
        self.model = Reader() if model is None else model
        self.tools = tools
        self.summarizer = summarizer
        if history is not None:
            require_protocol("history", history)
        self.log = Log(ProcessHistory() if history is None else history)
        self.stop: int | None = None
        """In a view from `as_of`, where the conversation ends."""
        self.unbilled = Ledger()
        """Calls that no reply has accounted for yet."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "strategy":
            value = checked_strategy(value)
        elif name == "model" or (name == "summarizer" and value is not None):
            require_protocol(name, value)
        elif name == "system":
            require_text(name, value)
        elif name == "tools":
            value = as_schemas(value)
        super().__setattr__(name, value)

    @property
    def messages(self) -> list[Message]:
        """The whole transcript, whatever the strategy."""
        return self.log.read().messages[: self.stop]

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
        role = "system" if role == "developer" else role
        self.extend([Message(role, content, name, at, tool_calls, tool_call_id)])

    def extend(self, messages: Iterable[Any]) -> None:
        """Append `Message`s, or any API's dicts or objects. Our own stores keep all or none."""
        self._require_writable()
        batch = list(messages)
        if not all(isinstance(message, Message) for message in batch):
            batch = storable(batch, after=self.log.read().messages)
        if batch:
            self.log.append(batch)

    def clear(self) -> None:
        """Forget every message and every summary."""
        self._require_writable()
        self.log.clear()
        self.unbilled.clear()

    def context(
        self, question: str | None = None, *, passages: Iterable[Passage | str] = ()
    ) -> Context:
        """The next request. It stores no message, and may ask the model for a summary.

        With no question, the last user message and what follows it are the question.
        """
        cited = _as_passages(passages) if passages else ()
        return self._build(question).with_passages(cited)

    async def acontext(
        self, question: str | None = None, *, passages: Iterable[Passage | str] = ()
    ) -> Context:
        """`context`, without blocking the event loop. Cancelling it stops a summary's call."""
        return await in_thread(lambda: self.context(question, passages=passages))

    def preview(self, question: str | None = "") -> Context:
        """The same, with no call: a summary still to write is counted at its cap."""
        return self._build(question, writes=False)

    def prepare(self) -> None:
        """Write now the summary that the next question is likely to need, so that it won't wait.

        The calls go on the next reply's bill. If one fails, that question tries again.
        """
        latest = self.preview(None)
        like_the_last = latest.past.tokenizer.message(latest.question) if latest.question else 0
        budget = latest.budget or 0
        reserve = min(max(like_the_last, budget // 12), budget // 4)
        self.unbilled += self._build("", reserve).calls

    def as_of(self, position: int) -> "Memory":
        """A read-only view of the first `position` messages, with settings of its own.

        It shares this memory's token counts and summaries.
        """
        require_count("position", position, least=0)
        length = self._length(self.log.read())
        if position > length:
            raise BadArgumentError("bad_position", position=position, length=length)
        view = copy.copy(self)
        view.stop, view.unbilled = position, Ledger()
        return view

    def detached(self) -> "Memory":
        """A copy in the process, summaries included. Nothing done to it reaches this one."""
        other = Memory(self.strategy, system=self.system, model=self.model)
        other.tools, other.summarizer = self.tools, self.summarizer
        other.extend(self.messages)
        other.log.add_summaries(self.log.summaries())
        return other

    def move_to(self, history: History) -> None:
        """Copy the messages and the summaries to another history, and go on there."""
        held, log = self.log.read(), Log(history)
        if held.messages:
            log.append(held.messages)
        log.add_summaries(held.summaries)
        self.log = log

    def _build(self, question: str | None, reserve: int = 0, *, writes: bool = True) -> Context:
        if not isinstance(question, str | None):
            raise wrong_type("question", question, "str")
        # Read once, since another thread may switch them while a summary is being written.
        strategy, system, tools = self.strategy, self.system, cast(Schemas | None, self.tools)
        writer = self.model if self.summarizer is None else self.summarizer
        tokenizer, calls = tokenizer_of(self.model), Ledger()
        try:
            while True:
                known, paid = self.log.read(), len(calls)
                save = partial(self.log.add_summary, known)
                context = build_context(
                    Transcript(known.messages, self._length(known), tokenizer, known.derived),
                    strategy,
                    question,
                    summarizer=Summarizer(writer, known.summaries, writes, save, calls),
                    system=system,
                    tools=tools,
                    reserve=reserve,
                )
                # It may have been cleared while its summary was being written.
                if not context.selection.summarized or not writes or self.log.read() is known:
                    return replace(context, calls=calls) if paid else context
        except BaseException:
            self.unbilled += calls
            raise

    def _length(self, generation: Generation) -> int:
        length = len(generation.messages)
        return length if self.stop is None else min(length, self.stop)

    def _require_writable(self) -> None:
        if self.stop is not None:
            raise BadArgumentError("read_only")


def checked_strategy(given: Strategy | Function) -> Strategy:
    strategy: Strategy = as_strategy(given)
    require_protocol("strategy", strategy)
    return strategy


def require_protocol(name: str, value: object) -> None:
    needs, example = _PROTOCOLS[name]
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
            raise wrong_type("A passage", item, "Passage or str")
        title = str(number if isinstance(item, str) else getattr(item, "title", number))
        cited.append(Passage(well_formed(title), well_formed(text)))
    return cited
