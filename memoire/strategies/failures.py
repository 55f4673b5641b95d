"""Say which line of a strategy's file raised an error."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memoire.errors import MemoireError, Note, note_on
from memoire.messages import printable


@contextmanager
def strategy_errors() -> Iterator[None]:
    """Turn what a strategy raises into a `MemoireError`, for the app and the command."""
    try:
        yield
    except Exception as error:
        if note := note_on(error):
            raise MemoireError.of(note) from error
        raise


def failure_of(kind: type, error: BaseException) -> Note:
    """What a strategy's class raised, and where."""
    module = sys.modules.get(kind.__module__)
    home = getattr(module, "__file__", None) or "?"
    place = place_of(error, home)
    return Note("strategy_failed", strategy=kind.__name__, place=place, cause=described(error))


def place_of(error: BaseException, file: str) -> str:
    """The last line of this file that ran before the error."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return place_in(error.filename, error.lineno)
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    return place_in(file, lines[-1] or 1) if lines else Path(file).name


def described(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return printable(f"{type(error).__name__}: {text}".removesuffix(": "))[:300]


def place_in(file: str, line: int) -> Note:
    # Visitors of a shared app read this, so it holds none of the host's folders.
    return Note("file_and_line", file=Path(file).name, line=line)
