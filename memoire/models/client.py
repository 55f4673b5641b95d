"""`Client` makes every call to a model. It caches, caps, retries, stops and counts them.

calling = Client.of(model).call(request)
for piece in calling: ...        # or calling.finish()
calling.text, calling.call       # the answer, and its line of the bill
"""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from memoire.errors import MemoireError, ModelError, Note
from memoire.messages import well_formed
from memoire.models.base import Model, Request, Usage, context_window, is_simulated, overflow
from memoire.models.call_cache import CachedCall, CallCache, key_of_call
from memoire.models.calls import Call, End, Ledger
from memoire.models.caps import Cap
from memoire.models.prices import Price, listed_price
from memoire.models.stopping import announce_call, check_stop, pause
from memoire.models.thinking import answer_in
from memoire.text.tokens import priced_as, tokenizer_of

NO_ANSWER = ("model_refused", "empty_reply", "out_of_room")
"""The errors of a call that the model finished, with nothing to use."""
_BILLED_FAILURES = (*NO_ANSWER, "stopped", "server_timeout", "stream_broken")
"""The server has read the request, even if it gave no usage."""
_ENDS: dict[str, End] = {
    "out_of_room": "cut",
    "model_refused": "refused",
    "stopped": "stopped",
    **dict.fromkeys(("rate_limit", "no_credit", "cap_visitor", "cap_day"), "limited"),
}
PAUSES = (1.0, 4.0, 15.0)
"""The seconds before each retry."""
LONGEST_PAUSE = 300.0
"""A server that asks for more has run out of an hour's or a day's quota."""
USUAL_REPLY = 150
"""In tokens, for a forecast."""

_log = logging.getLogger("memoire")

OnMiss = Literal["call", "refuse", "make_up"]


@dataclass(frozen=True)
class Client:
    """A model, and the rules for calling it. It is a `Model` too, so a `Memory` takes one."""

    model: Model
    window: int | None = None
    """A context window to enforce, in place of the model's own."""
    cap: Cap | None = None
    retries: bool = False
    """Whether to wait and try again after a rate limit or a server's error."""
    cache: CallCache | None = None
    reuses: bool = True
    """Whether to answer from the cache. If not, calls are only added to it."""
    on_miss: OnMiss = "call"
    """For a request that is not cached: `refuse` raises `not_kept`; `make_up` is for a forecast."""
    price: Price | None = field(default=None, compare=False)
    """By default, a real model's listed one."""
    ledger: Ledger = field(default_factory=Ledger, compare=False)
    """Each call that was really made, and none that came from the cache."""

    @classmethod
    def of(cls, model: Model) -> "Client":
        return model if isinstance(model, Client) else cls(model)

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def priced_as(self) -> str:
        return priced_as(self.model)

    @property
    def context_window(self) -> int | None:
        return self.window or context_window(self.model)

    @property
    def base_url(self) -> str | None:
        return getattr(self.model, "base_url", None)

    @property
    def simulated(self) -> bool:
        return is_simulated(self.model)

    def call(self, request: Request, input_tokens: int | None = None) -> "Calling":
        """Give `input_tokens` if they are known, so that they are not counted again."""
        return Calling(self, request, input_tokens)

    def stream(self, request: Request) -> Iterator[str | Usage]:
        calling = self.call(request)
        yield from calling
        assert calling.call is not None
        yield calling.call.usage

    def cached_only(self) -> "Client":
        """A copy that pays for nothing."""
        return replace(self, on_miss="refuse")

    def rehearsing(self, ledger: Ledger) -> "Client":
        """A copy that calls no server, and writes in `ledger` the calls that it would make."""
        if self.simulated:
            return self
        cache = CallCache(behind=self.cache if self.reuses else None)
        return replace(self, on_miss="make_up", cache=cache, reuses=True, ledger=ledger)

    def forecast(self, work: Callable[["Client"], object]) -> Ledger:
        """About the calls that this work would pay for."""
        expected = Ledger()
        work(self.rehearsing(expected))
        return expected


