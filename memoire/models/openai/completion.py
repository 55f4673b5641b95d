"""Read the JSON chunks of a chat completion. Out come its text, finish reason and usage."""

from collections.abc import Iterable, Iterator
from typing import Any

from memoire.messages import well_formed
from memoire.models.base import Usage
from memoire.models.openai.server_errors import RawError

_AT_THE_LIMIT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_CUT_SHORT = ("error", "abort", "cancelled", "insufficient_system_resource")


class Completion:
    """Gives a completion's text. The attributes are final once that has ended."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self.refusal = False
        self.written: list[str] = []
        """All that the model wrote and is billed for, its reasoning included."""

    @property
    def cut(self) -> bool | None:
        return is_cut(self.finish_reason)

    def progress(self) -> int | None:
        return None if self.finish_reason else len(self.written)

    def text(self, chunks: Iterable[Any]) -> Iterator[str]:
        half = ""  # of an emoji, which a server may split over two chunks
        try:
            for chunk in chunks:
                text = half + self._read(chunk)
                half = text[-1] if "\ud800" <= text[-1:] <= "\udbff" else ""
                yield well_formed(text.removesuffix(half))
        except RawError as failure:
            # After the finish reason only the usage can be lost, and we can count that ourselves.
            if self.finish_reason is None or failure.code is None:
                raise
        yield well_formed(half)

    def _read(self, chunk: Any) -> str:
        if _at(chunk, "error") or _at(chunk, "object") == "error":
            raise RawError(body=chunk)
        usage = _usage(_at(chunk, "usage") or _at(chunk, "x_groq", "usage"))
        self.usage = usage or self.usage
        choice = _at(chunk, "choices", 0)
        if _at(choice, "error"):
            raise RawError(body=choice["error"])
        reason = _at(choice, "finish_reason")
        if reason in _CUT_SHORT:
            raise RawError("stream_broken")
        if reason:
            self.finish_reason = str(reason)
        delta = _at(choice, "delta") or _at(choice, "message")
        self.refusal |= bool(_at(delta, "refusal"))
        text = _text(_at(delta, "content"))
        reasoning = _text(_at(delta, "reasoning_content") or _at(delta, "reasoning"))
        if reasoning or _at(delta, "content"):
            self.written.append(reasoning + text)
        return text


def is_cut(finish_reason: str | None) -> bool | None:
    return finish_reason.lower() in _AT_THE_LIMIT if finish_reason else None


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
    sent, written = _at(usage, "prompt_tokens"), _at(usage, "completion_tokens")
    # No prompt is empty: zeros come from a server that doesn't count.
    if not isinstance(sent, int) or not isinstance(written, int) or sent <= 0 or written < 0:
        return None
    if isinstance(total := _at(usage, "total_tokens"), int):
        written = max(written, total - sent)  # Gemini and xAI count reasoning only in the total
    cached = _at(usage, "prompt_tokens_details", "cached_tokens")
    cached = cached or _at(usage, "prompt_cache_hit_tokens")
    return Usage(sent, written, min(max(cached, 0), sent) if isinstance(cached, int) else 0)
