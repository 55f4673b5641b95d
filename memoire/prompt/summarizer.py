"""Fold messages into a rolling summary, in requests that fit the model."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memoire.errors import MemoireError, ModelError
from memoire.messages import Message, RollingSummary
from memoire.models.base import Model, Request, context_window, is_simulated, overflow, priced_as
from memoire.models.calls import Call, Metered
from memoire.models.prices import window_of
from memoire.prompt.build import summary_author
from memoire.prompt.truncation import read_far_less
from memoire.text import blocks
from memoire.text.language import language_of_instructions
from memoire.transcript import Transcript
from memoire.words import say

_ANY_MODEL_TAKES = 2000
_LARGEST_REQUEST = 16000
_SMALLEST_BATCH = 100
_INSTRUCTIONS = 130
_LABELS = 10  # a message's speaker and day
_ROOM_TO_REASON = 2000
_WORDS_PER_TOKEN = 0.6

Written = Mapping[tuple[str, int], Sequence[RollingSummary]]
"""A conversation's summaries, by author and cap."""


@dataclass
class Writer:
    """What lasts from one summary to the next, for one model in one conversation."""

    lock: "threading.RLock" = field(default_factory=threading.RLock)
    """Held while it writes, so that a second thread waits and doesn't pay again."""
    needs_room: bool = False
    """Its reasoning, or its long summaries, didn't fit in an output limit equal to the cap."""


class Summarizer:
    def __init__(
        self,
        model: Model,
        writer: Writer,
        transcript: Transcript,
        cap: int,
        budget: int | None,
        instructions: str = "",
    ) -> None:
        self._model, self._writer, self._transcript, self._cap = model, writer, transcript, cap
        self._tokenizer = transcript.tokenizer
        self._instructions = instructions
        self.calls: list[Call] = []
        # Where the model's window is unknown, the user's budget shows what it can take.
        size = max(_ANY_MODEL_TAKES, int((budget or 0) * 1.25))
        if window := self._window():
            size = min(int(window * 0.8), max(size, _LARGEST_REQUEST))
        task = _INSTRUCTIONS + (
            _LABELS * 2 + self._tokenizer.count(instructions) if instructions else 0
        )
        self._room = max(_SMALLEST_BATCH, size - 2 * cap - task)

    def fold(
        self, previous: RollingSummary | None, until: int, written: Written
    ) -> Iterator[RollingSummary]:
        """One summary per call, each built on the last, until `until` messages are covered.

        One that ends inside an outsize batch is a draft. It is stored under a model's name such
        as "llama3.2 [4:9000]", for 9,000 characters past message 4, so no request ever shows it.
        """
        name = summary_author(self._model, self._instructions)
        text, covers = (previous.text, previous.covers) if previous else ("", 0)
        read, stop = 0, covers
        for (label, cap), drafts in list(written.items()):
            reached = label.removeprefix(f"{name} [{covers}:").removesuffix("]")
            if label.endswith("]") and reached.isdecimal() and cap == self._cap:
                for draft in drafts:
                    if int(reached) > read and draft.covers <= until:
                        text, read, stop = draft.text, int(reached), draft.covers
        while covers < until:
            stop = stop if read else self._end_of_batch(covers, until)
            batch = [self._transcript[i] for i in self._transcript.sendable(range(covers, stop))]
            piece, reach = self._next_piece(batch, read)
            try:
                text = self._write(text, piece) if piece else text
            except MemoireError as error:
                too_large = error.code == "context_overflow" or error.details.get("too_large")
                if not too_large or self._room <= _SMALLEST_BATCH:
                    raise
                self._room = max(_SMALLEST_BATCH, min(self._room, sum(map(self._size, piece))) // 2)
                continue
            read = reach
            covers = covers if read else stop
            if text:
                label = f"{name} [{covers}:{read}]" if read else name
                yield RollingSummary(text, stop, label, self._cap)

    def _window(self) -> int | None:
        if (window := context_window(self._model)) or is_simulated(self._model):
            return window
        return window_of(priced_as(self._model))

    def _size(self, message: Message) -> int:
        return self._tokenizer.message(message) + _LABELS + len(message.name or "") // 3

    def _end_of_batch(self, start: int, until: int) -> int:
        """As many whole exchanges as fit; failing that, whole tool calls; and never nothing."""
        used, exchange, group, last_result = 0, None, None, start
        for position in range(start, until):
            message = self._transcript[position]
            if position > last_result and message.role != "tool":
                group = position
                exchange = position if message.role == "user" else exchange
            last_result = max((last_result, *self._transcript.group(position)[1]))
            used += self._size(message)
            if used > self._room and group:
                return exchange or group
        return until

    def _next_piece(self, batch: Sequence[Message], read: int) -> tuple[Sequence[Message], int]:
        """The batch itself if it fits, or else a slice that follows its first `read` characters.

        With it, how many characters are then read: 0 once the batch is finished.
        """
        if not read and sum(map(self._size, batch)) <= self._room:
            return batch, 0
        start = 0
        for message in batch:
            if rest := message.text[read - start :]:
                part = self._tokenizer.cut(rest, self._room - 2 * _LABELS) or rest[0]
                read += len(rest) - len(rest[len(part) :].lstrip())
                finished = read == sum(len(m.text) for m in batch)
                return [replace(message, content=part, tool_calls=None)], 0 if finished else read
            start += len(message.text)
        return [], 0

    def _write(self, summary: str, batch: Sequence[Message]) -> str:
        request = self._request(summary, batch)
        if not self._writer.needs_room:
            try:
                return self._call(request)
            except MemoireError as error:
                if error.code != "out_of_room":
                    raise
            self._writer.needs_room = True
        limit = 2 * self._cap + _ROOM_TO_REASON
        if window := self._window():
            limit = min(limit, window - self._tokenizer.chat(request.messages))
        return self._call(replace(request, max_tokens=max(self._cap + 1, limit)))

    def _call(self, request: Request) -> str:
        metered = Metered(self._model, request)
        try:
            text = metered.finish().strip()
        finally:
            self.calls += [metered.call] if metered.call else []
        # A cut text is no summary, and may be reasoning; unless the model would go on for ever.
        endless = self._writer.needs_room and self._tokenizer.count(text) >= self._cap
        if metered.end == "cut" and not endless:
            raise ModelError("out_of_room")
        # A local server may run a listed model in a small window, and drop the rest in silence.
        usage = self.calls[-1].usage
        sent = 0 if usage.estimated else self._tokenizer.chat(request.messages)
        if sent > _ANY_MODEL_TAKES and read_far_less(usage, sent):
            raise overflow(sent, usage.input_tokens)
        return self._tokenizer.cut(text, self._cap)

    def _request(self, summary: str, batch: Sequence[Message]) -> Request:
        by_user = " ".join(m.text[:300] for m in batch if m.role == "user")
        language = language_of_instructions(by_user or f"{summary} {batch[0].text}")
        wanted = self._instructions
        content = blocks.joined(
            summary and blocks.block("summary", summary, language),
            blocks.block("earlier", blocks.quoted(batch), language),
            say("summarizer_task", language, words=max(5, int(self._cap * _WORDS_PER_TOKEN))),
            wanted and say("summarizer_instructions", language, instructions=wanted),
        )
        role = say("summarizer_role", language)
        messages = [{"role": "system", "content": role}, {"role": "user", "content": content}]
        return Request(messages, self._cap, "summary")
