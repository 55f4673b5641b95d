"""The values that everything else passes around: messages, passages and summaries."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import wraps
from typing import Any, NoReturn, TypeVar

from memoire.errors import BadArgumentError, require_type, wrong_type

T = TypeVar("T")
ROLES = ("system", "user", "assistant", "tool")
ChatMessage = dict[str, Any]
"""One message as OpenAI's chat API takes it."""

_OPENING = 20
"""The task is among so many first messages."""
_GREETING = len("Bonjour!")
_MOST_TOKENS, _MOST_WRITTEN, _DEAREST = 2_500_000, 500_000, 0.001
"""No call comes near these: tokens sent, tokens written, and dollars for a token."""
_LABEL = re.compile(
    r"\s*(<\w+>|\[?(observation|output|result|execution|tool|exit|std)[\w ]{0,20}[:\]])", re.I
)
_ACTION = re.compile(r"(```|</\w+>|^Action( Input)?: .*)\s*\Z", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Replace half an emoji, which no server or database accepts, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Text from a file, unable to break a one-line message or to command a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


@dataclass(frozen=True, kw_only=True)
class LoggedCall:
    """What a log says of one model call. Figures that can't be true raise a `ValueError`."""

    model: str = ""
    id: str = ""
    input_tokens: int | None = None
    """Cached ones included. `None` if the log doesn't say, and 0 if the call was not billed."""
    cached_tokens: int = 0
    stored_tokens: int = 0
    """Those put in the cache."""
    hour_tokens: int = 0
    """Those of them that were put there for an hour, which costs more."""
    output_tokens: int = 0
    cost: float | None = None
    aside: bool = False
    """It wrote no message of the transcript: it was a sub-agent's, or was given up."""
    summary: str | None = None
    """If the program compacted its past just before this call: what it sent instead."""
    kept: int = 0
    """How many of the latest messages it then still sent."""

    def __post_init__(self) -> None:
        sent = 0 if self.input_tokens is None else self.input_tokens
        parts = self.cached_tokens, self.stored_tokens, self.hour_tokens
        counts = sent, *parts, self.output_tokens, self.kept
        if not (
            all(type(count) is int and 0 <= count <= _MOST_TOKENS for count in counts)
            and self.output_tokens <= _MOST_WRITTEN
            and self.hour_tokens <= self.stored_tokens <= sent - self.cached_tokens
            and (self.cost is None or 0 <= self.cost <= 10 + (sent + self.output_tokens) * _DEAREST)
            and all(isinstance(text, str) for text in (self.model, self.id, self.summary or ""))
        ):
            raise ValueError(self)


@dataclass(frozen=True)
class Message:
    """One message of a transcript. `name` and `at` label it, and are never fields of a request."""

    role: str
    content: str | None
    name: str | None = None
    at: datetime | None = None
    tool_calls: Sequence[Mapping[str, Any]] | None = None
    tool_call_id: str | None = None
    record: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    """For a reply written through `Assistant`: what it takes to show its request again."""
    reasoning_content: str | None = field(default=None, kw_only=True, repr=False)
    """Kept only beside tool calls, where some servers demand it back."""
    reasoning_details: Any = field(default=None, kw_only=True, repr=False)
    """OpenRouter's reasoning, as JSON, which it wants back unchanged."""
    failed: bool = field(default=False, kw_only=True, repr=False, compare=False)
    """For a tool result: whether its API marked it as an error."""
    developer: bool = field(default=False, kw_only=True, repr=False, compare=False)
    """For a system message: whether it came with this role. No system prompt replaces it."""
    extra_tokens: int = field(default=0, kw_only=True, repr=False)
    """In `fit`, an estimate for what goes with the text, such as images. It is never stored."""
    logged: tuple[LoggedCall, ...] = field(default=(), kw_only=True, repr=False, compare=False)
    """From a log: the call that wrote this reply, and any made aside just after this message."""

    def __post_init__(self) -> None:
        if self.role not in ROLES:
            raise BadArgumentError("bad_role", role=repr(self.role), roles=", ".join(ROLES))
        state = vars(self)  # frozen for callers, but not yet for us
        state["tool_calls"] = _checked_calls(self.role, self.tool_calls)
        if self.tool_calls is None:
            state["reasoning_content"] = None
        for label in ("content", "name", "tool_call_id", "reasoning_content"):
            if isinstance(state[label], str):
                state[label] = well_formed(state[label])
            elif state[label] is not None or (label == "content" and not self.tool_calls):
                raise wrong_type(label, state[label], "str")
        if self.at is not None:
            require_type("at", self.at, datetime)
        if self.record is not None or self.reasoning_details is not None:
            state.update(
                record=frozen(self.record), reasoning_details=frozen(self.reasoning_details)
            )

    @property
    def text(self) -> str:
        """The content, followed by any tool call, as a person would read them."""
        if not self.tool_calls:
            return self.content or ""
        calls = ["{}({})".format(*call_parts(call)) for call in self.tool_calls]
        return "\n".join([self.content, *calls] if self.content else calls)

    @property
    def is_blank(self) -> bool:
        """Whether it holds nothing at all. Many servers refuse such a message."""
        empty = not self.content or self.content.isspace()
        return empty and not (self.tool_calls or self.extra_tokens or self.role == "tool")

    @property
    def own_call(self) -> LoggedCall | None:
        return next((call for call in self.logged if not call.aside), None)

    def with_content(self, text: str) -> "Message":
        """The same with another text. The latest is kept, so that it is counted only once."""
        latest: Message | None = vars(self).get("_with_content")
        if latest is None or latest.content != text:
            # A reply keeps its reasoning. In any other message, the text replaces the images too.
            extra = self.extra_tokens if self.role == "assistant" else 0
            latest = replace(self, content=text, record=None, extra_tokens=extra)
            vars(self)["_with_content"] = latest
        return latest

    def for_request(self) -> ChatMessage:
        sent: ChatMessage = {"role": self.role, "content": self.content}
        if self.tool_calls:
            sent["tool_calls"] = thawed(self.tool_calls)
        if self.reasoning_content is not None:
            sent["reasoning_content"] = self.reasoning_content
        if self.reasoning_details is not None:
            sent["reasoning_details"] = thawed(self.reasoning_details)
        if self.role == "tool":
            sent["tool_call_id"] = self.tool_call_id
        return sent

    def to_json(self) -> dict[str, Any]:
        """The message as the conversation file and the stores hold it."""
        extras = {
            "name": self.name,
            "at": self.at and self.at.isoformat(),
            "tool_calls": thawed(self.tool_calls),
            "tool_call_id": self.tool_call_id,
            "reasoning_content": self.reasoning_content,
            "reasoning_details": thawed(self.reasoning_details),
            "failed": self.failed or None,
            "developer": self.developer or None,
            "record": thawed(self.record),
            "logged": [asdict(call) for call in self.logged] or None,
        }
        present = {key: value for key, value in extras.items() if value is not None}
        return {"role": self.role, "content": self.content} | present

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Message":
        at = data.get("at")
        return cls(
            data["role"],
            data.get("content"),
            name=data.get("name"),
            at=datetime.fromisoformat(at) if at else None,
            tool_calls=data.get("tool_calls"),
            tool_call_id=data.get("tool_call_id"),
            record=data.get("record"),
            reasoning_content=data.get("reasoning_content"),
            reasoning_details=data.get("reasoning_details"),
            failed=data.get("failed") is True,
            logged=tuple(LoggedCall(**call) for call in data.get("logged") or ()),
            developer=data.get("developer") is True,
        )


def kept_on_message(work: Callable[..., T]) -> Callable[..., T]:
    """Cache a function of a message on the message itself, for as long as that lives."""

    @wraps(work)
    def cached(message: Message, *arguments: Hashable) -> T:
        held = vars(message).setdefault(f"_{work.__name__}", {})
        if arguments not in held:
            held[arguments] = work(message, *arguments)
        found: T = held[arguments]
        return found

    return cached


def strings_in(text: str) -> list[tuple[str, str]]:
    """The strings in a call's arguments or in a result, each with its key if the text is JSON."""

    def found(value: Any, key: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            yield from (each for name, inner in value.items() for each in found(inner, name))
        elif isinstance(value, list):
            yield from (each for inner in value for each in found(inner, key))

    try:
        return list(found(json.loads(text), ""))
    except (ValueError, RecursionError):
        return [("", text)]


def dumped(value: Any) -> Any:
    """The providers' clients return pydantic objects."""
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


@dataclass(frozen=True)
class Passage:
    """A titled piece of a document."""

    title: str
    text: str


NOTHING_FOUND = Passage("", "")
"""Sent in place of passages when a search finds none, so that the model knows of it."""


@dataclass(frozen=True)
class RollingSummary:
    """What `model` wrote, within `cap` tokens, about the first `covers` messages."""

    text: str
    covers: int
    model: str
    cap: int
    skipped: tuple[tuple[int, int], ...] = ()
    """The start and the end of any messages among them that the model refused to summarize."""

    def moved(self, to: Callable[[int], int]) -> "RollingSummary":
        """The same, for a transcript in which its messages have other positions."""
        skipped = tuple((to(start), to(stop)) for start, stop in self.skipped)
        return replace(self, covers=to(self.covers), skipped=skipped)


def call_parts(call: Mapping[str, Any]) -> tuple[str, str]:
    """The name and the arguments of a tool call."""
    function = call.get("function") or call.get("custom") or call
    arguments = function.get("arguments", function.get("input", ""))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return str(function.get("name", "")), arguments


def tools_called(messages: Iterable[Message]) -> list[str]:
    """Their names, each once."""
    calls = (call for message in messages for call in message.tool_calls or ())
    return list(dict.fromkeys(call_parts(call)[0] for call in calls))


def turn_bounds(messages: Sequence[Message]) -> list[tuple[int, int]]:
    """The position of each user message, and where its turn ends."""
    asked = [position for position, message in enumerate(messages) if message.role == "user"]
    return list(zip(asked, [*asked[1:], len(messages)], strict=False))


def task_in(messages: Sequence[Message]) -> list[int]:
    """Where the user set the task: their first message, and the one that led to the first call."""
    opening = messages[:_OPENING]
    called = next((i for i, message in enumerate(opening) if message.tool_calls), 0)
    typed = [i for i, m in enumerate(opening) if m.role == "user" and not m.is_blank]
    first = [i for i in typed if len(opening[i].text.strip()) > _GREETING] or typed
    return sorted({*first[:1], *[i for i in typed if i < called][-1:]})


def observations_in(messages: Sequence[Message]) -> frozenset[int]:
    """For an agent that calls no tool: the user messages in which its program gives it results.

    Most of them open on the same tag or label, or else answer a reply that holds an action.
    """
    later = [i for i, m in enumerate(messages) if m.role == "user"][1:]
    later = [i for i in later if messages[i - 1].role == "assistant"]
    labels = {i: found[0] for i in later if (found := _LABEL.match(messages[i].text))}
    usual = max(Counter(labels.values()).values(), default=0)
    instructed = bool(later) and messages[0].role == "system"
    acts = [i for i in later if instructed and _ACTION.search(messages[i - 1].text[-300:])]
    if len(later) < 3 or any(message.tool_calls for message in messages):
        return frozenset()
    if len(acts) >= 0.9 * len(later):
        return frozenset(acts)
    return frozenset(labels if usual >= 0.6 * len(later) else ())


def is_an_agents(messages: Sequence[Message]) -> bool:
    return any(message.tool_calls for message in messages) or bool(observations_in(messages))


def _checked_calls(role: str, calls: Any) -> Any:
    if calls is None or calls in ([], ()):
        return None
    if role != "assistant" or not isinstance(calls, list | tuple):
        raise BadArgumentError("bad_tool_calls")
    plain = list(map(dumped, calls))
    for call in plain:
        if not isinstance(call, Mapping) or not isinstance(call.get("id"), str):
            raise BadArgumentError("bad_tool_calls")
        if not isinstance(call.get("function") or call.get("custom") or call, Mapping):
            raise BadArgumentError("bad_tool_calls")
    return frozen(plain)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("A stored message can't be changed.")


# Subclasses of dict and list, so that they compare and serialize as what the caller gave.
class _FrozenDict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


def frozen(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple):
        return FrozenList(map(frozen, value))
    if isinstance(value, Mapping):
        return _FrozenDict((well_formed(str(key)), frozen(item)) for key, item in value.items())
    raise wrong_type("tool_calls", value, "JSON")


def thawed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: thawed(item) for key, item in value.items()}
    return [thawed(item) for item in value] if isinstance(value, list) else value
