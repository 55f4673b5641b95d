"""The small record stored with a reply, from which its exact request can be shown again."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from memoire.messages import NOTHING_FOUND, ChatMessage, Message, Passage
from memoire.models.base import Usage
from memoire.models.calls import Call
from memoire.prompt.context import Context
from memoire.prompt.unescaped import unescaped_request
from memoire.strategies import name_of, settings_of
from memoire.text import blocks
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for
from memoire.transcript import Derived, Transcript, spans


@dataclass(frozen=True, kw_only=True)
class Record:
    strategy: str
    settings: dict[str, Any]
    model: str
    system: str
    summary: str | None
    kept: list[list[int]]
    """Spans of positions, each as its start and its end."""
    recalled: list[int]
    passages: list[list[str]]
    standalone: str
    tokens: int
    """Our own count of the request."""
    calls: list[dict[str, Any]]
    """Each call's purpose, seconds and usage, and a summarizer's name. The answer's is last."""
    check: int
    """A checksum of the request, which tells if the transcript was edited since."""
    rewriter: str = ""
    """Who wrote the standalone question, if anyone did."""
    shortened: list[list[Any]] = field(default_factory=list)
    """Positions, each with the text that was sent in its place."""
    cut: bool = False
    """Whether the model's output limit ended the reply."""

    @classmethod
    def of(
        cls, context: Context, calls: Sequence[Call], standalone: str, rewriter: str = ""
    ) -> "Record":
        strategy = context.strategy
        assert strategy is not None
        return cls(
            strategy=name_of(strategy),
            settings=settings_of(strategy),
            model=calls[-1].model,
            system=context.system,
            summary=context.summary,
            kept=spans(context.past.sendable(context.kept)),
            recalled=list(context.recalled),
            passages=[[passage.title, passage.text] for passage in context.passages],
            standalone=standalone,
            tokens=context.tokens,
            calls=[
                {"purpose": call.purpose, "seconds": round(call.seconds, 3)}
                | {key: getattr(call.usage, key) for key in _USAGE}
                | ({} if call.model == calls[-1].model else {"model": call.model})
                for call in calls
            ],
            check=_checksum(context.request()),
            rewriter=rewriter,
            shortened=[[position, text] for position, text in context.shortened.items()],
            cut=calls[-1].end == "cut",
        )

    def to_json(self) -> dict[str, Any]:
        return {key: v for key, v in asdict(self).items() if v or key not in _OPTIONAL}

    @classmethod
    def read(cls, message: Message) -> "Record | None":
        """A reply's record; `None` if it has none, or if an edited file has spoilt it."""
        data = {"shortened": [], "cut": False, **(message.record or {})}
        if not _matches(data, _SHAPE) or not data["calls"]:
            return None
        return cls(**{key: data[key] for key in _SHAPE}, rewriter=str(data.get("rewriter", "")))

    @classmethod
    def after(cls, messages: Sequence[Message], question: int) -> "Record | None":
        """That of the reply to the question at this position."""
        return cls.read(messages[question + 1]) if question + 1 < len(messages) else None

    @property
    def cited(self) -> list[Passage]:
        return [Passage(*passage) for passage in self.passages]

    @property
    def sources(self) -> list[Passage]:
        return [passage for passage in self.cited if passage != NOTHING_FOUND]

    def usage(self, index: int = -1) -> Usage:
        call = self.calls[index]
        return Usage(*(call[key] for key in _USAGE))

    def usages(self, purpose: str) -> tuple[Usage, ...]:
        return tuple(
            self.usage(n) for n, call in enumerate(self.calls) if call["purpose"] == purpose
        )

    def request(self, messages: Sequence[Message], position: int) -> list[ChatMessage] | None:
        """What the reply at `position` was sent; `None` if those messages have since changed."""
        named = [*self.recalled, *(end - 1 for _, end in self.kept), *(s for s, _ in self.kept)]
        if position < 1 or not all(0 <= i < position for i in named):
            return None
        past = Transcript(list(messages), position, tokenizer_for(DEFAULT_MODEL), Derived())
        context = Context(
            transcript=past,
            past=past,
            system=self.system,
            question=blocks.as_question(messages[position - 1]),
            kept=[i for start, end in self.kept for i in range(start, end)],
            summary=self.summary,
            recalled=self.recalled,
            passages=self.cited,
            shortened=dict(self.shortened),
        )
        if _checksum(request := context.request()) != self.check:
            request = unescaped_request(context, messages[position - 1].text)
        return request if _checksum(request) == self.check else None


_USAGE = {"input_tokens": int, "output_tokens": int, "cached_tokens": int, "estimated": bool}
_CALL = {"purpose": str, "seconds": int | float, **_USAGE}
_OPTIONAL = {"shortened": [(int, str)], "cut": bool}
_SHAPE = {
    "strategy": str,
    "settings": dict,
    "model": str,
    "system": str,
    "summary": str | None,
    "kept": [(int, int)],
    "recalled": [int],
    "passages": [(str, str)],
    "standalone": str,
    "tokens": int,
    "calls": [_CALL],
    "check": int,
    **_OPTIONAL,
}


def _matches(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, Mapping) and all(
            key in value and _matches(value[key], inner) for key, inner in shape.items()
        )
    if isinstance(shape, list):
        return isinstance(value, list) and all(_matches(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        sized = isinstance(value, list) and len(value) == len(shape)
        return sized and all(map(_matches, value, shape))
    return isinstance(value, shape)


def _checksum(request: Sequence[ChatMessage]) -> int:
    return zlib.crc32(json.dumps(request, sort_keys=True).encode())
