"""Work that runs in a thread of its own: a reply.

Touching any control stops the page's script. The job goes on, and the next run picks it up, so
nothing is lost or paid for twice.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from memoire.assistant import Reply, ReplyStream
from memoire.errors import MemoireError, Note
from memoire.models.calls import cause_of
from memoire.models.stopping import Stop, is_stop
from memoire.strategies.checks import strategy_errors

_log = logging.getLogger("memoire")


class ReplyJob:
    """One reply, whose text grows as it arrives. `afterwards` runs once it is stored."""

    def __init__(self, stream: ReplyStream, afterwards: Sequence[Callable[[], None]] = ()) -> None:
        self.text = ""
        self.reply: Reply | None = None
        self.error: Note | None = None
        self.done = threading.Event()
        self._stream, self._afterwards = stream, afterwards
        self._started, self._stop = time.monotonic(), Stop()
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._started)

    @property
    def waiting(self) -> Note | None:
        """What holds the answer up, such as a summary or a rate limit."""
        return self._stream.waiting

    def stop(self) -> None:
        """End now, storing nothing, unless the exchange is already stored."""
        self._stop.set()
        if not self.done.is_set():
            if self._stream.cancel():
                self.error = Note("stopped")
            self.reply = self._stream.reply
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
        for step in self._afterwards if self.reply else ():
            try:
                with strategy_errors(), self._stop.applied():
                    step()
            except MemoireError as error:  # the next turn meets it again, and shows it
                if not is_stop(error):
                    _log.warning("%s", error)
