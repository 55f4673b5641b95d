"""Write a rolling summary: fold older messages into it, in requests that fit the model."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from memoire.errors import MemoireError, ModelError, Note
from memoire.messages import Message, RollingSummary
from memoire.models.base import Model, Request, context_window, is_simulated, overflow
from memoire.models.calls import Ledger, cause_of
from memoire.models.client import Client
from memoire.models.prices import window_of
from memoire.models.stopping import holding, is_stop, waiting_for
from memoire.prompt.context import Context
from memoire.prompt.refusals import Refusals, is_summary, refusal
from memoire.prompt.truncation import read_far_less
from memoire.text import blocks
from memoire.text.language import language_of_instructions
from memoire.text.tokens import priced_as
from memoire.transcript import Summaries
from memoire.words import say

_ANY_MODEL_TAKES = 2000
_LARGEST_REQUEST = 16000
_SMALLEST_BATCH = 100
_INSTRUCTIONS = 130
_LABELS = 10  # a message's speaker and day
_ROOM_TO_REASON = 2000
_WORDS_PER_TOKEN = 0.6


@dataclass
class _Writer:
    """What lasts from one summary to the next, for one model in one conversation."""

    lock: "threading.RLock" = field(default_factory=threading.RLock)
    needs_room: bool = False
    """Its reasoning, or its long summaries, didn't fit in an output limit equal to the cap."""


@dataclass
class Summarizer:
    """The model that writes a conversation's summaries, and where they are kept."""

    model: Model
    summaries: Summaries = field(default_factory=Summaries)
    writes: bool = True
    """False for a preview, which calls no model."""
    save: Callable[[RollingSummary], bool] | None = None
    """Puts a new one in a store, and so in `summaries`. False if the conversation has gone."""
    calls: Ledger = field(default_factory=Ledger)
    """What it has paid for, even if it was then stopped."""

    @contextmanager
    def alone(self, cap: int) -> Iterator[None]:
        """One thread writes at a time, so that a second one waits and doesn't pay again."""
        with waiting_for(Note("waiting_summary")), holding(self._writer(cap).lock):
            yield

    def write(
        self,
        context: Context,
        previous: RollingSummary | None,
        author: str,
        cap: int,
        instructions: str,
    ) -> Note | None:
        """Write and keep the summary that the context lacks. Gives the cause of a failure."""
        wanted = context.selection.summarized
        folding = _Folding(self, self._writer(cap), context, cap, instructions)
        if (given_up := self.refusals(context, previous, author, cap).given_up) > 0:
            previous = previous or RollingSummary("", 0, author, cap)
            skipped = (*previous.skipped, (previous.covers, given_up))
            previous = replace(previous, covers=given_up, skipped=skipped)
        summaries = folding.fold(previous, wanted, author)
        while True:
            try:
                summary = next(summaries, None)
            except Exception as error:  # whatever the model raises, the turn must go out
                if is_stop(error):
                    raise
                return cause_of(error)
            if summary is None:
                return None
            if self.save is None:
                self.summaries.add(summary)
            elif not self.save(summary):
                return None

    def refusals(
        self, context: Context, previous: RollingSummary | None, author: str, cap: int
    ) -> Refusals:
        covered = previous.covers if previous else 0
        return Refusals.since(covered, self.summaries, len(context.past), author, cap)

    def _writer(self, cap: int) -> _Writer:
        key = self.model.name, getattr(self.model, "base_url", None), cap
        writer: _Writer = self.summaries.writers.setdefault(key, _Writer())
        return writer


class _Folding:
    """Folds messages into a summary, in as many calls as it takes."""

    def __init__(
        self, summarizer: Summarizer, writer: _Writer, context: Context, cap: int, instructions: str
    ) -> None:
        self._model, self._writer, self._cap = Client.of(summarizer.model), writer, cap
        self._summaries, self._calls = summarizer.summaries, summarizer.calls
        self._transcript, self._tokenizer = context.past, context.past.tokenizer
        self._instructions, budget = instructions, context.budget
        self._words = max(5, int(cap * _WORDS_PER_TOKEN))
        # Where the model's window is unknown, the user's budget shows what it can take.
        size = max(_ANY_MODEL_TAKES, int((budget or 0) * 1.25))
        if window := self._window():
            size = min(int(window * 0.8), max(size, _LARGEST_REQUEST))
        task = _INSTRUCTIONS + (
            _LABELS * 2 + self._tokenizer.count(instructions) if instructions else 0
        )
        self._room = max(_SMALLEST_BATCH, size - 2 * cap - task)

    def fold(
        self, previous: RollingSummary | None, until: int, name: str
    ) -> Iterator[RollingSummary]:
        """One summary per call, each built on the last, until `until` messages are covered.

        One that ends inside an outsize batch is a draft. It is stored under a model's name such
        as "llama3.2 [4:9000]", for 9,000 characters past message 4, so no request ever shows it.
        If the model refuses, the last one is the record of that.
        """
        text, covers = (previous.text, previous.covers) if previous else ("", 0)
        read, stop, skipped = 0, covers, previous.skipped if previous else ()
        for draft in self._summaries:
            reached = draft.model.removeprefix(f"{name} [{covers}:").removesuffix("]")
            ours = draft.model.endswith("]") and reached.isdecimal() and draft.cap == self._cap
            if ours and int(reached) > read and draft.covers <= until:
                text, read, stop = draft.text, int(reached), draft.covers
        while covers < until:
            stop = stop if read else self._end_of_batch(covers, until)
            batch = [self._transcript[i] for i in self._transcript.sendable(range(covers, stop))]
            piece, reach = self._next_piece(batch, read)
            try:
                text = self._write(text, piece) if piece else text
            except MemoireError as error:
                if error.code == "model_refused":
                    yield refusal(name, self._cap, until, stop)
                    return
                too_large = error.code == "context_overflow" or error.details.get("too_large")
                if not too_large or self._room <= _SMALLEST_BATCH:
                    raise
                self._room = max(_SMALLEST_BATCH, min(self._room, sum(map(self._size, piece))) // 2)
                continue
            read = reach
            covers = covers if read else stop
            if text:
                label = f"{name} [{covers}:{read}]" if read else name
                yield RollingSummary(text, stop, label, self._cap, skipped)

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
        text = self._answer(self._request(summary, batch))
        shown = blocks.joined(self._instructions, *(f"{m.name or ''} {m.text}" for m in batch))
        made_up = self._model.simulated or self._model.on_miss == "make_up"
        if not made_up and not is_summary(text, summary, shown, self._words):
            raise ModelError("model_refused")
        return text

    def _answer(self, request: Request) -> str:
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
        calling = self._model.call(request)
        try:
            text = calling.finish().strip()
            # A cut text is no summary, and may be reasoning; unless the model would go on for ever.
            endless = self._writer.needs_room and self._tokenizer.count(text) >= self._cap
            if calling.end == "cut" and not endless:
                raise ModelError("out_of_room")
        except ModelError:
            # A refusal is a result, and a cut reply is followed by a call with more room.
            if calling.end != "refused" and (self._writer.needs_room or calling.end != "cut"):
                calling.forget()
            raise
        finally:
            if calling.call:
                self._calls.append(calling.call)
        # A local server may run a listed model in a small window, and drop the rest in silence.
        usage = self._calls[-1].usage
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
            say("summarizer_task", language, words=self._words),
            wanted and say("summarizer_instructions", language, instructions=wanted),
        )
        role = say("summarizer_role", language)
        messages = [{"role": "system", "content": role}, {"role": "user", "content": content}]
        return Request(messages, self._cap, "summary")
