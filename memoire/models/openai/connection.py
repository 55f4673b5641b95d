"""Send a request with the openai client. Out come the reply's JSON chunks, or a `RawError`."""

import time
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast
from urllib.parse import urlsplit

import httpx2
import openai

from memoire.models.openai import exchange
from memoire.models.openai.endpoint import PLACEHOLDER_KEY, Endpoint
from memoire.models.openai.server_errors import RawError

CONNECT_SECONDS = 5.0
SILENCE_SECONDS = 120.0
LOCAL_SILENCE_SECONDS = 600.0
"""A model on a laptop's processor says nothing for minutes while it reads a long prompt."""
LONGEST_SECONDS = 1800.0
"""For a whole call, since a model may write the same line for ever."""
USAGE_SECONDS = 10.0
"""From the end of a reply to its usage, and for a list of models."""


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._silence = LOCAL_SILENCE_SECONDS if endpoint.is_local else SILENCE_SECONDS
        self._query = f"?{endpoint.query}" if endpoint.query else ""
        on_loopback = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
        try:
            http = openai.DefaultHttpxClient(
                # A redirect would carry the conversation to an address that nobody chose.
                follow_redirects=False,
                # A company proxy can't reach this machine's own server.
                trust_env=not (on_loopback and endpoint.url.startswith("http:")),
                event_hooks={"request": [_prepare]},
                # Each call opens its own socket, which is how it can hang up.
                limits=httpx2.Limits(max_keepalive_connections=0),
            )
            weakref.finalize(self, http.close)
            self._client = _Client(
                base_url=endpoint.url,
                api_key=PLACEHOLDER_KEY,
                http_client=http,
                timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
                max_retries=0,
            )
        except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            # Proxy and certificate settings in the environment are read here, and may be wrong.
            raise RawError("server_unreachable") from error
        self._client.own_headers = dict(endpoint.headers)

    def post(
        self, body: dict[str, Any], written: Callable[[], int | None]
    ) -> Generator[Any, None, None]:
        """Each chunk as it arrives. A reply that was not streamed is one chunk.

        `written` tells how much the model has written, or `None` once it has finished. Only a
        change in it puts off the deadline: comments and empty chunks don't.
        """
        started = changed = time.monotonic()
        last = written()

        def deadline() -> float:
            nonlocal changed, last
            if written() != last:
                changed, last = time.monotonic(), written()
            patience = USAGE_SECONDS if last is None else self._silence
            return min(changed + patience, started + LONGEST_SECONDS)

        return exchange.received(lambda: self._chunks(body), deadline)

    def models(self) -> Any:
        def get() -> Iterator[Any]:
            with _client_errors():
                yield self._client.get("models" + self._query, cast_to=httpx2.Response).json()

        deadline = time.monotonic() + USAGE_SECONDS
        try:
            [listed] = exchange.received(get, lambda: deadline)
        except (ValueError, RecursionError) as error:
            raise RawError("not_an_api") from error
        return listed

    def _chunks(self, body: dict[str, Any]) -> Iterator[Any]:
        with _client_errors():
            stream = self._client.post(
                "chat/completions" + self._query,
                body=body,
                cast_to=object,  # plain JSON: few servers follow OpenAI's types exactly
                options={"synthesize_event_and_data": True},  # each event with its name
                stream=True,
                stream_cls=openai.Stream[Any],
            )
        http = stream.response
        http.stream = content = _Body(http)
        content_type = http.headers.get("content-type", "").lower()
        is_api = "event-stream" in content_type
        with closing(stream), _client_errors():
            try:
                if "/json" in content_type and http.read().lstrip().startswith(b"{"):
                    yield _unstreamed(http.json())
                    return
                for event in stream:
                    if event["event"] == "error":
                        raise RawError(body=event["data"])
                    is_api = True
                    yield event["data"]
                if not content.ended:  # the client stopped at [DONE]
                    return
            except (ValueError, RecursionError):  # not JSON, or not UTF-8
                pass
        raise RawError("stream_broken" if is_api else "not_an_api")


class _Body(httpx2.SyncByteStream):
    """Notes whether a response's bytes ran out: the client doesn't say whether it saw [DONE]."""

    def __init__(self, response: httpx2.Response) -> None:
        self._bytes = cast(httpx2.SyncByteStream, response.stream)
        self.ended = False

    def __iter__(self) -> Iterator[bytes]:
        yield from self._bytes
        self.ended = True

    def close(self) -> None:
        self._bytes.close()


class _Client(openai.OpenAI):
    """Sends only our headers. The base class sends those of the environment to any address."""

    own_headers: dict[str, str]

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        json = "application/json"
        agent = f"OpenAI/Python {openai.__version__}"
        return {"Accept": json, "Content-Type": json, "User-Agent": agent, **self.own_headers}


class _URLWithoutQuery(httpx2.URL):
    def __str__(self) -> str:
        return super().__str__().partition("?")[0]


def _prepare(request: httpx2.Request) -> None:
    request.extensions["trace"] = exchange.trace
    # httpx logs every address, and some servers take the key in the query string.
    if request.url.query:
        request.url = _URLWithoutQuery(request.url)


def _unstreamed(reply: dict[str, Any]) -> dict[str, Any]:
    if reply.get("choices") is None and not reply.get("error") and reply.get("object") != "error":
        raise RawError("not_an_api")
    return reply


@contextmanager
def _client_errors() -> Iterator[None]:
    """Raise what the client raises as a `RawError`."""
    try:
        yield
    except openai.APIStatusError as error:
        response = error.response
        if response.has_redirect_location:
            raise RawError("server_moved", response.headers["location"]) from error
        raise RawError(None, response.text, response.status_code, response.headers) from error
    except openai.APIConnectionError as error:
        raise _network_error(error.__cause__) from error
    except openai.APIError as error:  # sent in the middle of a stream
        raise RawError(body=error.body) from error
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise _network_error(error) from error


def _network_error(cause: BaseException | None) -> RawError:
    if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError | httpx2.DecodingError):
        return RawError("stream_broken")
    return RawError("server_unreachable")
