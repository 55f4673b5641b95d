"""The rules of the prompt: from a strategy's selection to a request that is valid and fits."""

from collections.abc import Sequence
from dataclasses import replace

from memoire.errors import BadArgumentError, Note
from memoire.messages import Message, Passage, RollingSummary
from memoire.models.base import Model, priced_as
from memoire.models.calls import Call
from memoire.prompt.context import Context
from memoire.prompt.fates import Verdicts
from memoire.prompt.request import Prompt, question_tokens, summary_overhead
from memoire.stores.log import Generation
from memoire.strategies.base import Selection, Strategy, Turn
from memoire.text.tokens import tokenizer_for
from memoire.transcript import Transcript

_DEFAULT_CAP = 300
_SHORTEST_SUMMARY = 10


class Draft:
    """A turn for which the strategy has chosen, and whose summary may still have to be written."""

    def __init__(
        self,
        generation: Generation,
        stop: int,
        strategy: Strategy,
        model: Model,
        system: str,
        question: str | None,
        allowance: int = 0,
    ) -> None:
        self.generation, self.strategy, self.model = generation, strategy, model
        self.tokenizer = tokenizer_for(priced_as(model))
        self.transcript = Transcript(generation.messages, stop, self.tokenizer, generation.derived)
        self.past, self.question = self._split(question)
        self.own_system = bool(system)
        self.system, self.system_tokens = self._system(system)
        self.budget: int | None = getattr(strategy, "max_tokens", None)
        self.cap: int = getattr(strategy, "summary_tokens", _DEFAULT_CAP)
        self.overhead = summary_overhead(self.tokenizer, bool(self.system))
        fixed = self.system_tokens + question_tokens(self.question, self.tokenizer) + allowance
        self.room = None if self.budget is None else max(0, self.budget - fixed)
        self.selection = self._select()

    def _split(self, question: str | None) -> tuple[Transcript, list[Message]]:
        transcript = self.transcript
        if question is not None:
            return transcript, [Message("user", question)] if question else []
        start = transcript.last_user()
        if start is None:
            return transcript, []
        asked = transcript.sendable(range(start, len(transcript)))
        return transcript.before(start), [transcript[i] for i in asked]

    def _system(self, system: str) -> tuple[str, int]:
        if not system and self.transcript and self.transcript[0].role == "system":
            system = self.transcript[0].text
        if not system:
            return "", 0
        message = self.transcript.derived.system_message(system)
        return message.text, self.tokenizer.message(message)

    def _select(self) -> Selection:
        turn = Turn(
            transcript=self.past,
            question=self.question[0].text if self.question else "",
            room=self.room,
            system_tokens=self.system_tokens,
            summaries=self.generation.summaries_of(self.model.name, self.cap, len(self.past)),
            summary_room=self.cap + self.overhead,
        )
        selection = self.strategy.select(turn)
        length = len(self.past)
        if not (
            isinstance(selection, Selection)
            and 0 <= selection.summarized <= length
            and _within(selection.kept, length)
            and _within(selection.recalled, length)
        ):
            name = type(self.strategy).__name__
            raise BadArgumentError("bad_selection", strategy=name, length=length)
        return selection

    def summary_in_hand(self) -> RollingSummary | None:
        """The summary that the selection names, or else the one to build it on."""
        chain = self.generation.summaries_of(self.model.name, self.cap, self.selection.summarized)
        return chain[-1] if chain else None

    def lacks_summary(self) -> bool:
        if not self.selection.summarized or not self._summary_fits():
            return False
        held = self.summary_in_hand()
        return bool(
            self.past.sendable(range(held.covers if held else 0, self.selection.summarized))
        )

    def _summary_space(self) -> int:
        """The tokens left for the summary's words, up to its cap."""
        if self.room is None:
            return self.cap
        return min(self.cap, self.room - self.past.tokens(self.selection.kept) - self.overhead)

    def _summary_fits(self) -> bool:
        return self._summary_space() >= min(self.cap, _SHORTEST_SUMMARY)

    def finish(
        self, passages: Sequence[Passage], failure: Note | None = None, calls: Sequence[Call] = ()
    ) -> Context:
        """With no `failure`, a summary that is still lacking is counted at its cap."""
        selection, warnings = self.selection, []
        prompt = Prompt(
            past=self.past,
            system=self.system,
            question=self.question,
            kept=selection.kept,
            passages=passages,
        )
        held, pending = None, False
        if selection.summarized and not self._summary_fits():
            warnings.append(Note("summary_no_room"))
            prompt = self._as_window(prompt, 0)
        elif selection.summarized:
            held = self.summary_in_hand()
            prompt = replace(prompt, summary=self._fitted(held.text, prompt) if held else None)
            if failure:
                warnings.append(Note("summary_failed", cause=failure))
                prompt = self._as_window(prompt, held.covers if held else 0)
            else:
                pending = self.lacks_summary()
        prompt, parts = self._with_recalled(prompt)
        if pending:
            parts["summary"] = self._summary_space() + self.overhead

        doubt = self.tokenizer.doubt
        context = Context(
            parts=parts,
            budget=self.budget,
            limit=selection.limit,
            summary=prompt.summary,
            summary_pending=pending,
            estimate_reason=doubt,
            warnings=warnings,
            calls=list(calls),
            _verdicts=Verdicts(
                transcript=self.transcript,
                prompt=prompt,
                strategy=self.strategy,
                selection=selection,
                room=self.room,
                own_system=self.own_system,
                written=held.covers if held else 0,
                pending=pending,
            ),
        )
        if context.over_budget:
            tokens = context.tokens - parts["passages"]
            theirs = tokens > parts["system"] + parts["question"]
            code = "strategy_over_budget" if theirs else "over_budget"
            name = type(self.strategy).__name__
            warnings.append(Note(code, tokens=tokens, budget=self.budget, strategy=name))
        if doubt and doubt.code == "no_vocabulary":
            warnings.append(doubt)
        return context

    def _fitted(self, summary: str, prompt: Prompt) -> str:
        """The summary, cut if a long question leaves it less than its cap."""
        allowed = self._summary_space() + self.overhead
        space = self._summary_space()
        while self._summary_cost(replace(prompt, summary=summary)) > allowed:
            summary = self.tokenizer.cut(summary, space)
            space -= 1
        return summary

    def _summary_cost(self, prompt: Prompt) -> int:
        if not prompt.summary:
            return 0
        return prompt.system_tokens() - self.system_tokens

    def _as_window(self, prompt: Prompt, earliest: int) -> Prompt:
        """In place of the summary that is missing, as many of the latest messages as fit."""
        room = None if self.room is None else self.room - self._summary_cost(prompt)
        start = self.past.start_of_tail(room, getattr(self.strategy, "k", None))
        return replace(prompt, kept=range(max(start, earliest), len(self.past)))

    def _with_recalled(self, prompt: Prompt) -> tuple[Prompt, dict[str, int]]:
        """Add the recalled messages, less the least useful if their exact count is too high."""
        recalled = [
            position
            for position in dict.fromkeys(self.selection.recalled)
            if position not in prompt.kept and position in self.past.group(position)[1]
        ]
        while True:
            prompt = replace(prompt, recalled=tuple(recalled))
            parts = prompt.parts(self.system_tokens)
            used = parts["summary"] + parts["recent"] + parts["recalled"]
            if not recalled or self.room is None or used <= self.room:
                return prompt, parts
            excess = used - self.room
            while recalled and excess > 0:
                members = self.past.group(recalled[-1])[1]
                recalled = [position for position in recalled if position not in members]
                excess -= self.past.tokens(members)


def _within(positions: Sequence[int], length: int) -> bool:
    if not isinstance(positions, Sequence):
        return False
    if isinstance(positions, range) and positions:
        positions = (positions[0], positions[-1])
    return all(isinstance(i, int) and 0 <= i < length for i in positions)
