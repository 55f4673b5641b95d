"""The small record stored with a reply, from which its exact request can be shown again."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from memoire.messages import NOTHING_FOUND, ChatMessage, Message, Passage
from memoire.models.base import Purpose, Usage
from memoire.models.calls import Call, Ledger
from memoire.prompt.context import Context
from memoire.strategies import name_of, settings_of
from memoire.text import blocks
from memoire.text.language import detect
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for
from memoire.transcript import Derived, Transcript, spans

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@dataclass(frozen=True)
class _StoredCall:
    purpose: Purpose
    seconds: float
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    estimated: bool
    model: str | None = None
    """If it is not the one that answered."""


@dataclass(frozen=True, kw_only=True)
class Record:
    strategy: str
    settings: dict[str, Any]
    model: str
    system: str
    summary: str | None
    kept: list[tuple[int, int]]
    """Spans of positions, each as its start and its end."""
    recalled: list[int]
    passages: list[tuple[str, str]]
    standalone: str
    tokens: int
    """Our own count of the request."""
    calls: list[_StoredCall]
    """The answer's is last."""
    check: int
    """A checksum of the request, which tells if the transcript was edited since."""
    rewriter: str = ""
    """Who wrote the standalone question, if anyone did."""
    shortened: list[tuple[int, str]] = field(default_factory=list)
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
            kept=[(start, end) for start, end in spans(context.past.sendable(context.kept))],
            recalled=list(context.recalled),
            passages=[(passage.title, passage.text) for passage in context.passages],
            standalone=standalone,
            tokens=context.tokens,
            calls=[_stored(call, calls[-1].model) for call in calls],
            check=_checksum(context.request()),
            rewriter=rewriter,
            shortened=list(context.shortened.items()),
            cut=calls[-1].end == "cut",
        )

    def to_json(self) -> dict[str, Any]:
        data = {key: v for key, v in asdict(self).items() if v or key not in ("shortened", "cut")}
        for call in data["calls"]:
            if call["model"] is None:
                del call["model"]
        return data

    @classmethod
    def read(cls, message: Message) -> "Record | None":
        """A reply's record; `None` if it has none, or if an edited file has spoilt it."""
        try:
            record = _validator().validate_python(message.record) if message.record else None
        except ValueError:
            return None
        return record if record and record.calls else None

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

    @cached_property
    def ledger(self) -> Ledger:
        """Its calls, with no cost: a record holds no price."""
        return Ledger(
            Call(
                call.purpose,
                call.model or self.model,
                Usage(call.input_tokens, call.output_tokens, call.cached_tokens, call.estimated),
                seconds=call.seconds,
            )
            for call in self.calls
        )

    @property
    def usage(self) -> Usage:
        """The answering call's."""
        return self.ledger[-1].usage

    def request(self, messages: Sequence[Message], position: int) -> list[ChatMessage] | None:
        """What the reply at `position` was sent; `None` if those messages have since changed."""
        named = [*self.recalled, *(end - 1 for _, end in self.kept), *(s for s, _ in self.kept)]
        if position < 1 or not all(0 <= i < position for i in named):
            return None
        # A record names the messages that were sent, and these may include a blank one.
        sendable = [replace(m, extra_tokens=1) if m.is_blank else m for m in messages]
        past = Transcript(sendable, position, tokenizer_for(DEFAULT_MODEL), Derived())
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
            request = _format_1_request(context, messages[position - 1].text)
        return request if _checksum(request) == self.check else None


def _stored(call: Call, answered_by: str) -> _StoredCall:
    usage, model = call.usage, None if call.model == answered_by else call.model
    counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens
    return _StoredCall(call.purpose, round(call.seconds, 3), *counts, usage.estimated, model)


@cache
def _validator() -> "TypeAdapter[Record]":
    from pydantic import TypeAdapter  # slow to import

    return TypeAdapter(Record)


def _checksum(request: Sequence[ChatMessage]) -> int:
    return zlib.crc32(json.dumps(request, sort_keys=True).encode())


def _format_1_request(context: Context, question: str) -> list[ChatMessage]:
    """A record of format 1 may also be of a request whose quoted text has no escapes."""
    request, language = context.request(), detect(question)
    if context.summary:
        request[0]["content"] = blocks.joined(
            context.system, _bare_block("summary", context.summary)
        )
    earlier = blocks.quoted(map(context.sent, sorted(context.recalled)), _bare_line)
    found = [passage for passage in context.passages if passage != NOTHING_FOUND]
    cited = "\n".join(f"[{' '.join(passage.title.split())}]\n{passage.text}" for passage in found)
    request[-1]["content"] = blocks.joined(
        earlier and _bare_block("earlier", earlier, language),
        _bare_block("documents", cited, language) if context.passages else "",
        question,
    )
    return request


def _bare_block(tag: str, body: str, language: str | None = None) -> str:
    return blocks.framed(tag, body.replace(f"</{tag}>", f"<\\/{tag}>"), language)


def _bare_line(message: Message) -> str:
    name = " ".join((message.name or "").replace("]", ")").split())
    return f"[{name or message.role}] {message.text}"
