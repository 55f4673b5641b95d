"""Work that runs in a thread of its own: a reply, or a paid run.

Touching any control stops the page's script. The job goes on, and the next run picks it up, so
nothing is lost or paid for twice.
"""

import logging
import threading
import time
from collections.abc import Callable

from memoire.assistant import Reply, ReplyStream
from memoire.errors import MemoireError, Note
from memoire.lab.study import Progress
from memoire.models.calls import cause_of
from memoire.strategies.checks import strategy_errors

_log = logging.getLogger("memoire")
_ABANDONED_SECONDS = 300


class ReplyJob:
    """One reply, whose text grows as it arrives."""

    def __init__(self, stream: ReplyStream, afterwards: Callable[[], None] | None = None) -> None:
        self.text = ""
        self.reply: Reply | None = None
        self.error: Note | None = None
        self.done = threading.Event()
        self._stream, self._afterwards = stream, afterwards
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        """End now, storing nothing, unless the exchange is already stored."""
        if self._stream.cancel():
            self.error = Note("stopped")
            self.done.set()

    def _run(self) -> None:
        try:
            for piece in self._stream:
                self.text += piece
            self.reply = self._stream.reply
        except Exception as error:
            self.error = self.error or cause_of(error)
            if not isinstance(error, MemoireError):
                _log.exception("A turn failed")
        finally:
            self.done.set()
        if self.reply and self._afterwards:
            try:
                with strategy_errors():
                    self._afterwards()
            except MemoireError as error:  # the next turn meets it again, and shows it
                _log.warning("%s", error)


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
