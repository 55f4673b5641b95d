"""Find the cause in a server's error response, and return a `ModelError` that explains it."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from memoire.errors import ModelError, Note
from memoire.messages import well_formed
from memoire.models.base import overflow
from memoire.models.openai.endpoint import Endpoint

_SEARCHED_CHARACTERS = 4000
_SHOWN_CHARACTERS = 200


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context_length_exceeded|exceed_context_size|max(imum)?.(context|prompt|model).len",
    r"(exceed|greater than|longer than|larger than|overflow).{0,40}context.(size|len|window|limit)",
    r"context.(size|length|window).{0,20}exceed|context length of only|n_keep.{0,20}n_ctx",
    r"(prompt|input) (is )?too long|input token count.{0,30}exceeds|request too large",
    r"reduce the length of the messages|model's context length is only",
)
_WINDOW = _any_of(
    r"\bn_ctx\W{1,3}(\d+)",  # llama.cpp, LM Studio
    r"(?:context|prompt|model) (?:length|size|window) (?:is |of |\()(?:only )?(\d+)",  # OpenAI
    r"(\d+) maximum",  # Mistral, Anthropic
    r"tokens allowed \(?(\d+)",  # Gemini
    r"limit of (\d+)",
)
_TOKENS = _any_of(
    r"\b(?:n_prompt_tokens|n_keep)\W{1,3}(\d+)",
    r"(?:resulted in|requested(?: about)?|request has|contains(?: at least)?|you passed) (\d+)",
    r"(?:keep the first|too long:) (\d+)",
    r"(?:token count|request|requested tokens|input) \((\d+)",
)
_NO_CREDIT = _any_of(r"insufficient.(quota|credit|balance|funds)|credit balance|billing_hard_limit")
_RATE_LIMIT = _any_of(r"rate.?limit|too many requests|resource_exhausted")
_WRONG_KEY = _any_of(
    r"(invalid|incorrect|missing|a valid).{0,3}api.?key|api.?key.(not.valid|invalid|expired)",
    r"authentication_error",
)
_UNKNOWN_MODEL = _any_of(
    r"\bmodels?[\W_].{0,120}(not.found|not exist|decommissioned)|no models? loaded",
    r"(unknown|invalid|no such|not a valid|access to).model|not_found_error.{0,40}model",
)
_STRICT_TURNS = _any_of(
    r"must alternate|should alternate|roles? .{0,40}alternat|alternat.{0,40}(roles|user)",
    r"first .{0,30}message must .{0,30}user|(start|begin) with a user|successive user",
)
_NO_ROUTE = _any_of(r"unexpected endpoint")
_OUT_OF_ROOM = _any_of(r"output limit was reached")
_FILTERED = _any_of(r"content.(filter|policy|management)|flagged")
_BAD_VALUE = _any_of(r"too (large|small|high|low)|at (most|least)|(less|greater).than|range|[<>]=")
_OPTIONAL_FIELDS = {
    "stream_options": _any_of(r"stream.?options|include_usage"),
    "max_tokens": _any_of(r"\bmax_tokens"),
    "max_completion_tokens": _any_of(r"max_completion_tokens"),
    "stream": _any_of(r"param: stream\b|streaming is not supported"),
}
_SUGGESTION = _any_of(r"\b(use|try|did you mean) \W?max_\w+")


class RawError(Exception):
    """A failure before it is explained. It may quote the key, so it never leaves `OpenAIModel`.

    It has a `code` when its cause is plain; otherwise `status` and `body` are the server's.
    """

    def __init__(self, code: str | None = None, body: Any = "", status: int | None = None) -> None:
        super().__init__()
        if isinstance(body, str):
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
        self.code = code
        self.is_page = isinstance(body, str) and body.lstrip().startswith("<")
        fields = [] if self.is_page else list(_fields(body))
        self.text = "\n".join(f"{name}: {value}" for name, value in fields)[:_SEARCHED_CHARACTERS]
        said = (
            value for name, value in fields if name in ("", "message", "error", "detail", "msg")
        )
        self.message = next(said, "")
        # An error inside a stream comes after the status 200, and may carry its own.
        stated = re.search(r"^(?:code|status): ([45]\d\d)$", self.text, re.MULTILINE)
        self.status = status or (int(stated[1]) if stated else None)


def refused_fields(failure: RawError, sent: Collection[str]) -> set[str]:
    """The fields of the request that the server doesn't know, and that we can do without."""
    if failure.status not in (400, 422) or _code(failure) != "server_error":
        return set()
    text = _SUGGESTION.sub("", failure.text)
    named = {name for name, wording in _OPTIONAL_FIELDS.items() if wording.search(text)}
    if _BAD_VALUE.search(text):  # the limit is known, and only its value is refused
        named -= {"max_tokens", "max_completion_tokens"}
    return named.intersection(sent)


def explain(failure: RawError, endpoint: Endpoint, model: str) -> ModelError:
    code, address = _code(failure), endpoint.shown
    match code:
        case "context_overflow":
            return overflow(_number(_TOKENS, failure.text), _number(_WINDOW, failure.text))
        case "wrong_key" if not endpoint.has_key:
            return ModelError("no_key", address=address)
        case "unknown_model":
            return ModelError(code, address=address, model=endpoint.redact(model))
        case "out_of_room" | "model_refused":
            return ModelError(code, usage=None)
        case "server_moved":
            target = re.sub(r"(?<=//)[^/]*@|[?#].*", "", failure.message)
            target = target.removesuffix("/chat/completions")
            return ModelError(code, address=address, target=_safe_excerpt(target, endpoint))
        case "server_error":
            said = [str(failure.status or ""), _safe_excerpt(failure.message, endpoint)]
            cause = ", ".join(filter(None, said)) or Note("no_cause_given")
            return ModelError(code, address=address, cause=cause, status=failure.status)
    return ModelError(code, address=address)


def _code(failure: RawError) -> str:
    """The error's code. Its text counts more than its status, since servers disagree on those."""
    text, status = failure.text, failure.status
    if failure.code:
        return failure.code
    if status == 402 or _NO_CREDIT.search(text):
        return "no_credit"
    if status == 413 or _OVERFLOW.search(text):
        return "context_overflow"
    if status == 429 or _RATE_LIMIT.search(text):
        return "rate_limit"
    if status == 401 or _WRONG_KEY.search(text):
        return "wrong_key"
    if _STRICT_TURNS.search(text):
        return "strict_turns"
    if _UNKNOWN_MODEL.search(text):
        return "unknown_model"
    if _OUT_OF_ROOM.search(text):
        return "out_of_room"
    if _FILTERED.search(text):
        return "model_refused"
    if status == 403 and not failure.is_page and not re.search("country|region", text):
        return "wrong_key"
    if status in (404, 405, 501) or _NO_ROUTE.search(text):
        return "not_an_api"
    return "server_error"


def _fields(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every named value of an error, however the server nests them."""
    if depth > 8 or name == "input":  # validators echo the request, whose words would mislead
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, key, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name, depth + 1)
    elif value not in (None, ""):
        yield name, str(value)


def _number(wording: re.Pattern[str], text: str) -> int | None:
    found = wording.search(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return int(next(filter(None, found.groups()))) if found else None


def _safe_excerpt(text: str, endpoint: Endpoint) -> str:
    # Redacted before it is shortened, or the cut could leave the start of a key unrecognized.
    line = " ".join(endpoint.redact(well_formed(text[:_SEARCHED_CHARACTERS])).split()).rstrip(".")
    return line if len(line) <= _SHOWN_CHARACTERS else line[:_SHOWN_CHARACTERS] + "…"
