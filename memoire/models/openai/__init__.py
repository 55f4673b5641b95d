"""A model on any OpenAI-compatible server. In goes a `Request`; out come text and a `Usage`."""

from collections.abc import Generator, Set
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memoire.errors import BadArgumentError, ModelError, require_text
from memoire.messages import ChatMessage, well_formed
from memoire.models.base import Request, Usage
from memoire.models.openai.completion import Completion
from memoire.models.openai.endpoint import Endpoint
from memoire.models.openai.server_errors import RawError, explain, refused_fields
from memoire.models.openai.thinking import without_thinking
from memoire.text.tokens import tokenizer_for

if TYPE_CHECKING:
    from memoire.models.openai.connection import Connection, Response


class OpenAIModel:
    """The model `name` at `base_url`, which defaults to OPENAI_BASE_URL, then to OpenAI's.

    OPENAI_API_KEY is used only at that default address, and only when `api_key` is `None`:
    pass `""` to send no key at all. A failed call is not repeated; that is the caller's choice.
    """

    def __init__(
        self, name: str, *, base_url: str | None = None, api_key: str | None = None
    ) -> None:
        require_text("name", name)
        if not name.strip():
            raise BadArgumentError("blank_model")
        self.name = well_formed(name.strip())
        self.context_window: int | None = None
        """Unknown until it is assigned, or until the server states it in an overflow."""
        self._endpoint = Endpoint.resolve(base_url, api_key)
        self._refused: set[str] = set()

    @property
    def base_url(self) -> str:
        """The address without any password or query string, so that it is safe to show."""
        return self._endpoint.shown

    def __repr__(self) -> str:
        return f"OpenAIModel({self._endpoint.redact(self.name)!r}, base_url={self.base_url!r})"

    def stream(self, request: Request) -> Generator[str | Usage, None, None]:
        """The reply's text as it comes, then its `Usage`. A reply that isn't whole raises."""
        try:
            yield from self._reply(request)
            return
        except RawError as failure:
            error = explain(failure, self._endpoint, self.name)
        if error.details.get("window"):
            self.context_window = error.details["window"]
        # Raised outside the handler, to chain nothing: the server's own words may quote the key.
        raise error

    def _reply(self, request: Request) -> Generator[str | Usage, None, None]:
        has_text = False
        with closing(self._send(request)) as response:
            completion = Completion(response.chunks())
            for text in without_thinking(completion):
                has_text = True
                yield text
        if completion.refusal or completion.finish_reason == "content_filter":
            raise ModelError("model_refused", usage=completion.usage)
        if not has_text:
            code = "out_of_room" if completion.finish_reason == "length" else "empty_reply"
            raise ModelError(code, usage=completion.usage)
        yield completion.usage or self._estimated_usage(request, completion.written)

    def _send(self, request: Request) -> "Response":
        """Post the request, and post it again without any optional field that is refused."""
        if self._endpoint.is_openai and not self._endpoint.has_key:
            raise ModelError("no_key", address=self.base_url)
        refused = self._refused.copy()
        while True:  # each round drops at least one of four fields
            body = self._body(request, refused)
            try:
                response = self._connection.post(body)
            except RawError as failure:
                if not (fields := refused_fields(failure, body)):
                    raise
                refused |= fields
            else:
                self._refused.update(refused)  # remembered only once the request works without them
                return response

    def _body(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.name,
            "messages": [*map(_well_formed_message, request.messages)],
        }
        if "stream" not in refused:
            body["stream"] = True
            if "stream_options" not in refused:
                body["stream_options"] = {"include_usage": True}
        # Elsewhere the old name goes first, since a server may ignore the new one in silence.
        limits = ["max_tokens", "max_completion_tokens"]
        if self._endpoint.is_openai:
            limits.reverse()
        limit = next((name for name in limits if name not in refused), None)
        if limit and request.max_tokens is not None:
            body[limit] = request.max_tokens
        return body

    def _estimated_usage(self, request: Request, written: str) -> Usage:
        tokenizer = tokenizer_for(self.name)
        return Usage(tokenizer.chat(request.messages), tokenizer.count(written), estimated=True)

    @cached_property
    def _connection(self) -> "Connection":
        # Importing openai is slow, and the keyless app never needs it.
        from memoire.models.openai.connection import Connection

        return Connection(self._endpoint)


def _well_formed_message(message: ChatMessage) -> ChatMessage:
    content = message.get("content")
    return message | {"content": well_formed(content)} if isinstance(content, str) else message
