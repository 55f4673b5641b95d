"""A `Job` is work in a thread of its own: a reply, a paid comparison or an experiment.

Touching any control stops a page's script. The job goes on, and the page's next run picks it up,
so nothing is lost or paid for twice.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import Generic, TypeVar

from memoire.errors import MemoireError, Note
from memoire.models.calls import cause_of
from memoire.models.stopping import POLL_SECONDS, Stop, is_stop
from memoire.strategies.failures import strategy_errors

T = TypeVar("T")

_ABANDONED_SECONDS = 300
_SECONDS_TO_FINISH = 15
_log = logging.getLogger("memoire")


class Job(Generic[T]):
    def __init__(
        self,
        work: Callable[["Job[T]"], T],
        *,
        afterwards: Callable[[], object] | None = None,
        cancel: Callable[[], bool] | None = None,
        watched: bool = False,
        calls: int = 0,
    ) -> None:
        """Start the work, which may report on the job as it goes.

        `afterwards` runs in the same thread once there is a result. `cancel` ends the work at once,
        and is false if it is too late. A `watched` job stops when no page has shown it for a while.
        With the number of `calls` that it expects, its progress is the share that has started.
        """
        self.result: T | None = None
        self.error: Note | None = None
        self.done = threading.Event()
        self.text = ""
        """A reply, as far as it has come."""
        self.share = 0.0
        self.watched_at = self._started = time.monotonic()
        self._cancel, self._watched, self._calls = cancel, watched, calls
        self._stop, self._stopping = Stop(self._before_call), False
        self._exception: Exception | None = None
        run = copy_context().run  # so that a job inside another stops with it
        threading.Thread(target=run, args=(self._run, work, afterwards), daemon=True).start()

    @property
    def running(self) -> bool:
        return not self.done.is_set()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._started)

    @property
    def waiting(self) -> Note | None:
        """What holds it up, such as a summary or a rate limit."""
        return self._stop.waiting

    def progress(self, share: float) -> None:
        """For the work to call between its steps. It raises once the job must stop."""
        self.share = share
        abandoned = self._watched and time.monotonic() - self.watched_at > _ABANDONED_SECONDS
        if self._stopping or abandoned:
            raise MemoireError("stopped")

    def wait(self) -> T:
        """The result, or else what the work raised."""
        self.done.wait()
        if self.result is None:
            raise self._exception or MemoireError("stopped")
        return self.result

    def stop(self) -> None:
        """Start no other call. With no `cancel`, the one under way may still end, and be cached."""
        self._stopping = True
        if self.running and (self._cancel is None or self._cancel()):
            self.error = Note("stopped")
            self.done.set()
        pauses = self.waiting and self.waiting.code in ("waiting_rate_limit", "waiting_retry")
        if self._cancel or pauses:
            self._stop.set()
            self.done.wait(3 * POLL_SECONDS)
        else:
            hang_up = threading.Timer(_SECONDS_TO_FINISH, self._stop.set)
            hang_up.daemon = True
            hang_up.start()

    def _before_call(self) -> None:
        self.progress(self.share + 1 / self._calls if self._calls else self.share)

    def _run(self, work: Callable[["Job[T]"], T], afterwards: Callable[[], object] | None) -> None:
        try:
            with self._stop.applied():
                self.result = work(self)
        except Exception as error:
            self._exception, self.error = error, self.error or cause_of(error)
            if not isinstance(error, MemoireError):
                _log.exception("A job failed")
        finally:
            self.done.set()
        if afterwards and self.result is not None:
            try:
                with strategy_errors(), self._stop.applied():
                    afterwards()
            except MemoireError as error:  # the next turn meets it again, and shows it
                if not is_stop(error):
                    _log.warning("%s", error)
