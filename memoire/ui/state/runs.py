"""A paid run, in a thread of its own, so that it goes on while the page is drawn again."""

import logging
import threading
import time
from collections.abc import Callable

from memoire.errors import MemoireError, Note
from memoire.lab.kept import before_paying
from memoire.lab.study import Progress
from memoire.models.calls import cause_of
from memoire.models.stopping import POLL_SECONDS, Stop

_log = logging.getLogger("memoire")
_ABANDONED_SECONDS = 300
_SECONDS_TO_FINISH = 0.5


class RunJob:
    """A comparison or an experiment on a paid model, with its progress."""

    def __init__(self, work: Callable[[Progress], object]) -> None:
        self.share = 0.0
        self.error: Note | None = None
        self.done = threading.Event()
        self.watched_at = time.monotonic()
        self._stopping = False
        self._hang_up = Stop()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def running(self) -> bool:
        return not self.done.is_set()

    @property
    def waiting(self) -> Note | None:
        """What holds it up, such as a rate limit."""
        return self._hang_up.waiting

    def stop(self) -> None:
        """Start no other call. The one under way is paid for, so it gets a moment to finish."""
        self._stopping = True
        self.done.wait(_SECONDS_TO_FINISH)
        self._hang_up.set()
        self.done.wait(3 * POLL_SECONDS)

    def _check(self) -> None:
        # Nothing is spent for a visitor who has left.
        if self._stopping or time.monotonic() - self.watched_at > _ABANDONED_SECONDS:
            raise MemoireError("stopped")

    def _progress(self, share: float) -> None:
        self.share = share
        self._check()

    def _run(self, work: Callable[[Progress], object]) -> None:
        try:
            with self._hang_up.applied(), before_paying(self._check):
                work(self._progress)
        except Exception as error:
            self.error = cause_of(error)
            if not isinstance(error, MemoireError):
                _log.exception("A run failed")
        finally:
            self.done.set()