class Calling:
    """One call under way. Iterate for the text as it comes.

    However that ends, `end` is then set. So is `call`, if there is something to bill. `text` is
    the answer alone: it is shorter than the pieces when only a closing tag showed that the first
    of them were reasoning.
    """

    def __init__(self, client: Client, request: Request, input_tokens: int | None) -> None:
        self._client, self._request, self._input_tokens = client, request, input_tokens
        self._key = key_of_call(client.model, request) if client.cache else ""
        self.text = ""
        self.end: End | None = None
        self.call: Call | None = None

    def finish(self) -> str:
        for _ in self:
            pass
        return self.text

    def forget(self) -> None:
        """The reply was of no use: take it out of the cache, so that the next run asks again."""
        if self._client.cache:
            self._client.cache.forget(self._key)

    def __iter__(self) -> Iterator[str]:
        client, cache = self._client, self._client.cache
        check_stop()
        if client.window and self._sent() > client.window:
            raise overflow(self._sent(), client.window)
        if cache is None or not client.reuses:
            yield from self._new()
            return
        if client.on_miss == "refuse" and not cache.get(self._key):
            raise MemoireError("not_kept")
        with cache.alone_on(self._key):
            cached = cache.get(self._key)
            yield from self._reused(cached) if cached else self._new()

    def _reused(self, cached: CachedCall) -> Iterator[str]:
        self.text, self.end = cached.text, cached.end
        self.call = self._line(cached.usage, cached.end, 0, cached.wait)
        if cached.failure:
            raise ModelError(cached.failure, usage=cached.usage)
        yield cached.text

    def _new(self) -> Iterator[str]:
        """Make the call, and cache it if the model finishes it."""
        try:
            yield from self._with_retries() if self._client.retries else self._attempt()
        except MemoireError as error:
            if error.code in NO_ANSWER and error.code != "empty_reply":  # that may be a hiccup
                self._put_in_cache(error.code)
            self.end = _ENDS.get(error.code, "failed")  # it may have been stopped between two tries
            raise
        self._put_in_cache(None)

    def _put_in_cache(self, failure: str | None) -> None:
        client, call = self._client, self.call
        if client.cache and call and (client.reuses or call.end == "whole"):
            cached = CachedCall(self.text, call.usage, call.wait, call.end, failure)
            client.cache.put(self._key, cached)

    def _with_retries(self) -> list[str]:
        """The reply is held until it is whole, since a part of one that fails must not show."""
        for seconds in PAUSES:
            try:
                return list(self._attempt())
            except MemoireError as error:
                limited, asked = error.code == "rate_limit", error.details.get("retry_after") or 0
                passing = limited or (error.details.get("status") or 0) >= 500
                if not passing or asked > LONGEST_PAUSE:
                    raise
            wait = max(seconds, math.ceil(asked))
            why = Note("waiting_rate_limit" if limited else "waiting_retry", seconds=round(wait))
            _log.warning("%s", why)
            pause(wait, why)
        return list(self._attempt())

    def _attempt(self) -> Iterator[str]:
        """One call to the model, which goes in the ledger however it ends."""
        if not self._client.simulated:
            announce_call()
        pieces: list[str] = []
        usage: Usage | None = None
        end: End = "stopped"  # unless the caller reads to the end
        started, wait, billed = time.perf_counter(), 0.0, False
        items = self._items()
        try:
            for item in items:
                if isinstance(item, Usage):
                    usage = item
                    continue
                if pieces:  # a reply that came in one piece is paid for: keep it
                    check_stop()
                wait = wait or time.perf_counter() - started
                pieces.append(item)
                yield item
            usage = self._complete(usage, pieces)
            self._read_answer(pieces, usage)
            end = "cut" if usage.cut else "whole"
        except Exception as error:
            end = "failed"
            if isinstance(error, MemoireError):
                end, billed = _ENDS.get(error.code, end), error.code in _BILLED_FAILURES
                usage = error.details.get("usage") or usage
            raise
        finally:
            items.close()  # this hangs up
            self.end = end
            if usage or pieces or billed:
                usage = usage or self._complete(None, pieces)
                self.call = self._line(usage, end, time.perf_counter() - started, wait)
                self._client.ledger.append(replace(self.call, request=None))

    def _items(self) -> Generator[str | Usage, None, None]:
        """What the model yields, checked, since it may be a user's own."""
        client, request = self._client, self._request
        given: object
        if client.on_miss == "make_up":  # each of these words is one token
            given = ["and " * (request.max_tokens or USUAL_REPLY)]
        elif client.cap:
            given = client.cap.stream(client.model, request)
        else:
            given = client.model.stream(request)
        stream = iter(given) if isinstance(given, Iterable) else iter([given])
        try:
            for item in stream:
                if isinstance(item, str | Usage):
                    if item:
                        yield item
                elif item is not None or given is None:
                    name, got = type(client.model).__name__, type(item).__name__
                    raise ModelError("bad_stream", model=name, got=got)
        finally:
            getattr(stream, "close", lambda: None)()

    def _complete(self, given: Usage | None, pieces: list[str]) -> Usage:
        """The server's usage, or else our own count; and whether the reply was cut."""
        cut, limit = given.cut if given else None, self._request.max_tokens
        if not (given and given.input_tokens):  # some servers report only zeros
            written = tokenizer_of(self._client).count("".join(pieces))
            return Usage(self._sent(), written, estimated=True, cut=cut)
        if cut is None and limit is not None and not given.estimated:
            return replace(given, cut=given.output_tokens >= limit)
        return given

    def _read_answer(self, pieces: list[str], usage: Usage) -> None:
        text = well_formed("".join(pieces))
        self.text = text if self._client.simulated else answer_in(text)
        if not self.text.strip():
            raise ModelError("out_of_room" if usage.cut else "empty_reply")

    def _sent(self) -> int:
        if not self._input_tokens:
            self._input_tokens = tokenizer_of(self._client).chat(self._request.messages)
        return self._input_tokens

    def _line(self, usage: Usage, end: End, seconds: float, wait: float) -> Call:
        client, request = self._client, self._request
        price = client.price or (None if client.simulated else listed_price(client))
        cost = price.of_usage(usage) if price else None
        return Call(request.purpose, client.name, usage, cost, seconds, end, wait, request)
