"""Read Chat Completions messages, Responses items or Anthropic blocks as plain messages to count.

Images, sound and reasoning are left out, but for the `reasoning_content` beside a call.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memoire.errors import BadArgumentError, require_text
from memoire.messages import Message, dumped, kind_of


@dataclass
class Plain:
    role: str
    text: str
    calls: list[Mapping[str, Any]] = field(default_factory=list)
    reasoning: str = ""


def plain_messages(items: Iterable[Any]) -> list[Message | Plain]:
    found: list[Message | Plain] = []
    for item in items:
        if isinstance(item, Message):
            found.append(item)
            continue
        item = dumped(item)
        kind, last = kind_of(item), found[-1] if found else None
        if isinstance(item, Mapping) and isinstance(item.get("role"), str):
            found += _spoken(item)
        elif kind.endswith("_call"):  # Responses gives each call of one reply an item of its own
            if isinstance(last, Plain) and last.role == "assistant":
                last.calls.append(item)
            else:
                found.append(Plain("assistant", "", [item]))
        elif kind.endswith("_call_output"):
            found.append(Plain("tool", text_of(item.get("output"))))
        elif kind not in ("reasoning", "item_reference", "compaction"):
            raise BadArgumentError("bad_countable")
    return found


def _spoken(message: Mapping[str, Any]) -> Iterator[Plain]:
    content, legacy = message.get("content"), message.get("function_call")
    calls = [*map(dumped, message.get("tool_calls") or ()), *([legacy] if legacy else [])]
    reasoning = text_of(message.get("reasoning_content")) if calls else ""
    if not isinstance(content, list):
        require_text("content", "" if content is None else content)
        yield Plain(message["role"], content or "", calls, reasoning)
        return
    blocks = list(map(dumped, content))
    results = [block for block in blocks if kind_of(block) == "tool_result"]
    rest = [block for block in blocks if kind_of(block) != "tool_result"]
    yield from (Plain("tool", text_of(result)) for result in results)
    if rest or not results:
        calls += [block for block in rest if kind_of(block).endswith("tool_use")]
        yield Plain(message["role"], text_of(rest), calls, reasoning)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if not isinstance(content, Mapping):
        return content if isinstance(content, str) else ""
    # An Anthropic document holds its words under `source`, then `data`.
    keys = ["text", "refusal", "content", "source"] + ["data"] * (kind_of(content) == "text")
    return next(filter(None, (text_of(content.get(key)) for key in keys)), "")
