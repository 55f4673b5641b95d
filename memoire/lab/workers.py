"""Make replays on workers: the caller's executor, or processes on this machine's cores."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import cloudpickle

from memoire.errors import MemoireError
from memoire.lab.probes import Case
from memoire.lab.probing import probed
from memoire.lab.replay import Replay, Setup, replay
from memoire.strategies import is_built_in, key_of
from memoire.strategies.base import Strategy
from memoire.strategies.failures import strategy_errors
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for, tokenizer_of

_MOST_PROCESSES = 8
"""Each one loads its own vocabulary, of about 100 MB."""
_STEPS_A_BATCH = 500
_WORTH_PROCESSES = 6000
"""The calls and probes that take longer to replay than processes take to start."""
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
                        count, timeout=_IDLE_SECONDS, initializer=_prepare, initargs=(os.getpid(),)
                    )
                    _start_deaf(self._executor)
        return self._executor

    def expect(self, steps: int) -> None:
        self.executor(start=steps >= _WORTH_PROCESSES)

    def close(self) -> None:
        executor: Any = self._executor
        self._executor, self._usable = None, False
        if executor:
            executor.shutdown(kill_workers=True)


def _start_deaf(executor: Executor) -> None:
    """Start the processes with Ctrl+C held back: one that is still importing would print it."""
    if sys.platform != "win32":
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            executor.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the caller's to handle
    gc.set_threshold(100_000)  # a replay makes many objects, and hardly any cycle
    if os.name != "nt":  # there, an orphan keeps its parent's id, and ends once it is idle
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    tokenizer_for(DEFAULT_MODEL)  # while the caller is still busy with the baseline


def _end_with(parent: int) -> None:
    """A parent that is killed has no chance to end its workers."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


_CORES_FAILED = (BrokenExecutor, OSError)
"""A process could not start, or was killed."""


@dataclass(frozen=True)
class _Parcel:
    """Objects for a worker, with their classes if it could not import them.

    It arrives empty if they can't travel, such as one that holds a lock or a connection.
    """

    content: list[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _received, (cloudpickle.dumps(self.content),)
        except Exception:  # whatever a user's object raises
            return _Parcel, ([],)


def _received(data: bytes) -> _Parcel:
    try:
        return _Parcel(cloudpickle.loads(data))
    except Exception:  # it may import a module that the worker lacks
        return _Parcel([])


@dataclass
class _Batch:
    """All that a worker needs to replay some conversations under the settings of one class."""

    setup: Setup
    tokenizer: str
    strategies: _Parcel
    wanted: list[tuple[Case, int]] = field(default_factory=list)
    """Each conversation, with the place among the strategies of one to replay it under."""
    size: int = 0


def replays(
    workers: Executor | Cores,
    setup: Setup,
    sizes: Mapping[Case, int],
    strategies: Sequence[Strategy],
    lacks: Callable[[Case, Strategy], bool],
) -> Generator[list[Replay], None, None]:
    """The replays that have just come back, several times a second. Some may never come."""
    batches = _batches(setup, sizes, strategies, lacks)
    failures: tuple[type[Exception], ...] = ()
    executor: Executor | Cores | None = workers
    if isinstance(executor, Cores):
        # Unasked, we move no user's strategy: it may count on the state of its process.
        batches = [batch for batch in batches if is_built_in(batch.strategies.content[0])]
        large = len(batches) > 1 and sum(batch.size for batch in batches) >= _WORTH_PROCESSES
        executor, failures = executor.executor(start=large), _CORES_FAILED
    if executor is None:
        return
    waiting = iter(batches)
    running: dict[Future[list[tuple[Any, ...]]], _Batch] = {}
    try:
        with suppress(*failures):
            while True:
                for batch in islice(waiting, _IN_FLIGHT - len(running)):
                    running[executor.submit(_work, batch)] = batch
                if not running:
                    return
                done, _ = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
                yield [
                    r for each in done for r in _arrived(running.pop(each), each.result(), setup)
                ]
    finally:
        # Our own processes are killed next, and loky would trip on a future that is cancelled.
        for future in () if isinstance(workers, Cores) else running:
            future.cancel()


def _batches(
    setup: Setup,
    sizes: Mapping[Case, int],
    strategies: Sequence[Strategy],
    lacks: Callable[[Case, Strategy], bool],
) -> list[_Batch]:
    """The largest first. One class's settings stay together, since they share an index."""
    tokenizer, batches = tokenizer_of(setup.model).name, []
    unique = {key_of(strategy): strategy for strategy in strategies}.values()
    for kind in dict.fromkeys(map(type, unique)):
        family, batch = [each for each in unique if type(each) is kind], None
        for case, size in sizes.items():
            if wanted := [(case, n) for n, each in enumerate(family) if lacks(case, each)]:
                if batch is None or batch.size >= _STEPS_A_BATCH:
                    batches.append(batch := _Batch(setup.unused(), tokenizer, _Parcel(family)))
                batch.wanted += wanted
                batch.size += size * len(wanted)
    return sorted(batches, key=lambda batch: -batch.size)


def _work(batch: _Batch) -> list[tuple[Any, ...]]:
    """In a worker. It stops at a failure, which the caller meets in turn, with a traceback."""
    setup, strategies, found = batch.setup.unused(), batch.strategies.content, []
    # A worker that has no vocabulary would count other tokens.
    if strategies and tokenizer_of(setup.model).name == batch.tokenizer:
        with suppress(MemoireError), strategy_errors():
            for case, place in batch.wanted:
                done = probed(replay(case, strategies[place], setup))
                outcomes = [done.outcomes[probe] for probe in case.tested]
                found.append((done.packed_steps, done.packed_summaries, done.largest, outcomes))
    return found


def _arrived(batch: _Batch, results: list[tuple[Any, ...]], setup: Setup) -> Iterator[Replay]:
    """A worker sends back only what it found. The caller's own objects go around it."""
    for (case, place), (steps, summaries, largest, found) in zip(
        batch.wanted, results, strict=False
    ):
        outcomes = dict(zip(case.tested, found, strict=True))
        strategy = batch.strategies.content[place]
        yield Replay(
            case, strategy, setup, steps, summaries, largest, outcomes, probes=tuple(case.probes)
        )
