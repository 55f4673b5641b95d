"""One request, and all that can be said about it. It feeds the model, the gauge and the bill."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from memoire.errors import Note
from memoire.messages import ChatMessage, Passage
from memoire.models.calls import Call
from memoire.prompt.fates import Fate, Lazy, Verdicts


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    parts: dict[str, int]
    """Tokens by part: system, summary, recent, recalled, passages and question."""
    budget: int | None
    """The strategy's `max_tokens`. It covers every part but the passages."""
    limit: str | None
    """The setting that is leaving messages out, if any."""
    summary: str | None
    summary_pending: bool
    """In a preview: a summary is still to be written, and is counted at its cap."""
    estimate_reason: Note | None
    warnings: list[Note]
    calls: list[Call]
    """The summary calls that it took to build this."""
    _verdicts: Verdicts = field(repr=False)

    @cached_property
    def messages(self) -> list[ChatMessage]:
        """Ready for `chat.completions.create`, and the caller's to keep."""
        return self._verdicts.prompt.messages()

    @property
    def tokens(self) -> int:
        return sum(self.parts.values())

    @property
    def estimated(self) -> bool:
        return self.estimate_reason is not None

    @property
    def over_budget(self) -> bool:
        return self.budget is not None and self.tokens - self.parts["passages"] > self.budget

    @property
    def fates(self) -> Sequence[Fate]:
        return Lazy(len(self._verdicts.transcript), self._verdicts.fate)

    @property
    def reasons(self) -> Sequence[Note]:
        return Lazy(len(self._verdicts.transcript), self._verdicts.reason)

    def _with_passages(self, passages: Sequence[Passage]) -> "Context":
        """They have a budget of their own, so nothing else in the request moves."""
        prompt = replace(self._verdicts.prompt, passages=passages)
        parts = self.parts | {"passages": prompt.parts(self.parts["system"])["passages"]}
        return replace(self, parts=parts, _verdicts=replace(self._verdicts, prompt=prompt))
