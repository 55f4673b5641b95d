"""Run jobs on an executor: the caller's, or processes on this machine's cores."""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import cloudpickle

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_PROCESSES = 8
"""Each one loads its own vocabulary, of about 100 MB."""
_IN_FLIGHT = 256
_POLL_SECONDS = 0.2
_IDLE_SECONDS = 60


class Cores:
    """Processes that start with the first large piece of work, and end with `close`.

    They are loky's, which never import the main script again: it needs no `__main__` guard.
    """

    def __init__(self) -> None:
        self._executor: Executor | None = None
        # The worker of a task queue may have no child, and a frozen program no Python to start.
        self._usable = not (multiprocessing.current_process().daemon or hasattr(sys, "frozen"))

    def executor(self, start: bool) -> Executor | None:
        """`None` until it is told to start, and where processes are no help or can't be had."""
        if start and self._usable and not self._executor:
            self._usable = False
            with suppress(ImportError, OSError, NotImplementedError):  # no semaphores here
                import loky

                if (count := min(loky.cpu_count(), _MOST_PROCESSES)) > 1:
                    self._executor = loky.ProcessPoolExecutor(
                        count, timeout=_IDLE_SECONDS, initializer=_prepare
                    )
        return self._executor

    def close(self) -> None:
        executor: Any = self._executor
        self._executor, self._usable = None, False
        if executor:
            executor.shutdown(kill_workers=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the caller's to handle
    gc.set_threshold(100_000)  # a replay makes many objects, and hardly any cycle


CORES_FAILED = (BrokenExecutor, OSError)
"""A process could not start, or was killed."""


@dataclass(frozen=True)
class Parcel:
    """Objects for a worker, with their classes if it could not import them.

    It arrives empty if they can't travel, such as one that holds a lock or a connection.
    """

    content: list[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _received, (cloudpickle.dumps(self.content),)
        except Exception:  # whatever a user's object raises
            return Parcel, ([],)


def _received(data: bytes) -> Parcel:
    try:
        return Parcel(cloudpickle.loads(data))
    except Exception:  # it may import a module that the worker lacks
        return Parcel([])


def finished(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job]
) -> Generator[list[tuple[Job, Result]], None, None]:
    """The jobs that have just ended, several times a second. Closing it cancels the others."""
    waiting = iter(jobs)
    running: dict[Future[Result], Job] = {}
    try:
        while True:
            for job in islice(waiting, _IN_FLIGHT - len(running)):
                running[executor.submit(work, job)] = job
            if not running:
                return
            done, _ = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            yield [(running.pop(future), future.result()) for future in done]
    finally:
        for future in running:
            future.cancel()
