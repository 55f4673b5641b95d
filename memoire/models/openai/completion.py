"""Read a chat completion, streamed or in one piece, and tell a whole one from a fragment."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from memoire.messages import well_formed
from memoire.models.base import Usage
from memoire.models.openai.server_errors import Fault

_LINE_END = re.compile(rb"\r\n|\r|\n")
_EVENT_FIELDS = ("data:", "event:", "id:", "retry:", "error:", ":")
_CUT_SHORT = ("error", "abort", "cancelled", "insufficient_system_resource")
_DONE = object()


class Completion:
    """Iterate over it for the text. The attributes are final once that has ended."""

    def __init__(self, chunks: Iterable[bytes], content_type: str) -> None:
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self.refusal = False
        self._documents = _documents(_lines(chunks), content_type)
        self._written: list[str] = []

    @property
    def written(self) -> str:
        """All that the model wrote and is billed for, its reasoning included."""
        return "".join(self._written)

    def __iter__(self) -> Iterator[str]:
        half = ""  # of an emoji, which a server may split over two chunks
        try:
            for document in self._documents:
                if document is _DONE:
                    break
                text = half + self._read(document)
                half = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
                yield well_formed(text.removesuffix(half))
            else:
                if self.finish_reason is None:
                    raise Fault("stream_broken")
        except Fault as fault:
            # After the finish reason only the usage can be lost, and we can count that ourselves.
            if self.finish_reason is None or fault.code is None:
                raise
        yield well_formed(half)

    def _read(self, document: Any) -> str:
        if _at(document, "error") or _at(document, "object") == "error":
            raise Fault(body=document)
        usage = _usage(_at(document, "usage") or _at(document, "x_groq", "usage"))
        self.usage = usage or self.usage
        choice = _at(document, "choices", 0)
        if _at(choice, "error"):
            raise Fault(body=choice["error"])
        reason = _at(choice, "finish_reason")
        if reason in _CUT_SHORT:
            raise Fault("stream_broken")
        if reason:
            self.finish_reason = str(reason)
        delta = _at(choice, "delta") or _at(choice, "message")
        self.refusal |= bool(_at(delta, "refusal"))
        text = _text(_at(delta, "content"))
        self._written += _text(_at(delta, "reasoning_content") or _at(delta, "reasoning")), text
        return text


def _documents(lines: Iterator[str], content_type: str) -> Iterator[Any]:
    # The first line tells more than the content type, which small servers get wrong.
    first = next((text for line in lines if (text := line.lstrip("\ufeff \t"))), "")
    if first.startswith(_EVENT_FIELDS) or (not first and "event-stream" in content_type):
        yield from _events(chain([first], lines))
    elif first.startswith(("{", "[")):  # the server ignored `stream`
        whole = _json("\n".join([first, *lines]))
        if not isinstance(_at(whole, "choices"), list):
            failed = _at(whole, "error") or _at(whole, "object") == "error"
            raise Fault(body=whole) if failed else Fault("not_an_api")
        yield from (whole, _DONE)
    else:
        raise Fault("not_an_api")


def _events(lines: Iterable[str]) -> Iterator[Any]:
    """Server-sent events. Data is read once it is whole: not all servers leave a blank line."""
    kind = data = ""
    for line in chain(lines, [""]):
        name, _, value = line.partition(":")
        value = value.strip()
        if not line:
            if data:
                raise Fault("stream_broken")
            kind = ""
        elif name == "event":
            kind = value
        elif name == "error" or (name == "data" and kind == "error"):
            raise Fault(body=value)
        elif name == "data" and kind != "ping":
            data += value
            document = _DONE if data == "[DONE]" else _json(data)
            if document is not None:
                data = ""
                yield document


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    # Split as bytes: str.splitlines would also cut at U+2028, which JSON leaves unescaped.
    rest = b""
    after_return = False
    for chunk in chunks:
        fresh = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        *whole, rest = _LINE_END.split(rest + fresh)
        yield from (line.decode(errors="replace") for line in whole)
    yield rest.decode(errors="replace")


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *path: str | int) -> Any:
    """What lies at this path, or `None`: servers leave out or null any part."""
    for step in path:
        if not isinstance(value, dict | list):
            return None
        try:
            value = value[step]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value


def _text(content: Any) -> str:
    if isinstance(content, list):  # typed parts, among which Mistral puts the reasoning
        return "".join(_text(_at(part, "text")) for part in content if _at(part, "type") == "text")
    return content if isinstance(content, str) else ""


def _usage(usage: Any) -> Usage | None:
    read, wrote = _at(usage, "prompt_tokens"), _at(usage, "completion_tokens")
    # No prompt is empty: zeros come from a server that doesn't count.
    if not isinstance(read, int) or not isinstance(wrote, int) or read <= 0 or wrote < 0:
        return None
    cached = _at(usage, "prompt_tokens_details", "cached_tokens")
    cached = cached or _at(usage, "prompt_cache_hit_tokens")
    return Usage(read, wrote, min(max(cached, 0), read) if isinstance(cached, int) else 0)
