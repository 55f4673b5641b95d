"""The state of the open conversation on the page: what is being asked, and what is in view."""

import threading
from collections import deque
from dataclasses import dataclass, field

from memoire.assistant import Assistant
from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.curve import Curve
from memoire.memory import Memory
from memoire.models.reader import Reader
from memoire.strategies.base import Strategy
from memoire.ui.job import Job

_RETRIES_SHOWN = 3


@dataclass(frozen=True)
class Asking:
    question: str
    position: int
    """Where the question is, or will be, in the transcript."""
    strategy: Strategy
    job: Job


@dataclass
class Chat:
    memory: Memory
    title: str = ""
    probes: list[Probe] = field(default_factory=list)
    waiting: deque[str] = field(default_factory=deque)
    current: Asking | None = None
    """The turn under way, or the one that failed."""
    warnings: list[Note] = field(default_factory=list)
    """The last reply's."""
    to_ask_again: int | None = None
    asked_again: list[Asking] = field(default_factory=list)
    view_end: int | None = None
    """The end of the messages in view. `None` follows the latest."""
    in_demo: bool = False
    curves: dict[object, Curve] = field(default_factory=dict)
    # An interrupted run of the page and the next one overlap for a moment.
    lock: threading.RLock = field(default_factory=threading.RLock)

    def conversation(self) -> Conversation:
        return Conversation(self.title, self.memory.messages, self.probes)

    def send(self, question: str) -> None:
        if not question.strip():
            return
        with self.lock:
            self.take_back()
            self.waiting.append(question)
            self.view_end = None

    def take_back(self) -> str | None:
        """The failed question, if there is one, which then leaves the page."""
        with self.lock:
            if not (self.current and self.current.job.error):
                return None
            question, self.current = self.current.question, None
            return question

    def resend(self) -> None:
        with self.lock:
            if question := self.take_back():
                self.waiting.appendleft(question)

    def ask_again(self, position: int) -> None:
        self.to_ask_again = position

    def advance(self, assistant: Assistant, patience: float) -> None:
        """Start what was asked for. A reply that ends within `patience` needs no second run."""
        with self.lock:
            self._settle()
            if self.to_ask_again is not None:
                position, self.to_ask_again = self.to_ask_again, None
                job = Job(assistant.stream_again(position))
                same = [asking for asking in self.asked_again if asking.position == position]
                again = Asking("", position, self.memory.strategy, job)
                self.asked_again = [*same, again][-_RETRIES_SHOWN:]
                job.done.wait(patience)
            if self.current is None and self.waiting:
                question, position = self.waiting.popleft(), len(self.memory.messages)
                # The reader summarizes at once, so it has nothing to gain from a head start.
                slow = not isinstance(self.memory.model, Reader)
                job = Job(assistant.stream(question), self.memory.prepare if slow else None)
                self.current = Asking(question, position, self.memory.strategy, job)
                self.warnings = []
                job.done.wait(patience)
                self._settle()

    def stop(self) -> None:
        for asking in [self.current, *self.asked_again]:
            if asking:
                asking.job.stop()

    def _settle(self) -> None:
        if self.current and self.current.job.done.is_set() and self.current.job.reply:
            self.warnings = self.current.job.reply.context.warnings
            self.current = None
