"""Errors, warnings and reasons: an English sentence each, with a stable code to translate."""

import re
from typing import Any, Self

from memoire.words import catalogue, say

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _as_text(sentence: str) -> str:
    """With control codes spelled out, since a detail may quote a file and reach a terminal."""
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], sentence)


class Note(str):
    """A warning or a reason. It reads as its English sentence."""

    code: str
    details: dict[str, Any]

    def __new__(cls, code: str, /, **details: Any) -> Self:
        known = code in catalogue()
        note = super().__new__(cls, _as_text(say(code, "en", **details) if known else code))
        note.code = code if known else "other"
        note.details = details
        return note

    def translated(self, language: str) -> str:
        if self.code == "other":
            return str(self)
        return _as_text(say(self.code, language, **self.details))


class MemoireError(Exception):
    """The base of every error raised on purpose. Takes a catalogue code, or a plain sentence."""

    def __init__(self, code: str = "", /, **details: Any) -> None:
        self.note = Note(code, **details)
        self.code = self.note.code
        self.details = details
        super().__init__(str(self.note))

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(str(note) if note.code == "other" else note.code, **note.details)

    def translated(self, language: str) -> str:
        return self.note.translated(language)


class BadArgumentError(MemoireError, ValueError):
    """A call that can't be right, whatever the state of the conversation."""


class ModelError(MemoireError):
    """A model gave no usable reply."""


class UnreadWarning(UserWarning):
    """A part of the input was left out. The result's `problems` holds the same words."""


def note_on(error: BaseException) -> Note | None:
    """What we added to someone else's exception, such as the strategy that raised it."""
    return next((note for note in getattr(error, "__notes__", ()) if isinstance(note, Note)), None)


def require_count(name: str, value: object, *, least: int, optional: bool = False) -> None:
    """Refuse anything but a whole number from `least` up, or `None` if it is optional."""
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        code = "bad_optional_count" if optional else "bad_count"
        raise BadArgumentError(code, name=name, least=least, value=repr(value))


def wrong_type(name: str, value: object, expected: str) -> BadArgumentError:
    return BadArgumentError("bad_type", name=name, expected=expected, got=type(value).__name__)


def require_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise wrong_type(name, value, kind.__name__)


def require_text(name: str, value: object) -> None:
    require_type(name, value, str)
