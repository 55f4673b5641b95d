"""Find the cause in a server's error response, and return a `ModelError` that explains it."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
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
_RATE_LIMIT = _any_of(r"rate.?limit|too many requests|resource_exhausted|tokens per (min|day)")
_TRY_AGAIN = _any_of(r"(?:try again|retry) in (?:(\d+)h)?(?:(\d+)m)?(\d+(?:\.\d+)?) ?s")
_WRONG_KEY = _any_of(
    r"(invalid|incorrect|missing|a valid).{0,3}api.?key|api.?key.(not.valid|invalid|expired)",
    r"authentication_error",
)
_UNKNOWN_MODEL = _any_of(
    r"\bmodels?[\W_].{0,120}(not.found|not exist)|no models? loaded",
    r"(unknown|invalid|no such|not a valid|access to).model|not_found_error.{0,40}model",
)
_RETIRED = _any_of(
    r"\bmodels?[\W_].{0,120}(decommissioned|(been|is|was) (deprecated|retired|shut down))",
    r"\bmodels?[\W_].{0,120}(no longer (available|supported)|end of (its )?life)",
    r"model_(decommissioned|deprecated|retired)",
)
_OWN_REASON = _any_of(r"no endpoints|v1/(responses|completions)|not a chat model")
_STRICT_TURNS = _any_of(
    r"must alternate|should alternate|roles? .{0,40}alternat|alternat.{0,40}(roles|user)",
    r"first .{0,30}message must .{0,30}user|(start|begin) with a user|successive user",
)
_NO_SYSTEM_ROLE = _any_of(
    r"\b(system|developer)\W{1,3}(role|message|prompt|instruction).{0,40}(not|n't|unsupported)",
    r"(not|n't) (support|allow|accept).{0,30}\bsystem|(unsupported|invalid|unknown).{0,30}\bsystem",
    r"role\W{1,3}system.{0,30}not|only .?user.? and .?(assistant|model)|'user' or 'assistant'",
)
_REASONING = _any_of(r"reasoning|thinking")
_UNKNOWN_FIELD = _any_of(r"unrecognized|(unknown|unsupported) (param|field|name)|extra.(inp|forb)")
_NO_ROUTE = _any_of(r"unexpected endpoint")
_NO_REASON = _any_of(
    r"^\W*(404\W*)?((page|file|route|resource|path) )?(not found|method not allowed|404)?\W*$",
    r"(invalid|unknown)( request)? (url|path|route)|cannot (post|get)|no route|route .*not found",
)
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

    def __init__(
        self,
        code: str | None = None,
        body: Any = "",
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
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
        if upstream := next(
            (RawError(body=value) for name, value in fields if name == "raw"), None
        ):
            # OpenRouter passes on the error of the provider behind it.
            self.message = ": ".join(filter(None, [self.message, upstream.message]))
        # An error inside a stream comes after the status 200, and may carry its own.
        stated = re.search(r"^(?:code|status): ([45]\d\d)$", self.text, re.MULTILINE)
        self.status = status or (int(stated[1]) if stated else None)
        self.retry_after = _seconds_to_wait((headers or {}).get("retry-after", ""), self.text)


def refused_options(failure: RawError, sent: Mapping[str, Any]) -> set[str]:
    """What the server doesn't take in this request, and that we can do without.

    Each is a field's name, "system" for that role, or "no_reasoning" for an effort of "none".
    """
    code, text = _code(failure), _SUGGESTION.sub("", failure.text)
    has_system = any(message["role"] == "system" for message in sent["messages"])
    if has_system and code in ("server_error", "strict_turns") and _NO_SYSTEM_ROLE.search(text):
        return {"system"}
    if code == "strict_turns" and [m["role"] for m in sent["messages"][:2]] == ["system", "user"]:
        return {"system"}  # some templates count the system's turn as out of order
    if failure.status not in (400, 422) or code != "server_error":
        return set()
    named = {name for name, wording in _OPTIONAL_FIELDS.items() if wording.search(text)}
    if _BAD_VALUE.search(text):  # the limit is known, and only its value is refused
        named -= {"max_tokens", "max_completion_tokens"}
    named &= sent.keys()
    if "reasoning_effort" in sent and (_REASONING.search(text) or not named):
        may_take_low = _REASONING.search(text) and not _UNKNOWN_FIELD.search(text)
        first = sent["reasoning_effort"] == "none"
        named.add("no_reasoning" if first and may_take_low else "reasoning_effort")
    return named


def explain(failure: RawError, endpoint: Endpoint, model: str) -> ModelError:
    code, address = _code(failure), endpoint.shown
    match code:
        case "context_overflow":
            return overflow(_number(_TOKENS, failure.text), _number(_WINDOW, failure.text))
        case "wrong_key" if not endpoint.has_key:
            return ModelError("no_key", address=address)
        case "unknown_model":
            why = Note("model_retired" if _RETIRED.search(failure.text) else "model_misnamed")
            return ModelError(code, address=address, model=endpoint.redact(model), why=why)
        case "rate_limit":
            wait = failure.retry_after
            delay = Note("for_seconds", seconds=math.ceil(wait)) if wait else Note("for_a_moment")
            too_large = failure.status == 413
            return ModelError(
                code, address=address, delay=delay, retry_after=wait, too_large=too_large
            )
        case "out_of_room" | "model_refused":
            return ModelError(code, usage=None)
        case "server_moved":
            target = re.sub(r"(?<=//)[^/]*@|[?#].*", "", failure.message)
            target = target.removesuffix("/chat/completions")
            return ModelError(code, address=address, target=_safe_excerpt(target, endpoint))
        case "server_error":
            said = [str(failure.status or ""), _safe_excerpt(failure.message, endpoint)]
            cause = ", ".join(filter(None, said)) or Note("no_cause_given")
            status, wait = failure.status, failure.retry_after
            return ModelError(code, address=address, cause=cause, status=status, retry_after=wait)
    return ModelError(code, address=address)


def _code(failure: RawError) -> str:
    """The error's code. Its text counts more than its status, since servers disagree on those."""
    text, status = failure.text, failure.status
    if failure.code:
        return failure.code
    if status == 402 or _NO_CREDIT.search(text):
        return "no_credit"
    if _RATE_LIMIT.search(text):  # before the overflow: Groq says "request too large" of a quota
        return "rate_limit"
    if status == 413 or _OVERFLOW.search(text):
        return "context_overflow"
    if status == 429:
        return "rate_limit"
    if status == 401 or _WRONG_KEY.search(text):
        return "wrong_key"
    if _STRICT_TURNS.search(text):
        return "strict_turns"
    if _OWN_REASON.search(text):
        return "server_error"
    if _UNKNOWN_MODEL.search(text) or _RETIRED.search(text):
        return "unknown_model"
    if _OUT_OF_ROOM.search(text):
        return "out_of_room"
    if _FILTERED.search(text):
        return "model_refused"
    if status == 403 and not failure.is_page and not re.search("country|region", text):
        return "wrong_key"
    if (status in (404, 405, 501) and _NO_REASON.search(failure.message)) or _NO_ROUTE.search(text):
        return "not_an_api"
    return "server_error"


