"""Send a request with the openai client. Out come the reply's JSON chunks, or a `RawError`."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import urlsplit

import httpx2
import openai

from memoire.models.openai.endpoint import PLACEHOLDER_KEY, Endpoint
from memoire.models.openai.server_errors import RawError

CONNECT_SECONDS = 5.0
SILENCE_SECONDS = 120.0
LOCAL_SILENCE_SECONDS = 600.0
"""A model on a laptop's processor says nothing for minutes while it reads a long prompt."""


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        silence = LOCAL_SILENCE_SECONDS if endpoint.is_local else SILENCE_SECONDS
        self._path = "chat/completions" + (f"?{endpoint.query}" if endpoint.query else "")
        on_loopback = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
        try:
            http = openai.DefaultHttpxClient(
                # A redirect would carry the conversation to an address that nobody chose.
                follow_redirects=False,
                # A company proxy can't reach this machine's own server.
                trust_env=not (on_loopback and endpoint.url.startswith("http:")),
                event_hooks={"request": [_keep_query_out_of_logs]},
            )
            weakref.finalize(self, http.close)
            self._client = _Client(
                base_url=endpoint.url,
                api_key=PLACEHOLDER_KEY,
                http_client=http,
                timeout=openai.Timeout(silence, connect=CONNECT_SECONDS),
                max_retries=0,
            )
        except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            # Proxy and certificate settings in the environment are read here, and may be wrong.
            raise RawError("server_unreachable") from error
        self._client.own_headers = dict(endpoint.headers)

    def post(self, body: dict[str, Any]) -> "Response":
        """Return as soon as the response's headers have arrived."""
        with _client_errors():
            stream = self._client.post(
                self._path,
                body=body,
                cast_to=object,  # plain JSON: few servers follow OpenAI's types exactly
                options={"synthesize_event_and_data": True},  # each event with its name
                stream=True,
                stream_cls=openai.Stream[Any],
            )
        return Response(stream)


class Response:
    def __init__(self, stream: openai.Stream[Any]) -> None:
        self._stream = stream
        self._http = stream.response
        self._http.stream = self._body = _Body(self._http)

    def chunks(self) -> Iterator[Any]:
        """Each chunk as it arrives. A reply that was not streamed is one chunk."""
        content_type = self._http.headers.get("content-type", "").lower()
        is_api = "event-stream" in content_type
        with _client_errors():
            try:
                if "/json" in content_type and self._http.read().lstrip().startswith(b"{"):
                    yield _unstreamed(self._http.json())
                    return
                for event in self._stream:
                    if event["event"] == "error":
                        raise RawError(body=event["data"])
                    is_api = True
                    yield event["data"]
                if not self._body.ended:  # the client stopped at [DONE]
                    return
            except (ValueError, RecursionError):  # not JSON, or not UTF-8
                pass
        raise RawError("stream_broken" if is_api else "not_an_api")

    def close(self) -> None:
        self._stream.close()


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


def _keep_query_out_of_logs(request: httpx2.Request) -> None:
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
        raise RawError(body=response.text, status=response.status_code) from error
    except openai.APIConnectionError as error:
        raise _network_error(error.__cause__) from error
    except openai.APIError as error:  # sent in the middle of a stream
        raise RawError(body=error.body) from error
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise _network_error(error) from error


def _network_error(cause: BaseException | None) -> RawError:
    if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
        return RawError("server_timeout")
    if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError | httpx2.DecodingError):
        return RawError("stream_broken")
    return RawError("server_unreachable")
