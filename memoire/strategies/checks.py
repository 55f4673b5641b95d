"""Call a strategy, and name the file and line when it raises or returns a bad selection."""

import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from memoire.errors import BadArgumentError, MemoireError, Note, note_on
from memoire.messages import printable
from memoire.strategies.base import Selection, Strategy, Turn


def select(strategy: Strategy, turn: Turn) -> Selection:
    try:
        selection = strategy.select(turn)
    except Exception as error:
        error.add_note(failure(type(strategy), error))  # a program still gets its own exception
        raise
    if wrong := _wrong_in(selection, turn):
        code = getattr(strategy.select, "__code__", None)
        place = _place(code.co_filename, code.co_firstlineno) if code else "?"
        name, length = type(strategy).__name__, len(turn.transcript)
        raise BadArgumentError(
            "bad_selection", strategy=name, place=place, wrong=wrong, length=length
        )
    return selection


@contextmanager
def strategy_errors() -> Iterator[None]:
    """Turn what a strategy raises into a `MemoireError`, for the app and the command."""
    try:
        yield
    except Exception as error:
        if note := note_on(error):
            raise MemoireError.of(note) from error
        raise


def failure(kind: type, error: BaseException) -> Note:
    """What a strategy's class raised, and where."""
    module = sys.modules.get(kind.__module__)
    home = getattr(module, "__file__", None) or "?"
    place = place_of(error, home)
    return Note("strategy_failed", strategy=kind.__name__, place=place, cause=described(error))


def place_of(error: BaseException, file: str) -> str:
    """The last line of this file that ran before the error."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return _place(error.filename, error.lineno)
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    return _place(file, lines[-1] or 1) if lines else Path(file).name


def described(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return printable(f"{type(error).__name__}: {text}".removesuffix(": "))[:300]


def _place(file: str, line: int) -> Note:
    # Visitors of a shared app read this, so it holds none of the host's folders.
    return Note("file_and_line", file=Path(file).name, line=line)


def _wrong_in(selection: object, turn: Turn) -> Note | None:
    if not isinstance(selection, Selection):
        return Note("not_a_selection", got=type(selection).__name__)
    past, shortened = range(len(turn.transcript)), selection.shortened
    if not isinstance(shortened, Mapping) or not all(
        isinstance(text, str) for text in shortened.values()
    ):
        return Note("not_texts")
    if not isinstance(selection.reason, str | None) or not isinstance(selection.limit, str | None):
        return Note("not_a_reason")
    fields = [
        ("kept", selection.kept, past),
        ("recalled", selection.recalled, past),
        ("steps", () if selection.steps is None else selection.steps, turn.steps),
        ("shortened", [i for i in shortened if i not in turn.steps], past),
        ("summarized", [selection.summarized], range(len(past) + 1)),
        ("cut", [selection.cut or 0], range(len(past) + 1)),
    ]
    for name, positions, allowed in fields:
        if not isinstance(positions, Sequence):
            return Note("not_positions", field=name, got=type(positions).__name__)
        if isinstance(positions, range) and positions:
            positions = (positions[0], positions[-1])
        for position in positions:
            if not isinstance(position, int) or position not in allowed:
                value = printable(repr(position))[:40]
                return Note("no_such_position", field=name, value=value, allowed=repr(allowed))
    return None
