"""Read Chat Completions messages, Responses items or Anthropic blocks as plain messages to count.

Images, sound and reasoning are left out.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memoire.errors import BadArgumentError, require_text
from memoire.messages import Message


@dataclass
class Plain:
    role: str
    text: str
    calls: list[Mapping[str, Any]] = field(default_factory=list)


def plain_messages(items: Iterable[Any]) -> list[Message | Plain]:
    found: list[Message | Plain] = []
    for item in items:
        if isinstance(item, Message):
            found.append(item)
            continue
        item = _dumped(item)
        kind, last = _kind(item), found[-1] if found else None
        if isinstance(item, Mapping) and isinstance(item.get("role"), str):
            found += _spoken(item)
        elif kind.endswith("_call"):  # Responses gives each call of one reply an item of its own
            if isinstance(last, Plain) and last.role == "assistant":
                last.calls.append(item)
            else:
                found.append(Plain("assistant", "", [item]))
        elif kind.endswith("_call_output"):
            found.append(Plain("tool", _text(item.get("output"))))
        elif kind not in ("reasoning", "item_reference", "compaction"):
            raise BadArgumentError("bad_countable")
    return found


def _spoken(message: Mapping[str, Any]) -> Iterator[Plain]:
    content, legacy = message.get("content"), message.get("function_call")
    calls = [*map(_dumped, message.get("tool_calls") or ()), *([legacy] if legacy else [])]
    if not isinstance(content, list):
        require_text("content", "" if content is None else content)
        yield Plain(message["role"], content or "", calls)
        return
    blocks = list(map(_dumped, content))
    results = [block for block in blocks if _kind(block) == "tool_result"]
    rest = [block for block in blocks if _kind(block) != "tool_result"]
    yield from (Plain("tool", _text(result)) for result in results)
    if rest or not results:
        calls += [block for block in rest if _kind(block).endswith("tool_use")]
        yield Plain(message["role"], _text(rest), calls)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(map(_text, content))
    if not isinstance(content, Mapping):
        return content if isinstance(content, str) else ""
    # An Anthropic document holds its words under `source`, then `data`.
    keys = ("text", "refusal", "content", "source", *(["data"] if _kind(content) == "text" else []))
    return next(filter(None, (_text(content.get(key)) for key in keys)), "")


def _dumped(value: Any) -> Any:
    """The providers' clients return pydantic objects."""
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


def _kind(item: Any) -> str:
    return str(item.get("type", "")) if isinstance(item, Mapping) else ""
