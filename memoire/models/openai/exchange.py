"""Run one HTTP exchange in a thread of its own, so that its caller can leave at any moment."""

import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from typing import Any

from memoire.models.openai.server_errors import RawError
from memoire.models.stopping import POLL_SECONDS, check_stop

_END = object()
_current: ContextVar["_Socket"] = ContextVar("memoire_socket")


def received(
    exchange: Callable[[], Iterable[Any]], deadline: Callable[[], float]
) -> Generator[Any, None, None]:
    """What `exchange` yields or raises. At a stop, at the deadline or on closing, it hangs up."""
    link = _Socket()
    arrived: SimpleQueue[Any] = SimpleQueue()

    def run() -> None:
        _current.set(link)
        try:
            for item in exchange():
                arrived.put(item)
            arrived.put(_END)
        except Exception as error:
            arrived.put(error)

    check_stop()
    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    try:
        while True:
            with suppress(Empty):
                item = arrived.get(timeout=POLL_SECONDS)
                if item is _END:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
            check_stop()
            if time.monotonic() > deadline():
                raise RawError("server_timeout")
    finally:
        link.hang_up()


def trace(event: str, details: dict[str, Any]) -> None:
    """For httpx's `trace` extension: the only way to a socket before the headers arrive."""
    if event.endswith(".connect_tcp.complete"):
        _current.get().connected(details["return_value"].get_extra_info("socket"))


class _Socket:
    """A socket that another thread is reading. Closing it would not wake that thread."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._ended = False
        self._lock = threading.RLock()

    def connected(self, opened: socket.socket) -> None:
        with self._lock:
            self._socket = opened.dup()  # TLS takes the original over
            if self._ended:
                self.hang_up()

    def hang_up(self) -> None:
        with self._lock:
            self._ended = True
            if self._socket:
                with self._socket, suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
