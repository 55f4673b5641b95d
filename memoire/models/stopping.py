"""Stop a model's calls, and the waits between them, from another thread.

stop = Stop()
with stop.applied():  # elsewhere, stop.set() makes this raise MemoireError("stopped")
    assistant.ask(question)
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memoire.errors import MemoireError, Note

POLL_SECONDS = 0.1
"""How long anything may block before it calls `check_stop` again."""

_applied: ContextVar[tuple["Stop", ...]] = ContextVar("memoire_stops", default=())


class Stop(threading.Event):
    waiting: Note | None = None
    """What the work is waiting for, if it is anything but the answer itself."""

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
