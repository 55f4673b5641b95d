"""A cache of finished model calls, so that none is paid for twice."""

import hashlib
import json
import secrets
import threading
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from memoire.errors import Note
from memoire.models.base import Model, Request, Usage
from memoire.models.calls import End
from memoire.models.stopping import holding
from memoire.text.saving import write_whole


@dataclass(frozen=True)
class CachedCall:
    """Its fields are the keys of its file."""

    text: str
    usage: Usage
    wait: float
    """The seconds to its first word."""
    end: End
    failure: str | None = None
    """The error's code, if the model finished with no answer."""


def key_of_call(model: Model, request: Request) -> str:
    """A call is known by its server, its model and its whole request. None of them holds a key."""
    depends_on = [source_of(model), request.messages, request.max_tokens, request.purpose]
    return hashlib.sha256(json.dumps(depends_on, sort_keys=True).encode()).hexdigest()


def source_of(model: Model) -> tuple[str, str]:
    return getattr(model, "base_url", None) or type(model).__qualname__, model.name


class CallCache:
    """One person's finished calls: in memory and, given a folder, in a file each."""

    def __init__(self, folder: Path | None = None, behind: "CallCache | None" = None) -> None:
        """The calls `behind` are found here too, but no new one is added to them."""
        self.folder, self._behind = folder, behind
        self.problem: Note | None = None
        """Why a call could not be written to the folder."""
        self.seed: str = behind.seed if behind else secrets.token_hex(8)
        """For an experiment that draws its requests by chance, to draw the same ones again."""
        self._calls: dict[str, CachedCall] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get(self, key: str) -> CachedCall | None:
        if self.folder and key not in self._calls:
            with suppress(OSError, ValueError, TypeError, LookupError):  # absent, or damaged
                held = json.loads((self.folder / f"{key}.json").read_bytes())
                self._calls[key] = CachedCall(**held | {"usage": Usage(**held["usage"])})
        return self._calls.get(key) or (self._behind.get(key) if self._behind else None)

    def put(self, key: str, call: CachedCall) -> None:
        self._calls[key] = call
        if self.folder:
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(self.folder / f"{key}.json", json.dumps(asdict(call)).encode(), 0o600)
            except OSError as error:
                self.problem = Note("calls_not_kept", folder=str(self.folder), cause=error.strerror)

    def forget(self, key: str) -> None:
        self._calls.pop(key, None)
        if self._behind:
            self._behind.forget(key)
        if self.folder:
            with suppress(OSError):
                (self.folder / f"{key}.json").unlink()

    def alone_on(self, key: str) -> AbstractContextManager[None]:
        """Of two threads with the same request, one waits for the other's reply."""
        return holding(self._locks.setdefault(key, threading.Lock()))
