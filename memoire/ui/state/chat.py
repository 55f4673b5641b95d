"""One conversation in the app: its settings, its outbox, and the rounds under way."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from memoire.assistant import Assistant, Reply
from memoire.documents import Documents
from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.curve import Curve
from memoire.lab.round import Answer, Round
from memoire.memory import Memory
from memoire.messages import Passage
from memoire.models.base import is_simulated
from memoire.prompt.record import Record
from memoire.stores.store import Store
from memoire.strategies.base import Strategy
from memoire.ui.hosting.limits import allowance
from memoire.ui.state.columns import Columns
from memoire.ui.state.outbox import Outbox, Pending, new_token
from memoire.ui.state.settings import Settings

WITH_AND_WITHOUT = ("rewriting_on", "rewriting_off")
_RETRIES_SHOWN = 3
_MOST_PENDING = 20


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
    drafted: dict[str, object] | None = None
    """The same before that, if the store has a first message that was not answered."""
    unsaved: Note | None = None
    """Why the store doesn't hold it, when there is a store."""
    notices: list[Note] = field(default_factory=list)
    """Said above the conversation, such as what its file held that was left out."""

    outbox: Outbox = field(default_factory=Outbox)
    current: Round | None = None
    """The turn under way."""
    latest: Answer | None = None
    """The stored answer of the latest turn. Its job may still be writing the next summary."""
    to_ask_again: tuple[int, bool] | None = None
    """A question's position, and whether to ask it both with and without rewriting."""
    asked_again: Round | None = None
    """An earlier question: its latest tries, or a pair of answers named `WITH_AND_WITHOUT`."""
    columns: Columns = field(default_factory=Columns)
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

    @property
    def last(self) -> Reply | None:
        """The reply of the latest turn, once that is settled."""
        return self.latest.reply if self.latest and not self.current else None

    @property
    def can_send(self) -> bool:
        """Whether a message waits, and each column has the reply that it must read first."""
        return bool(self.outbox.waiting) and not (self.current or self.columns.running())

    def pending(self) -> list[Pending]:
        """Every typed message that the transcript doesn't hold."""
        with self.lock:
            turn, outbox, asked = self.current, self.outbox, None
            if turn and not (turn.stored and turn.stored.reply):
                asked = Pending(turn.question, position=turn.position)
            return [
                each for each in (*outbox.unsent, outbox.editing, asked, *outbox.waiting) if each
            ]

    def conversation(self) -> Conversation:
        tools = [dict(tool) for tool in self.memory.tools or ()]
        return Conversation(self.title, self.memory.messages, self.probes, tools=tools or None)

    def keep_documents(self, files: dict[str, tuple[Passage, ...]]) -> None:
        self.document_files = files
        self.uploaded = Documents(p for held in files.values() for p in held) if files else None

    def send(self, question: str) -> bool:
        """False if it is past a limit. The outbox's `refusal` then says which."""
        limits, outbox = allowance(), self.outbox
        with self.lock:
            outbox.refusal = limits.too_long(question) or limits.too_many(self.memory.messages)
            if len(self.pending()) >= _MOST_PENDING:
                outbox.refusal = Note("too_many_waiting")
            if question.strip() and not outbox.refusal:
                outbox.waiting.append(Pending(question))
                self.view_end, self.notices = None, []
            return outbox.refusal is None

    def resend(self, message: Pending) -> None:
        with self.lock:
            if self.outbox.discard(message) and not self.send(message.text):
                self.outbox.unsent.append(message)

    def ask_again(self, position: int, both_ways: bool = False) -> None:
        self.to_ask_again = position, both_ways

    def advance(self, assistant: Assistant, patience: float, on_stored: Callable[[], None]) -> None:
        """Start what was asked for. A reply that ends within `patience` needs no second run."""
        with self.lock:
            shown = self.settings.columns()
            for name, answer in self.columns.running():
                if name not in shown:  # its Stop leaves the page
                    answer.job.stop()
            if self.to_ask_again is not None:
                (position, both_ways), self.to_ask_again = self.to_ask_again, None
                self._ask_again(assistant, position, both_ways).wait(patience)
            if self.can_send:
                self._start_turn(assistant, shown, on_stored).wait(patience)
                self.settle()
            elif shown and self.current is None and is_simulated(self.memory.model):
                self._redo_columns(assistant, shown, patience, on_stored)

    def settle(self) -> None:
        """Take note of a turn that has ended."""
        with self.lock:
            answer = self.current and self.current.stored
            if answer and not answer.job.running:
                error = answer.job.error
                if answer.reply:
                    self.current = None
                elif error and error.code.startswith("cap_") and not answer.simulated:
                    self._requeue()  # the reader takes over
                else:
                    self.hold_back(error or Note("stopped"))

    def hold_back(self, cause: Note) -> None:
        """Put on offer the turn under way, and the messages behind it."""
        with self.lock:
            self._requeue()
            self.outbox.hold_back(cause)

    def stop(self) -> None:
        """End every call of this conversation."""
        for answer in [self.latest, *(answer for _, answer in self.columns.running())]:
            if answer:
                answer.job.stop()
        if self.asked_again:
            self.asked_again.stop()

    def give_to_reader(self) -> None:
        """The visitor has chosen the reader: it takes the question that a server left waiting."""
        with self.lock:
            answer = self.current and self.current.stored
            if answer and answer.job.running and not (answer.simulated or answer.job.text):
                answer.job.stop()
                if not answer.reply:
                    self._requeue()

    def _requeue(self) -> None:
        if self.current:
            self.outbox.waiting.appendleft(Pending(self.current.question))
        self.current = None

    def _start_turn(
        self, assistant: Assistant, shown: dict[str, Strategy], on_stored: Callable[[], None]
    ) -> Round:
        memory, name = self.memory, self.settings.strategy
        position, question = len(memory.messages), self.outbox.waiting.popleft().text
        turn = self.columns.round_for(question, position) if shown else Round(question, position)
        past = self.columns.conversation(name, memory, position) if shown else memory
        # The reader summarizes at once, so it has nothing to gain from a head start.
        looks_ahead = not is_simulated(memory.model) and past.log is memory.log

        def afterwards() -> None:
            try:
                on_stored()
            finally:
                if looks_ahead:
                    memory.prepare()

        self.columns.retire(turn, name)
        self.latest, self.current = turn.ask_and_store(name, assistant, afterwards, past), turn
        self.columns.ask(turn, assistant, shown, redo=False, afterwards=on_stored)
        return turn

    def _redo_columns(
        self,
        assistant: Assistant,
        shown: dict[str, Strategy],
        patience: float,
        on_stored: Callable[[], None],
    ) -> None:
        """The reader is free, so its answers to the last question follow the settings."""
        messages = self.memory.messages
        position = len(messages) - 2
        record = Record.after(messages, position) if position >= 0 else None
        if record and record.model == self.memory.model.name and messages[position].text.strip():
            asked = self.columns.round_for(messages[position].text, position)
            self.columns.ask(asked, assistant, shown, redo=True, afterwards=on_stored)
            asked.wait(patience)

    def _ask_again(self, assistant: Assistant, position: int, both_ways: bool) -> Round:
        old, asked = self.asked_again, Round(self.memory.messages[position].text, position)
        if old and old.position == position and not both_ways:
            tries = [name for name in old.answers if name not in WITH_AND_WITHOUT]
            asked.answers = {name: old.answers.pop(name) for name in tries[1 - _RETRIES_SHOWN :]}
        if old:
            old.stop()  # their Stop leaves the page
        if both_ways:
            for name, rewrite in zip(WITH_AND_WITHOUT, (True, False), strict=True):
                asked.ask(
                    name, Assistant(self.memory, documents=assistant.documents, rewrite=rewrite)
                )
        else:
            asked.ask(new_token(), assistant)
        self.asked_again = asked
        return asked
