"""Keep each finished call of a paid run, so that none is paid for twice.

A call is kept under its server, its model and its whole request. `Keeping` is the model that
answers from what is kept, and calls the real one for the rest.
"""

import hashlib
import json
import secrets
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from memoire.errors import MemoireError, ModelError, Note
from memoire.lab.bill import SummarizerUsage
from memoire.models.base import Model, Request, Usage, Wrapper, priced_as
from memoire.models.calls import Call, End, Metered
from memoire.models.stopping import check_stop, holding
from memoire.text.tokens import tokenizer_for

NO_ANSWER = ("model_refused", "empty_reply", "out_of_room")
"""The errors of a call that the model finished, with nothing to use."""
_READ_BY_THE_SERVER = ("stopped", "server_timeout", "stream_broken")

_checks: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("before_paying", default=())


@dataclass(frozen=True)
class Finished:
    text: str
    usage: Usage
    wait: float
    """The seconds to its first word."""
    end: End | None
    failure: str | None = None
    """One of `NO_ANSWER`."""


class KeptCalls:
    """One person's finished calls: in memory and, given a folder, in a file each."""

    def __init__(self, folder: Path | None = None, behind: "KeptCalls | None" = None) -> None:
        """The calls `behind` are found here too, but no new one is added to them."""
        self.folder, self._behind = folder, behind
        self.problem: Note | None = None
        """Why a call could not be written to the folder."""
        self.seed: str = behind.seed if behind else secrets.token_hex(8)
        """For an experiment that draws its requests by chance, to draw the same ones again."""
        self._finished: dict[str, Finished] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get(self, key: str) -> Finished | None:
        if self.folder and key not in self._finished:
            with suppress(OSError, ValueError, TypeError, LookupError):  # absent, or damaged
                held = json.loads((self.folder / f"{key}.json").read_bytes())
                self._finished[key] = Finished(**held | {"usage": Usage(**held["usage"])})
        return self._finished.get(key) or (self._behind.get(key) if self._behind else None)

    def put(self, key: str, call: Finished) -> None:
        self._finished[key] = call
        if self.folder:
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                # Only its owner can read a temporary file, and it takes its name once whole.
                with NamedTemporaryFile("w", dir=self.folder, delete=False) as file:
                    json.dump(asdict(call), file)
                Path(file.name).replace(self.folder / f"{key}.json")
            except OSError as error:
                self.problem = Note("calls_not_kept", folder=str(self.folder), cause=error.strerror)

    def forget(self, key: str) -> None:
        self._finished.pop(key, None)
        if self._behind:
            self._behind.forget(key)
        if self.folder:
            with suppress(OSError):
                (self.folder / f"{key}.json").unlink()

    def alone_on(self, key: str) -> AbstractContextManager[None]:
        """Of two threads with the same request, one waits for the other's reply."""
        return holding(self._locks.setdefault(key, threading.Lock()))


class Keeping(Wrapper):
    """`model`, called only for what is not in `kept`. Each real call is added to `spent`."""

    def __init__(
        self, model: Model, kept: KeptCalls | None = None, spent: list[Usage] | None = None
    ) -> None:
        self.model = model
        self.kept = kept or KeptCalls()
        self.spent = [] if spent is None else spent
        self.last: Finished | None = None
        self.usage_kind = Usage
        self._source, self._last_key = source_of(model), ""

    @classmethod
    def of(cls, model: Model) -> "Keeping":
        return model if isinstance(model, Keeping) else cls(model)

    def beside(self, model: Model) -> "Keeping":
        """The summarizer, whose calls are kept and counted with this one's."""
        other = model if isinstance(model, Keeping) else Keeping(model, self.kept)
        other.spent, other.usage_kind = self.spent, SummarizerUsage
        return other

    def stream(self, request: Request) -> Iterator[str | Usage]:
        key = self._key(request)
        self.last, self._last_key = None, key
        if not self.kept.get(key):
            for check in _checks.get():
                check()
        with self.kept.alone_on(key):
            if call := self.kept.get(key):
                yield call.text
            else:
                call = yield from self._call(request)
                self.kept.put(key, call)
        self.last = call
        if call.failure:
            raise ModelError(call.failure, usage=call.usage)
        yield call.usage

    def note(self, call: Call) -> None:
        """Keep a call that was made to this model elsewhere."""
        if call.end == "whole" and call.model == self.name:
            self.kept.put(self._key(call.request), Finished(call.text, call.usage, 0, call.end))

    @contextmanager
    def run(self) -> Iterator[None]:
        """Around work that needs each reply. A refusal is not kept, so the next run asks again."""
        try:
            yield
        except ModelError:
            self.forget_failure()
            raise

    def forget_failure(self) -> None:
        """If the last call was refused, empty or cut, let the next run try it again."""
        if self.last and self.last.end != "whole":
            self.kept.forget(self._last_key)

    def _key(self, request: Request) -> str:
        depends_on = [self._source, request.messages, request.max_tokens, request.purpose]
        return hashlib.sha256(json.dumps(depends_on, sort_keys=True).encode()).hexdigest()

    def _call(self, request: Request) -> Generator[str, None, Finished]:
        check_stop()
        metered, started = Metered(self.model, request), time.perf_counter()
        pieces, wait, failure = (piece for piece in metered), 0.0, None
        try:
            for piece in pieces:
                wait = wait or time.perf_counter() - started
                yield piece
        except MemoireError as error:
            failure = error.code
            if failure not in NO_ANSWER:
                raise
        finally:
            pieces.close()  # a call that was left half read is billed too
            usage = metered.call.usage if metered.call else None
            if usage is None and failure in (*NO_ANSWER, *_READ_BY_THE_SERVER):
                sent = tokenizer_for(priced_as(self)).chat(request.messages)
                usage = Usage(sent, 0, estimated=True)
            self.spent += [self.usage_kind(**vars(usage))] if usage else []
        assert usage is not None
        return Finished(metered.text, usage, wait, metered.end, failure)


def source_of(model: Model) -> tuple[str, str]:
    """The server and the name of a model, whatever wraps it. Neither holds a key."""
    while isinstance(model, Wrapper):
        model = model.model
    return getattr(model, "base_url", type(model).__qualname__), model.name


@contextmanager
def before_paying(check: Callable[[], None]) -> Iterator[None]:
    """Meanwhile, this thread calls `check` before each call that is not kept. It may raise."""
    token = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(token)


def kept_only() -> AbstractContextManager[None]:
    """Meanwhile, this thread pays for nothing: a call that is not kept raises `not_kept`."""

    def refuse() -> None:
        raise MemoireError("not_kept")

    return before_paying(refuse)
