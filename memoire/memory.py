"""One conversation: a history, the strategy that views it, and the model that summarizes it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memoire.errors import BadArgumentError, Note, require_count, require_text, wrong_type
from memoire.messages import Message, Passage, RollingSummary, as_message, well_formed
from memoire.models.awaiting import in_thread
from memoire.models.base import Model, priced_as
from memoire.models.calls import Call, cause_of
from memoire.models.stopping import holding, is_stop, waiting_for
from memoire.prompt import build
from memoire.prompt.context import Context
from memoire.prompt.summarizer import Summarizer, Writer
from memoire.reader import Reader
from memoire.stores.base import History
from memoire.stores.log import Generation, Log
from memoire.stores.process import ProcessHistory
from memoire.strategies.base import Strategy
from memoire.text.schemas import as_schemas
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for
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
        strategy: Strategy,
        *,
        system: str = "",
        history: History | None = None,
        model: Model | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        summarizer: Model | None = None,
    ) -> None:
        self.strategy = strategy
        self.system = system
        self.model = Reader() if model is None else model
        self.tools = tools
        self.summarizer = summarizer
        if history is not None:
            require_protocol("history", history)
        self.log = Log(ProcessHistory() if history is None else history)
        self.stop: int | None = None
        """In a view from `as_of`, where the conversation ends."""
        self.unbilled: list[Call] = []
        """Calls that no reply has accounted for yet."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("strategy", "model") or (name == "summarizer" and value is not None):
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
        """Append `Message`s, or OpenAI's dicts or objects. Our own stores keep all or none."""
        self._require_writable()
        if batch := list(map(as_message, messages)):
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
        cited = _as_passages(passages)
        return self._build(question).with_passages(cited)

    async def acontext(
        self, question: str | None = None, *, passages: Iterable[Passage | str] = ()
    ) -> Context:
        """`context`, without blocking the event loop. Cancelling it stops a summary's call."""
        return await in_thread(lambda: self.context(question, passages=passages))

    def preview(self, question: str | None = "") -> Context:
        """The same, with no call: a summary still to write is counted at its cap."""
        return self._build(question, call=False)

    def prepare(self) -> None:
        """Write now the summary that the next question is likely to need, so that it won't wait.

        The calls go on the next reply's bill. If one fails, that question tries again.
        """
        latest = self.preview(None)
        like_the_last = latest.past.tokenizer.message(latest.question) if latest.question else 0
        budget = latest.budget or 0
        reserve = min(max(like_the_last, budget // 12), budget // 4)
        self._build("", reserve, bill=self.unbilled)

    def as_of(self, position: int) -> "Memory":
        """A read-only view of the first `position` messages, with settings of its own.

        It shares this memory's token counts and summaries.
        """
        require_count("position", position, least=0)
        length = self._length(self.log.read())
        if position > length:
            raise BadArgumentError("bad_position", position=position, length=length)
        view = copy.copy(self)
        view.stop, view.unbilled = position, []
        return view

    def detached(self) -> "Memory":
        """A copy in the process, summaries included. Nothing done to it reaches this one."""
        other = Memory(self.strategy, system=self.system, model=self.model)
        other.tools, other.summarizer = self.tools, self.summarizer
        other.extend(self.messages)
        other.log.add_summaries(self.log.summaries())
        return other

    def _build(
        self,
        question: str | None,
        reserve: int = 0,
        *,
        call: bool = True,
        bill: list[Call] | None = None,
    ) -> Context:
        """Ask the strategy, write the summary if one is lacking, then complete the request.

        The calls go to `bill` if there is one, or else with the context.
        """
        if question is not None:
            require_text("question", question)
        # Read once, since another thread may switch them while a summary is being written.
        strategy, system, tools = self.strategy, self.system, as_schemas(self.tools)
        model = self.model if self.summarizer is None else self.summarizer
        tokenizer, cap = tokenizer_for(priced_as(self.model)), build.summary_cap(strategy)
        name = build.summary_author(model, build.summary_instructions(strategy))

        def choose() -> tuple[Generation, list[RollingSummary], Context]:
            known = self.log.read()
            stored = Transcript(known.messages, self._length(known), tokenizer, known.derived)
            written = known.summaries_of(name, cap)
            context = build.choose(stored, question, system, strategy, written, reserve, tools)
            return known, written, context

        known, summaries, context = choose()
        if not call or not build.lacks_summary(context, summaries):
            return build.complete(context, summaries)
        calls: list[Call] = []
        failure = None
        key = model.name, getattr(model, "base_url", None), cap
        writer = self.log.summarizing.setdefault(key, Writer())
        with waiting_for(Note("waiting_summary")), holding(writer.lock):
            try:
                known, summaries, context = choose()  # another thread may have just written it
                while build.lacks_summary(context, summaries):
                    failure = self._write_summary(known, context, model, writer, calls)
                    if self.log.read() is known:
                        break
                    (known, summaries, context), failure = choose(), None  # cleared meanwhile
            except BaseException:
                bill = self.unbilled
                raise
            finally:
                if bill is not None:
                    bill += calls
        return build.complete(replace(context, calls=calls), summaries, failure)

    def _write_summary(
        self, known: Generation, context: Context, model: Model, writer: Writer, calls: list[Call]
    ) -> Note | None:
        """Write and store the summary that the context lacks. Gives the cause of a failure."""
        cap = build.summary_cap(context.strategy)
        instructions = build.summary_instructions(context.strategy)
        summarizer = Summarizer(model, writer, context.past, cap, context.budget, instructions)
        written = known.summaries_of(build.summary_author(model, instructions), cap)
        held = build.latest_summary(context, written)
        rounds = summarizer.fold(held, context.selection.summarized, known.summaries)
        try:
            while True:
                try:
                    summary = next(rounds, None)
                except Exception as error:  # whatever the model raises, the turn must go out
                    if is_stop(error):
                        raise
                    return cause_of(error)
                if summary is None or not self.log.add_summary(known, summary):
                    return None
        finally:
            calls += summarizer.calls

    def _length(self, generation: Generation) -> int:
        length = len(generation.messages)
        return length if self.stop is None else min(length, self.stop)

    def _require_writable(self) -> None:
        if self.stop is not None:
            raise BadArgumentError("read_only")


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
