"""Work that runs in a thread of its own: a reply.

Touching any control stops the page's script. The job goes on, and the next run picks it up, so
nothing is lost or paid for twice.
"""

import logging
import threading
from collections.abc import Callable

from memoire.assistant import Reply, ReplyStream
from memoire.errors import MemoireError, Note
from memoire.models.calls import cause_of
from memoire.strategies.checks import strategy_errors

_log = logging.getLogger("memoire")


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
