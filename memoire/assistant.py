"""Put a question to the model through a memory, and keep the exchange."""

import copy
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from memoire.documents import Documents
from memoire.documents.follow_up.courtesy import is_courtesy
from memoire.documents.follow_up.step import Standalone, standalone
from memoire.errors import (
    BadArgumentError,
    MemoireError,
    Note,
    require_text,
    require_type,
)
from memoire.memory import Memory
from memoire.messages import NOTHING_FOUND, Message, Passage
from memoire.models.base import Request, Usage
from memoire.models.calls import Call, Ledger
from memoire.models.client import Client
from memoire.models.stopping import Stop, in_thread, is_stop
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.prompt.truncation import was_truncated


@dataclass(frozen=True, kw_only=True)
class Reply:
    text: str
    context: Context
    standalone: str
    """The question as it was searched for."""
    sources: list[Passage]
    usage: Usage
    """The answering call's."""
    calls: Ledger
    """Every call, summaries and rewrites too. The answering one is last."""
    rewriter: str = field(default="", repr=False)
    """Who wrote the standalone question, if anyone did."""

    @property
    def cut(self) -> bool:
        """Whether the model's output limit ended it."""
        return self.calls[-1].end == "cut"

    @cached_property
    def record(self) -> Record:
        return Record.of(self.context, self.calls, self.standalone, self.rewriter)

    @cached_property
    def message(self) -> Message:
        """As it is stored."""
        return Message("assistant", self.text, at=_now(), record=self.record.to_json())


class ReplyStream:
    """A reply's text as it comes. At its end the exchange is stored, and `reply` is set."""

    def __init__(self, pieces: Generator[str, None, Reply], store: Callable[[Reply], None]) -> None:
        self._pieces, self._store = pieces, store
        self._stop = Stop()
        self._ending = threading.Lock()
        self.reply: Reply | None = None

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if self._stop.is_set():
            self._pieces.close()
        try:
            with self._stop.applied():
                return next(self._pieces)
        except StopIteration as end:
            with self._ending:
                if end.value and not self._stop.is_set():
                    self._store(end.value)
                    self.reply = end.value
        except MemoireError as error:
            if not (is_stop(error) and self._stop.is_set()):
                raise
        raise StopIteration

    def cancel(self) -> bool:
        """From any thread: store nothing, hang up, and end the iteration. False if too late."""
        with self._ending:
            if self.reply is None:
                self._stop.set()
            return self.reply is None

    def close(self) -> None:
        """Abandon the reply and hang up now. Nothing is stored."""
        self._pieces.close()


class Assistant:
    """With documents, each question is rewritten to stand alone, searched for, then answered."""

    def __init__(
        self, memory: Memory, *, documents: Documents | None = None, rewrite: bool = True
    ) -> None:
        require_type("memory", memory, Memory)
        if documents is not None:
            require_type("documents", documents, Documents)
        self.memory, self.documents, self.rewrite = memory, documents, rewrite

    def ask(self, question: str) -> Reply:
        """The reply, once the exchange is stored. A failed turn stores nothing."""
        stream = self.stream(question)
        for _ in stream:
            pass
        assert stream.reply is not None
        return stream.reply

    async def aask(self, question: str) -> Reply:
        """`ask`, without blocking the event loop. Cancelling it hangs up and stores nothing."""
        stream = self.stream(question)
        try:
            await in_thread(lambda: list(stream))
        finally:
            stream.cancel()  # nothing, once the exchange is stored
        assert stream.reply is not None
        return stream.reply

    def stream(self, question: str) -> ReplyStream:
        """The same, piece by piece, under the settings of this moment.

        On a view from `Memory.as_of`, the question is answered and nothing is stored.
        """
        past = copy.copy(self.memory)
        past.tools = None  # no tool is run here, so no schema is sent or counted
        return self.stream_from(past, question)

    def stream_from(self, past: Memory, question: str) -> ReplyStream:
        """The request is built from `past`, and the exchange stored in this assistant's memory."""
        require_text("question", question)
        if not question.strip():
            raise BadArgumentError("blank_question")
        memory, asked = copy.copy(self.memory), Message("user", question, at=_now())

        def store(reply: Reply) -> None:
            if memory.stop is None and not _cleared_since(reply.context, past):
                memory.extend([asked, reply.message])

        return ReplyStream(self._turn(past, asked.text, self.documents, self.rewrite), store)

    @staticmethod
    def _turn(
        memory: Memory, question: str, documents: Documents | None, rewrite: bool
    ) -> Generator[str, None, Reply]:
        context, searched, sources = memory.context(question), Standalone(question), []
        calling = None
        try:
            if documents is not None and not is_courtesy(question):
                if rewrite:
                    searched = standalone(question, context, memory.model, documents)
                sources = documents.search(searched.text, earlier=searched.earlier)
                context = context.with_passages(sources or [NOTHING_FOUND])
            calling = Client.of(memory.model).call(Request(context.request()), context.tokens)
            yield from calling
        except BaseException:
            memory.unbilled += [*context.calls, *searched.calls]  # for the next bill
            if calling and calling.call:
                memory.unbilled.append(calling.call)
                if calling.end != "whole":
                    calling.forget()
            raise
        assert calling.call is not None
        paid = [*context.calls, *searched.calls, calling.call]
        warnings = [*context.warnings, *_warnings(calling.call, context)]
        return Reply(
            text=calling.text,
            context=replace(context, warnings=warnings),
            standalone=searched.text,
            sources=sources,
            usage=calling.call.usage,
            calls=Ledger([*(memory.unbilled.pop(0) for _ in list(memory.unbilled)), *paid]),
            rewriter=searched.by,
        )


def _cleared_since(context: Context, memory: Memory) -> bool:
    """A reply to a conversation that is gone may quote it, and must not open the next one."""
    before, now = context.transcript, memory.log.read()
    if before.derived is now.derived:
        return False
    return [m.text for m in before] != [m.text for m in now.messages[: len(before)]]


def _warnings(call: Call, context: Context) -> Iterator[Note]:
    if was_truncated(call, context):
        yield Note("server_read_less", read=call.usage.input_tokens, sent=context.tokens)
    if call.end == "cut":
        yield Note("reply_cut")


def _now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)
