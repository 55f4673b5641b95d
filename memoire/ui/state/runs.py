"""A paid run, in a thread of its own, so that it goes on while the page is drawn again."""

import threading
import time
from collections.abc import Callable

from memoire.errors import MemoireError, Note
from memoire.lab.study import Progress
from memoire.models.calls import cause_of

_ABANDONED_SECONDS = 300


class RunJob:
    """A comparison or an experiment on a paid model, with its progress."""

    def __init__(self, work: Callable[[Progress], object]) -> None:
        self.share = 0.0
        self.error: Note | None = None
        self.done = threading.Event()
        self.watched_at = time.monotonic()
        self._stopping = False
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def stop(self) -> None:
        self._stopping = True

    def _progress(self, share: float) -> None:
        self.share = share
        # Nothing is spent for a visitor who has left.
        if self._stopping or time.monotonic() - self.watched_at > _ABANDONED_SECONDS:
            raise MemoireError("run_stopped")

    def _run(self, work: Callable[[Progress], object]) -> None:
        try:
            work(self._progress)
        except Exception as error:
            self.error = cause_of(error)
        finally:
            self.done.set()
