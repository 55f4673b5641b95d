"""Fold messages into a rolling summary, in requests that fit the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memoire.errors import MemoireError, ModelError
from memoire.messages import Message, RollingSummary
from memoire.models.base import Model, Request, context_window
from memoire.models.calls import Call, Metered
from memoire.text import blocks
from memoire.text.language import detect
from memoire.transcript import Transcript
from memoire.words import say

_ANY_MODEL_TAKES = 2000
_LARGEST_REQUEST = 8000
_SMALLEST_BATCH = 100
_INSTRUCTIONS = 130
_LABELS = 10  # a message's speaker and day
_ROOM_TO_REASON = 2000
_WORDS_PER_TOKEN = 0.6


class Summarizer:
    def __init__(self, model: Model, transcript: Transcript, cap: int, budget: int | None) -> None:
        self._model, self._transcript, self._cap = model, transcript, cap
        self._tokenizer = transcript.tokenizer
        self._limit = cap
        self.calls: list[Call] = []
        # Where the model's window is unknown, the user's budget shows what it can take.
        window = context_window(model)
        size = max(_ANY_MODEL_TAKES, int((budget or 0) * 1.25))
        if window:
            size = min(int(window * 0.8), max(size, _LARGEST_REQUEST))
        self._room = max(_SMALLEST_BATCH, size - 2 * cap - _INSTRUCTIONS)

    def fold(self, previous: RollingSummary | None, until: int) -> Iterator[RollingSummary]:
        """One summary per batch, each built on the last, until `until` messages are covered."""
        text, covers = (previous.text, previous.covers) if previous else ("", 0)
        while covers < until:
            stop = self._end_of_batch(covers, until)
            batch = [self._transcript[i] for i in self._transcript.sendable(range(covers, stop))]
            try:
                text = self._folded(text, batch)
            except MemoireError as error:
                if error.code != "context_overflow" or self._room <= _SMALLEST_BATCH:
                    raise
                self._room = max(_SMALLEST_BATCH, min(self._room, sum(map(self._size, batch))) // 2)
                continue
            covers = stop
            if text:
                yield RollingSummary(text, covers, self._model.name, self._cap)

    def _size(self, message: Message) -> int:
        return self._tokenizer.message(message) + _LABELS + len(message.name or "") // 3

    def _end_of_batch(self, start: int, until: int) -> int:
        """As many whole exchanges as fit; failing that, whole tool calls; and never nothing."""
        used, exchange, group = 0, None, None
        for position in range(start, until):
            message = self._transcript[position]
            if position > start and message.role != "tool":
                group = position
                exchange = position if message.role == "user" else exchange
            used += self._size(message)
            if used > self._room and group:
                return exchange or group
        return until

    def _folded(self, summary: str, batch: Sequence[Message]) -> str:
        for piece in self._pieces(batch):
            summary = self._write(summary, piece)
        return summary

    def _pieces(self, batch: Sequence[Message]) -> Iterator[Sequence[Message]]:
        """The batch itself, or else slices of the outsize messages in it."""
        if sum(map(self._size, batch)) <= self._room:
            yield from [batch] if batch else []
            return
        for message in batch:
            rest = message.text
            while rest:
                part = self._tokenizer.cut(rest, self._room - 2 * _LABELS) or rest[0]
                yield [replace(message, content=part, tool_calls=None)]
                rest = rest[len(part) :].lstrip()

    def _write(self, summary: str, batch: Sequence[Message]) -> str:
        request = self._request(summary, batch)
        try:
            return self._call(request)
        except MemoireError as error:
            if error.code != "out_of_room" or self._limit > self._cap:
                raise
        # A reasoning model's thinking counts against its limit.
        self._limit = 2 * self._cap + _ROOM_TO_REASON
        if window := context_window(self._model):
            left = window - self._tokenizer.chat(request.messages)
            self._limit = max(self._cap + 1, min(self._limit, left))
        return self._call(replace(request, max_tokens=self._limit))

    def _call(self, request: Request) -> str:
        metered = Metered(self._model, request)
        try:
            text = metered.finish().strip()
        finally:
            self.calls += [metered.call] if metered.call else []
        stopped = self.calls[-1].usage.output_tokens >= self._limit
        if stopped and self._tokenizer.count(text) < self._cap // 10:
            raise ModelError("out_of_room")  # a few words after long thinking are no summary
        return self._tokenizer.cut(text, self._cap)

    def _request(self, summary: str, batch: Sequence[Message]) -> Request:
        by_user = " ".join(m.text[:300] for m in batch if m.role == "user")
        language = detect(by_user) or detect(summary + " " + batch[0].text) or "en"
        content = blocks.joined(
            summary and blocks.block("summary", summary, language),
            blocks.block("earlier", blocks.quoted(batch), language),
            say("summarizer_task", language, words=max(5, int(self._cap * _WORDS_PER_TOKEN))),
        )
        role = say("summarizer_role", language)
        messages = [{"role": "system", "content": role}, {"role": "user", "content": content}]
        return Request(messages, self._limit, "summary")
