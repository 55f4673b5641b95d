"""The state of the open conversation on the page: what is being asked, and what is in view."""

import threading
from collections import deque
from dataclasses import dataclass, field

from memoire.assistant import Assistant, Reply
from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.curve import Curve
from memoire.memory import Memory
from memoire.models.base import is_simulated
from memoire.strategies.base import Strategy
from memoire.ui.hosting.limits import allowance
from memoire.ui.state.jobs import ReplyJob

_RETRIES_SHOWN = 3
_WAITING = 10


@dataclass(frozen=True)
class Asking:
    question: str
    position: int
    """Where the question is, or will be, in the transcript."""
    strategy: Strategy
    job: ReplyJob
    rewrite: bool | None = None
    """Set when it is one of a pair, asked with rewriting and without."""


@dataclass
class Chat:
    memory: Memory
    title: str = ""
    probes: list[Probe] = field(default_factory=list)
    token: str | None = None
    """What names it in the store and in its link. `None` if it lives in the session alone."""
    described: dict[str, object] | None = None
    """What the store has about it besides its messages."""
    unsaved: Note | None = None
    """Why the store doesn't hold it, when there is a store."""
    notices: list[Note] = field(default_factory=list)
    """Said above the conversation, such as what its file held that was left out."""
    refusal: Note | None = None
    returned: str = ""
    """A message that could not be sent, until the page has put it back in the box."""
    waiting: deque[str] = field(default_factory=deque)
    current: Asking | None = None
    """The turn under way, or the one that failed."""
    last: Reply | None = None
    to_ask_again: tuple[int, bool] | None = None
    """A question's position, and whether to ask it both with and without rewriting."""
    asked_again: list[Asking] = field(default_factory=list)
    view_end: int | None = None
    """The end of the messages in view. `None` follows the latest."""
    in_demo: bool = False
    curves: dict[object, Curve] = field(default_factory=dict)
    # An interrupted run of the page and the next one overlap for a moment.
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def started(self) -> bool:
        """Whether it has a message, or is about to."""
        return bool(self.waiting or self.current or self.memory.messages)

    @property
    def capped(self) -> bool:
        """Whether a spending cap refused the turn, which the next run of the page sends again."""
        failure = self.current and self.current.job.error
        return bool(failure and failure.code.startswith("cap_"))

    def conversation(self) -> Conversation:
        return Conversation(self.title, self.memory.messages, self.probes)

    def send(self, question: str) -> bool:
        """False if it is past a limit. `refusal` then says which."""
        limits = allowance()
        with self.lock:
            refusal = limits.too_long(question) or limits.too_many(self.memory.messages)
            refusal = refusal or (
                Note("too_many_waiting") if len(self.waiting) >= _WAITING else None
            )
            self.refusal = refusal
            if question.strip() and not refusal:
                self.take_back()
                self.waiting.append(question)
                self.view_end, self.notices = None, []
            return refusal is None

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

    def ask_again(self, position: int, both_ways: bool = False) -> None:
        self.to_ask_again = position, both_ways

    def advance(self, assistant: Assistant, patience: float) -> None:
        """Start what was asked for. A reply that ends within `patience` needs no second run."""
        with self.lock:
            self._settle()
            if self.capped:  # by now the reader has taken over, or will after one more refusal
                self.resend()
            if self.to_ask_again is not None:
                (position, both_ways), self.to_ask_again = self.to_ask_again, None
                self._ask_again(assistant, position, both_ways)
                for asking in self.asked_again:
                    asking.job.done.wait(patience)
            if self.current is None and self.waiting:
                question, position = self.waiting.popleft(), len(self.memory.messages)
                # The reader summarizes at once, so it has nothing to gain from a head start.
                slow = not is_simulated(self.memory.model)
                job = ReplyJob(assistant.stream(question), self.memory.prepare if slow else None)
                self.current = Asking(question, position, self.memory.strategy, job)
                self.last = None
                job.done.wait(patience)
                self._settle()

    def stop(self) -> None:
        for asking in [self.current, *self.asked_again]:
            if asking:
                asking.job.stop()

    def _ask_again(self, assistant: Assistant, position: int, both_ways: bool) -> None:
        earlier = [a for a in self.asked_again if a.position == position and a.rewrite is None]
        self.asked_again = [] if both_ways else earlier[1 - _RETRIES_SHOWN :]
        for rewrite in (True, False) if both_ways else (None,):
            assistant.rewrite = assistant.rewrite if rewrite is None else rewrite
            job = ReplyJob(assistant.stream_again(position))
            question = self.memory.messages[position].text
            self.asked_again.append(
                Asking(question, position, self.memory.strategy, job, rewrite=rewrite)
            )

    def _settle(self) -> None:
        if self.current and self.current.job.done.is_set() and self.current.job.reply:
            self.last = self.current.job.reply
            self.current = None