def _fields(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every named value of an error, however the server nests them."""
    if depth > 8 or name == "input":  # validators echo the request, whose words would mislead
        return
    if isinstance(value, dict):
        for key, item in value.items():
            item = json.dumps(item) if key == "raw" and isinstance(item, dict | list) else item
            yield from _fields(item, key, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name, depth + 1)
    elif value not in (None, ""):
        yield name, str(value)


def _seconds_to_wait(retry_after: str, text: str) -> float | None:
    """From the header, which holds seconds or a date, or else from the error's words."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    if said := _TRY_AGAIN.search(text):
        hours, minutes, seconds = (float((part or "0")[:9]) for part in said.groups())
        return 3600 * hours + 60 * minutes + seconds
    return None


def _number(wording: re.Pattern[str], text: str) -> int | None:
    found = wording.search(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return int(next(filter(None, found.groups()))) if found else None


def _safe_excerpt(text: str, endpoint: Endpoint) -> str:
    # Redacted before it is shortened, or the cut could leave the start of a key unrecognized.
    line = " ".join(endpoint.redact(well_formed(text[:_SEARCHED_CHARACTERS])).split()).rstrip(".")
    return line if len(line) <= _SHOWN_CHARACTERS else line[:_SHOWN_CHARACTERS] + "…"
