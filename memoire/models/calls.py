"""Run one request on any model, and account for it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memoire.errors import MemoireError, ModelError, Note, note_on
from memoire.messages import well_formed
from memoire.models.base import Model, Purpose, Request, Usage, priced_as
from memoire.text.tokens import tokenizer_for


@dataclass(frozen=True)
class Call:
    """One line of the bill."""

    purpose: Purpose
    model: str
    usage: Usage
    seconds: float
    request: Request = field(repr=False)


class Metered:
    """Iterate for the text as it comes. `call` is set once there is something to bill."""

    def __init__(self, model: Model, request: Request, input_tokens: int | None = None) -> None:
        self._model, self._request, self._input_tokens = model, request, input_tokens
        self.text = ""
        self.call: Call | None = None

    def __iter__(self) -> Iterator[str]:
        started = time.perf_counter()
        pieces: list[str] = []
        usage = None
        given: object = self._model.stream(self._request)
        stream = iter(given) if isinstance(given, Iterable) else iter([given])
        try:
            for item in stream:
                if isinstance(item, Usage):
                    usage = item if item.input_tokens else None  # some servers report only zeros
                elif not isinstance(item, str):
                    if item is not None or given is None:
                        name, got = type(self._model).__name__, type(item).__name__
                        raise ModelError("bad_stream", model=name, got=got)
                elif item:
                    pieces.append(item)
                    yield item
        except MemoireError as error:
            if billed := error.details.get("usage"):
                self._bill(billed, started)
            raise
        finally:
            getattr(stream, "close", lambda: None)()
        self.text = well_formed("".join(pieces))
        usage = usage or self._own_count()
        self._bill(usage, started)
        if not self.text.strip():
            limit = self._request.max_tokens
            spent = limit is not None and not usage.estimated and usage.output_tokens >= limit
            raise ModelError("out_of_room" if spent else "empty_reply")

    def finish(self) -> str:
        for _ in self:
            pass
        return self.text

    def _own_count(self) -> Usage:
        tokenizer = tokenizer_for(priced_as(self._model))
        sent = self._input_tokens or tokenizer.chat(self._request.messages)
        return Usage(sent, tokenizer.count(self.text), estimated=True)

    def _bill(self, usage: Usage, started: float) -> None:
        seconds = time.perf_counter() - started
        self.call = Call(self._request.purpose, self._model.name, usage, seconds, self._request)


def cause_of(error: Exception) -> Note:
    """Why a call failed. A foreign error's text may hold a key, so only its type is named."""
    if note := note_on(error):
        return note
    if isinstance(error, MemoireError):
        return error.note
    return Note("model_failed", kind=type(error).__name__)
