"""The HTTP side of `OpenAIModel`, and the only module that imports openai."""

import weakref
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from memoire.models.openai.endpoint import PLACEHOLDER_KEY, Endpoint
from memoire.models.openai.server_errors import Fault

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
            raise Fault("server_unreachable") from error
        self._client.only_headers = dict(endpoint.headers)

    def post(self, body: dict[str, Any]) -> "Response":
        """The response once its headers are in, or a `Fault`."""
        try:
            # The raw response, because openai's stream hides whether it ended or was cut.
            raw = self._client.post(self._path, body=body, cast_to=httpx2.Response, stream=True)
        except openai.APIStatusError as error:
            answer = error.response
            if answer.has_redirect_location:
                raise Fault("server_moved", answer.headers["location"]) from error
            raise Fault(body=answer.text, status=answer.status_code) from error
        except openai.APIConnectionError as error:
            raise _fault(error.__cause__) from error
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise _fault(error) from error
        return Response(raw)


class Response:
    def __init__(self, raw: httpx2.Response) -> None:
        self._raw = raw
        self.content_type: str = raw.headers.get("content-type", "").lower()

    def chunks(self) -> Iterator[bytes]:
        try:
            yield from self._raw.iter_bytes()
        except httpx2.HTTPError as error:
            raise _fault(error) from error

    def close(self) -> None:
        self._raw.close()


class _Client(openai.OpenAI):
    """Sends our headers alone. Left to itself, it sends the environment's to any address."""

    only_headers: dict[str, str]

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        json = "application/json"
        agent = f"OpenAI/Python {openai.__version__}"
        return {"Accept": json, "Content-Type": json, "User-Agent": agent, **self.only_headers}


class _QuietURL(httpx2.URL):
    def __str__(self) -> str:
        return super().__str__().partition("?")[0]


def _keep_query_out_of_logs(request: httpx2.Request) -> None:
    # httpx logs every address, and some servers take the key in the query string.
    if request.url.query:
        request.url = _QuietURL(request.url)


def _fault(cause: BaseException | None) -> Fault:
    if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
        return Fault("server_timeout")
    if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError | httpx2.DecodingError):
        return Fault("stream_broken")
    return Fault("server_unreachable")
