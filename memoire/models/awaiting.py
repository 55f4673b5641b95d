"""Await blocking work from an event loop. Cancelling the task stops the work's model calls."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from memoire.models.stopping import Stop

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """A thread for each call: the loop's own pool is small, and a model's call is a long wait."""
    import asyncio  # slow to import, and already loaded by whoever awaits this

    stop, outcome = Stop(), Future[T]()

    def run() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            with stop.applied():
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    finally:
        stop.set()
