"""The server's housework, in one background thread: load early, and give memory back."""

import ctypes
import gc
import sys
import threading
import time
from contextlib import suppress
from functools import cache

from streamlit import runtime

from memoire.models.prices import price_of
from memoire.search import Index
from memoire.text.tokens import DEFAULT_MODEL, count_tokens

_ROUND_SECONDS = 15


@cache
def start() -> None:
    threading.Thread(target=_work, daemon=True, name="memoire-upkeep").start()


def _work() -> None:
    time.sleep(0.5)  # the first page comes first
    count_tokens("")
    Index(["dogs"])
    price_of(DEFAULT_MODEL)
    before = 0
    while True:
        time.sleep(_ROUND_SECONDS)
        now = _sessions()
        if now < before:
            _release()
        before = now


def _sessions() -> int:
    """Streamlit drops an expired session only when it counts them, and has no public way to."""
    try:
        manager = runtime.get_instance()._session_mgr
        with manager._storage_lock:  # type: ignore[attr-defined]
            return int(manager.num_sessions())
    except (AttributeError, RuntimeError, TypeError):
        return 0


def _release() -> None:
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # only glibc has it, and only glibc needs it
            ctypes.CDLL(None).malloc_trim(0)
