"""Stop a model's calls, and the waits between them, from another thread.

stop = Stop()
with stop.applied():  # elsewhere, stop.set() makes this raise MemoireError("stopped")
    assistant.ask(question)
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from memoire.errors import MemoireError, Note

T = TypeVar("T")

POLL_SECONDS = 0.1
"""How long anything may block before it calls `check_stop` again."""

_applied: ContextVar[tuple["Stop", ...]] = ContextVar("memoire_stops", default=())


class Stop(threading.Event):
    waiting: Note | None = None
    """What the work is waiting for, if it is anything but the answer itself."""

    def __init__(self, before_call: Callable[[], None] = lambda: None) -> None:
        """`before_call` is told of each call to a server before it starts, and may raise."""
        super().__init__()
        self.before_call = before_call

    @contextmanager
    def applied(self) -> Iterator[None]:
        """To what this thread does inside the block. A `Stop` applied around it still counts."""
        token = _applied.set((*_applied.get(), self))
        try:
            yield
        finally:
            _applied.reset(token)


def check_stop() -> None:
    if any(stop.is_set() for stop in _applied.get()):
        raise MemoireError("stopped")


def announce_call() -> None:
    check_stop()
    for stop in _applied.get():
        stop.before_call()


def is_stop(error: BaseException) -> bool:
    return isinstance(error, MemoireError) and error.code == "stopped"


@contextmanager
def waiting_for(what: Note) -> Iterator[None]:
    before = {stop: stop.waiting for stop in _applied.get()}
    for stop in before:
        stop.waiting = what
    try:
        yield
    finally:
        for stop, earlier in before.items():
            stop.waiting = earlier


def pause(seconds: float, why: Note) -> None:
    end = time.monotonic() + seconds
    with waiting_for(why):
        while (left := end - time.monotonic()) > 0:
            check_stop()
            time.sleep(min(left, POLL_SECONDS))


@contextmanager
def holding(lock: "threading.Lock | threading.RLock") -> Iterator[None]:
    """As `with lock:`, but the wait for it can be stopped."""
    while not lock.acquire(timeout=POLL_SECONDS):
        check_stop()
    try:
        yield
    finally:
        lock.release()


async def in_thread(work: Callable[[], T]) -> T:
    """Await blocking work. Cancelling the task stops the work's model calls.

    Each gets a thread: the loop's own pool is small, and a model's call is a long wait.
    """
    import asyncio  # slow to import, and already loaded by whoever awaits this

    stop, outcome = Stop(), Future[T]()

    def run() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            with stop.applied():
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    finally:
        stop.set()
