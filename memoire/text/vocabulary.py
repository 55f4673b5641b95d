"""Get a tiktoken vocabulary without ever hanging: one download, a bounded wait, a lasting cache."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import tiktoken
from platformdirs import user_cache_path

WAIT_SECONDS = 4.0
RETRY_SECONDS = 300.0

_loaded: dict[str, tiktoken.Encoding] = {}
_attempts: dict[str, tuple[threading.Thread, float]] = {}
_lock = threading.Lock()


def load(name: str) -> tiktoken.Encoding | None:
    """The vocabulary, or `None` while it can't be had.

    tiktoken's download has no time-out, so it runs in a thread that is waited for once. If it
    ends later, or a later try succeeds, counts become exact from then on.
    """
    if name in _loaded:
        return _loaded[name]
    with _lock:
        if name not in _attempts:
            stalled = any(thread.is_alive() for thread, _ in _attempts.values())
            _start(name).join(0 if stalled else WAIT_SECONDS)
        else:
            thread, started = _attempts[name]
            if not thread.is_alive() and time.monotonic() - started > RETRY_SECONDS:
                _start(name)
    return _loaded.get(name)


def _start(name: str) -> threading.Thread:
    thread = threading.Thread(target=_fetch, args=(name,), daemon=True)
    _attempts[name] = thread, time.monotonic()
    thread.start()
    return thread


def _fetch(name: str) -> None:
    try:
        with _lasting_cache():
            _loaded[name] = tiktoken.get_encoding(name)
    except (OSError, ValueError):  # no network, or a proxy's page in place of the file
        return


@contextmanager
def _lasting_cache() -> Iterator[None]:
    """Point tiktoken at the user's cache folder: its default, the temporary one, gets wiped."""
    chosen = "TIKTOKEN_CACHE_DIR" in os.environ or "DATA_GYM_CACHE_DIR" in os.environ
    folder = None if chosen else _usable_folder()
    if folder:
        os.environ["TIKTOKEN_CACHE_DIR"] = folder
    try:
        yield
    finally:
        if folder:
            os.environ.pop("TIKTOKEN_CACHE_DIR", None)


def _usable_folder() -> str | None:
    folder = user_cache_path("memoire", appauthor=False) / "tiktoken"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # a read-only disk, which tiktoken forgives only for its own default
        return None
    return str(folder)
