"""A model on any OpenAI-compatible server. In goes a `Request`; out come text and a `Usage`."""

from collections.abc import Generator, Set
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memoire.errors import BadArgumentError, MemoireError, ModelError, require_text
from memoire.messages import ChatMessage, well_formed
from memoire.models.base import Request, Usage
from memoire.models.openai.completion import Completion
from memoire.models.openai.endpoint import Endpoint
from memoire.models.openai.server_errors import RawError, explain, refused_options
from memoire.models.thinking import without_thinking
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for

if TYPE_CHECKING:
    from memoire.models.openai.connection import Connection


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
            raise BadArgumentError("blank_model", example=DEFAULT_MODEL)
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

    def named(self, name: str) -> "OpenAIModel":
        """Another model of the same server, called with the same key."""
        other = OpenAIModel(name, base_url=self.base_url)
        other._endpoint = self._endpoint
        return other

    def offered(self) -> list[str]:
        """The names of the models that the server lists, in alphabetical order."""
        try:
            self._require_key()
            listed = self._connection.models()
            listed = listed.get("data", listed) if isinstance(listed, dict) else listed
            if not isinstance(listed, list | None):
                raise RawError("not_an_api")
            names = (model.get("id") for model in listed or () if isinstance(model, dict))
            return sorted({well_formed(name) for name in names if name and isinstance(name, str)})
        except RawError as failure:
            error = explain(failure, self._endpoint, self.name)
        raise error

    def stream(self, request: Request) -> Generator[str | Usage, None, None]:
        """The reply's text as it comes, then its `Usage`, which says if the limit cut it.

        A failure raises, with what was billed in `details["usage"]` if we can tell.
        """
        completion = Completion()
        error: MemoireError
        try:
            has_text = yield from self._reply(request, completion)
        except RawError as failure:
            error = explain(failure, self._endpoint, self.name)
        except MemoireError as stopped:
            error = stopped
        else:
            usage = self._usage(request, completion)
            if completion.refusal or completion.finish_reason == "content_filter":
                raise ModelError("model_refused", usage=usage)
            if not has_text:
                raise ModelError("out_of_room" if usage.cut else "empty_reply", usage=usage)
            yield usage
            return
        if completion.usage or completion.written:
            error.details["usage"] = self._usage(request, completion)
        if error.details.get("window"):
            self.context_window = error.details["window"]
        # Raised outside the handler, to chain nothing: the server's own words may quote the key.
        raise error

    def _reply(self, request: Request, completion: Completion) -> Generator[str, None, bool]:
        """Post the request, and post it again without any optional part that is refused."""
        self._require_key()
        refused, has_text = self._refused.copy(), False
        while True:  # each round gives up at least one of a few options
            body = self._body(request, refused)
            try:
                with closing(self._connection.post(body, completion.progress)) as chunks:
                    for text in without_thinking(completion.text(chunks)):
                        has_text = True
                        yield text
            except RawError as failure:
                if completion.written or not (options := refused_options(failure, body) - refused):
                    raise
                refused |= options
            else:
                self._refused.update(refused)  # remembered only once the request works without them
                return has_text

    def _require_key(self) -> None:
        if self._endpoint.is_openai and not self._endpoint.has_key:
            raise ModelError("no_key", address=self.base_url)

    def _body(self, request: Request, refused: Set[str]) -> dict[str, Any]:
        messages = [*map(_well_formed_message, request.messages)]
        body: dict[str, Any] = {
            "model": self.name,
            "messages": _without_system_role(messages) if "system" in refused else messages,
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
        if request.purpose != "answer" and "reasoning_effort" not in refused:
            body["reasoning_effort"] = "low" if "no_reasoning" in refused else "none"
        return body

    def _usage(self, request: Request, completion: Completion) -> Usage:
        if completion.usage:
            return replace(completion.usage, cut=completion.cut)
        tokenizer = tokenizer_for(self.name)
        written = tokenizer.count("".join(completion.written))
        return Usage(tokenizer.chat(request.messages), written, estimated=True, cut=completion.cut)

    @cached_property
    def _connection(self) -> "Connection":
        # Importing openai is slow, and the keyless app never needs it.
        from memoire.models.openai.connection import Connection

        return Connection(self._endpoint)


def _without_system_role(messages: list[ChatMessage]) -> list[ChatMessage]:
    """The system's text opens the first user message instead."""
    texts = [m["content"] for m in messages if m["role"] == "system"]
    rest = [m for m in messages if m["role"] != "system"]
    if texts and rest and rest[0]["role"] == "user":
        texts.append(rest.pop(0)["content"] or "")
    return [{"role": "user", "content": "\n\n".join(texts)}, *rest] if texts else rest


def _well_formed_message(message: ChatMessage) -> ChatMessage:
    content = message.get("content")
    return message | {"content": well_formed(content)} if isinstance(content, str) else message
