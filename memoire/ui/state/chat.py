"""One conversation in the app: its settings, the turn under way, and the messages not yet sent."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from memoire.assistant import Assistant, Reply, ReplyStream
from memoire.documents import Documents
from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.curve import Curve
from memoire.memory import Memory
from memoire.messages import Passage
from memoire.models.base import context_window, is_simulated, priced_as
from memoire.models.calls import Call
from memoire.models.prices import Price
from memoire.prompt.record import Record
from memoire.stores.store import Store
from memoire.strategies.base import Strategy
from memoire.ui.hosting.limits import allowance
from memoire.ui.state.columns import Answer, Column
from memoire.ui.state.jobs import ReplyJob
from memoire.ui.state.settings import Settings

_RETRIES_SHOWN = 3
_MOST_PENDING = 20


def new_token() -> str:
    return secrets.token_urlsafe(24)


@dataclass(frozen=True)
class Asking:
    question: str
    position: int
    """Where the question is, or will be, in the transcript."""
    strategy: Strategy
    job: ReplyJob
    rewrite: bool | None = None
    """Set when it is one of a pair, asked with rewriting and without."""
    simulated: bool = False
    """Whether the reader answers it."""


@dataclass(frozen=True, eq=False)
class Pending:
    """A typed message that is not in the transcript."""

    text: str
    cause: Note | None = None
    """Why it was not sent. `None` while it waits for its turn."""
    position: int | None = None
    """Where it goes in the transcript, if another process may still be answering it."""
    key: str = field(default_factory=new_token)
    """What its buttons go by."""


@dataclass(eq=False)
class Chat:
    memory: Memory
    settings: Settings = field(default_factory=Settings)
    model: Mapping[str, object] = field(default_factory=dict)
    """Who answers, as `ModelChoice.saved` gives it. It holds no key."""
    document_files: dict[str, tuple[Passage, ...]] = field(default_factory=dict)
    """The visitor's documents, by file name."""
    uploaded: Documents | None = None
    title: str = ""
    probes: list[Probe] = field(default_factory=list)
    token: str = field(default_factory=new_token)
    """What names it in the list, in the store and in its link."""
    store: Store | None = None
    """`None` if it lives in the process alone."""
    example: Conversation | None = None
    """The example that it still is. The store gets it once the visitor adds to it."""
    typed_in: bool = False
    described: dict[str, object] | None = None
    """What the store has about it besides its messages. `None` until the store has a message."""
    unsaved: Note | None = None
    """Why the store doesn't hold it, when there is a store."""
    notices: list[Note] = field(default_factory=list)
    """Said above the conversation, such as what its file held that was left out."""
    refusal: Note | None = None
    returned: str = ""
    """A message that was refused, until the page has put it back in the box."""
    waiting: deque[Pending] = field(default_factory=deque)
    current: Asking | None = None
    """The turn under way."""
    unsent: list[Pending] = field(default_factory=list)
    """Each stays until the visitor sends it or discards it."""
    editing: Pending | None = None
    """The one that was put back in the box. The next typed message takes its place."""
    last: Reply | None = None
    last_job: ReplyJob | None = None
    """That of the latest turn. It may still be writing the next summary."""
    to_ask_again: tuple[int, bool] | None = None
    """A question's position, and whether to ask it both with and without rewriting."""
    asked_again: list[Asking] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)
    """Side by side, by the strategy's name."""
    view_end: int | None = None
    """The end of the messages in view. `None` follows the latest."""
    in_demo: bool = False
    curves: dict[object, Curve] = field(default_factory=dict)
    # Several tabs, and the thread of a reply, may hold one chat. No call is made under this lock.
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def started(self) -> bool:
        """Whether it has a message, stored or not."""
        return bool(self.pending() or self.memory.messages)

    def pending(self) -> list[Pending]:
        """Every typed message that the transcript doesn't hold."""
        with self.lock:
            turn = self.current
            asked = turn and not turn.job.reply and Pending(turn.question, position=turn.position)
            return [each for each in (*self.unsent, self.editing, asked, *self.waiting) if each]

    def conversation(self) -> Conversation:
        tools = [dict(tool) for tool in self.memory.tools or ()]
        return Conversation(self.title, self.memory.messages, self.probes, tools=tools or None)

    def column(self, name: str) -> Column:
        return self.columns.setdefault(name, Column())

    def keep_documents(self, files: dict[str, tuple[Passage, ...]]) -> None:
        self.document_files = files
        self.uploaded = Documents(p for held in files.values() for p in held) if files else None

    def send(self, question: str) -> bool:
        """False if it is past a limit. `refusal` then says which."""
        limits = allowance()
        with self.lock:
            self.refusal = limits.too_long(question) or limits.too_many(self.memory.messages)
            if len(self.pending()) >= _MOST_PENDING:
                self.refusal = Note("too_many_waiting")
            if question.strip() and not self.refusal:
                self.waiting.append(Pending(question))
                self.view_end, self.notices = None, []
            return self.refusal is None

    def discard(self, message: Pending) -> bool:
        """False if it has gone already, as after a double click."""
        with self.lock:
            held = self.unsent if message in self.unsent else self.waiting
            if found := message in held:
                held.remove(message)
            return found

    def resend(self, message: Pending) -> None:
        with self.lock:
            if self.discard(message) and not self.send(message.text):
                self.unsent.append(message)

    def edit(self, message: Pending) -> None:
        with self.lock:
            if self.discard(message):
                self.end_edit()
                self.editing, self.returned = message, message.text

    def end_edit(self) -> None:
        """The box is about to lose the message that was put in it, so it goes back on offer."""
        with self.lock:
            self.unsent += [self.editing] if self.editing else []
            self.editing = None

    def ask_again(self, position: int, both_ways: bool = False) -> None:
        self.to_ask_again = position, both_ways

    def advance(
        self,
        assistant: Assistant,
        patience: float,
        on_stored: Callable[[], None],
        on_call: Callable[[Call], None],
        price: Price | None = None,
    ) -> None:
        """Start what was asked for. A reply that ends within `patience` needs no second run."""
        with self.lock:
            shown = self.settings.columns()
            for name in self.columns.keys() - shown.keys():  # their Stop leaves the page
                for job in self.columns[name].running():
                    job.stop()
            if self.to_ask_again is not None:
                (position, both_ways), self.to_ask_again = self.to_ask_again, None
                self._ask_again(assistant, position, both_ways)
                for asking in self.asked_again:
                    asking.job.done.wait(patience)
            if self.current is None and self.waiting:
                position, simulated = len(self.memory.messages), is_simulated(self.memory.model)
                question = self.waiting.popleft().text
                # The reader summarizes at once, so it has nothing to gain from a head start.
                stream = assistant.stream(question)
                ahead = partial(_look_ahead, self.memory, stream, on_call)
                afterwards = (on_stored,) if simulated else (on_stored, ahead)
                self.last, self.last_job = None, ReplyJob(stream, afterwards)
                strategy = self.memory.strategy
                self.current = Asking(question, position, strategy, self.last_job, None, simulated)
                if shown:
                    kept = Answer(question, strategy, _setup(assistant), self.last_job, price, True)
                    self.column(self.settings.strategy).add(position, kept)
                    self._ask_columns(assistant, position, question, price, on_call)
                self.last_job.done.wait(patience)
                self.settle()
            elif shown and self.current is None and is_simulated(self.memory.model):
                self._redo_columns(assistant, price)
            deadline = time.monotonic() + patience
            for job in self.running_columns():
                job.done.wait(max(0, deadline - time.monotonic()))

    def settle(self) -> None:
        """Take note of a turn that has ended."""
        with self.lock:
            turn = self.current
            if turn and turn.job.done.is_set():
                error = turn.job.error
                if turn.job.reply:
                    self.last, self.current = turn.job.reply, None
                elif error and error.code.startswith("cap_") and not turn.simulated:
                    self._requeue(turn)  # the reader takes over
                else:
                    self.hold_back(error or Note("stopped"))

    def hold_back(self, cause: Note) -> None:
        """Put on offer the turn under way, and the messages behind it, which may depend on it."""
        with self.lock:
            texts = [self.current.question] if self.current else []
            texts += [each.text for each in self.waiting]
            self.unsent += [
                Pending(text, Note("held_back") if n else cause) for n, text in enumerate(texts)
            ]
            self.current = None
            self.waiting.clear()

    def stop(self) -> None:
        """End every call of this conversation."""
        again = [asking.job for asking in self.asked_again]
        for job in [self.last_job, *again, *self.running_columns()]:
            if job:
                job.stop()

    def give_to_reader(self) -> None:
        """The visitor has chosen the reader: it takes the question that a server left waiting."""
        with self.lock:
            turn = self.current
            if turn and not (turn.simulated or turn.job.text or turn.job.done.is_set()):
                turn.job.stop()
                if not turn.job.reply:
                    self._requeue(turn)

    def _requeue(self, turn: Asking) -> None:
        self.current = None
        self.waiting.appendleft(Pending(turn.question))

    def running_columns(self) -> list[ReplyJob]:
        return [job for column in list(self.columns.values()) for job in column.running()]

    def _ask_columns(
        self,
        assistant: Assistant,
        position: int,
        question: str,
        price: Price | None,
        on_call: Callable[[Call], None] | None = None,
    ) -> None:
        """Ask each column that lacks this answer. With no `on_call`, it is the reader's redo."""
        setup, redo = _setup(assistant), on_call is None
        for name, strategy in self.settings.columns().items():
            column = self.column(name)
            held = column.answers.get(position)
            # When a failed message is sent again, the columns that answered it don't pay twice.
            stands = held and (redo or not held.job.error or held.job is self.last_job)
            if held and stands and held.fits(question, strategy, setup):
                continue
            view = column.view(self.memory, strategy, position)
            asker = Assistant(view, documents=assistant.documents, rewrite=assistant.rewrite)
            stream = asker.stream(question)
            job = ReplyJob(stream, [partial(_report, stream, on_call)] if on_call else ())
            column.add(position, Answer(question, strategy, setup, job, price), redo=redo)

    def _redo_columns(self, assistant: Assistant, price: Price | None) -> None:
        """The reader is free, so its answers to the last question follow the settings."""
        messages = self.memory.messages
        position = len(messages) - 2
        record = Record.after(messages, position) if position >= 0 else None
        if record and record.model == self.memory.model.name and messages[position].text.strip():
            self._ask_columns(assistant, position, messages[position].text, price)

    def _ask_again(self, assistant: Assistant, position: int, both_ways: bool) -> None:
        earlier = [a for a in self.asked_again if a.position == position and a.rewrite is None]
        kept = [] if both_ways else earlier[1 - _RETRIES_SHOWN :]
        for asking in self.asked_again:
            if asking not in kept:  # its Stop leaves the page
                asking.job.stop()
        self.asked_again = kept
        for rewrite in (True, False) if both_ways else (None,):
            asker = Assistant(
                assistant.memory,
                documents=assistant.documents,
                rewrite=assistant.rewrite if rewrite is None else rewrite,
            )
            job = ReplyJob(asker.stream_again(position))
            question = self.memory.messages[position].text
            self.asked_again.append(Asking(question, position, self.memory.strategy, job, rewrite))


def _setup(assistant: Assistant) -> tuple[object, ...]:
    memory, documents = assistant.memory, assistant.documents
    model = memory.model.name, priced_as(memory.model), context_window(memory.model)
    return *model, memory.system, documents, assistant.rewrite


def _report(stream: ReplyStream, on_call: Callable[[Call], None]) -> None:
    for call in stream.reply.calls if stream.reply else ():
        on_call(call)


def _look_ahead(memory: Memory, stream: ReplyStream, on_call: Callable[[Call], None]) -> None:
    """After a reply: report its calls, then write the next summary and report that too."""
    _report(stream, on_call)
    try:
        memory.prepare()
    finally:
        for call in list(memory.unbilled):
            on_call(call)
