"""Run one request on any model. Out come its answer, how it ended, and what it cost."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from memoire.errors import MemoireError, ModelError, Note, note_on
from memoire.messages import well_formed
from memoire.models.base import Model, Purpose, Request, Usage, is_simulated, priced_as
from memoire.models.stopping import check_stop
from memoire.models.thinking import answer_in
from memoire.text.tokens import tokenizer_for

End = Literal["whole", "cut", "refused", "limited", "stopped", "failed"]
"""`cut` is by the output limit; `limited` is by a rate limit, the credit or a cap."""

_ENDS: dict[str, End] = {
    "out_of_room": "cut",
    "model_refused": "refused",
    "stopped": "stopped",
    **dict.fromkeys(("rate_limit", "no_credit", "cap_visitor", "cap_day"), "limited"),
}


@dataclass(frozen=True)
class Call:
    """One line of the bill."""

    purpose: Purpose
    model: str
    usage: Usage
    seconds: float
    request: Request = field(repr=False)
    end: End = "whole"
    text: str = field(default="", repr=False)


class Metered:
    """Iterate for the text as it comes. However that ends, `end` is then set.

    So is `call`, if there is something to bill. `text` is the answer alone: it is shorter than
    the pieces when only a closing tag showed that the first of them were reasoning.
    """

    def __init__(self, model: Model, request: Request, input_tokens: int | None = None) -> None:
        self._model, self._request, self._input_tokens = model, request, input_tokens
        self._pieces: list[str] = []
        self._usage: Usage | None = None
        self.text = ""
        self.end: End | None = None
        self.call: Call | None = None

    def __iter__(self) -> Iterator[str]:
        started = time.perf_counter()
        end: End = "stopped"  # unless the caller reads to the end
        try:
            yield from self._read()
            end = self._judge()
        except Exception as error:
            end = "failed"
            if isinstance(error, MemoireError):
                end = _ENDS.get(error.code, end)
                self._usage = error.details.get("usage") or self._usage
            raise
        finally:
            self.end = end
            if self._usage or self._pieces:
                usage, seconds = self._usage or self._own_count(), time.perf_counter() - started
                request, name = self._request, self._model.name
                self.call = Call(request.purpose, name, usage, seconds, request, end, self.text)

    def finish(self) -> str:
        for _ in self:
            pass
        return self.text

    def _read(self) -> Iterator[str]:
        check_stop()
        given: object = self._model.stream(self._request)
        stream = iter(given) if isinstance(given, Iterable) else iter([given])
        try:
            for item in stream:
                if isinstance(item, Usage):
                    self._usage = item
                elif not isinstance(item, str):
                    if item is not None or given is None:
                        name, got = type(self._model).__name__, type(item).__name__
                        raise ModelError("bad_stream", model=name, got=got)
                elif item:
                    if self._pieces:  # a reply that came in one piece is paid for: keep it
                        check_stop()
                    self._pieces.append(item)
                    yield item
        finally:
            getattr(stream, "close", lambda: None)()

    def _judge(self) -> End:
        """For a stream that ended without an error. One with no answer in it raises."""
        text = well_formed("".join(self._pieces))
        self.text = text if is_simulated(self._model) else answer_in(text)
        given, limit = self._usage, self._request.max_tokens
        cut = given.cut if given else None
        # Some servers report only zeros.
        usage = self._usage = given if given and given.input_tokens else self._own_count(cut)
        if cut is None:
            cut = limit is not None and not usage.estimated and usage.output_tokens >= limit
        if not self.text.strip():
            raise ModelError("out_of_room" if cut else "empty_reply")
        return "cut" if cut else "whole"

    def _own_count(self, cut: bool | None = None) -> Usage:
        tokenizer = tokenizer_for(priced_as(self._model))
        sent = self._input_tokens or tokenizer.chat(self._request.messages)
        return Usage(sent, tokenizer.count("".join(self._pieces)), estimated=True, cut=cut)


def cause_of(error: Exception) -> Note:
    """Why a call failed. A foreign error's text may hold a key, so only its type is named."""
    if note := note_on(error):
        return note
    if isinstance(error, MemoireError):
        return error.note
    return Note("model_failed", kind=type(error).__name__)
