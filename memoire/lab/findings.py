"""What a study found, as people read it: the decision, the figures, and what they rest on.

The terminal, the pages and the HTML report all print from here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memoire.errors import Note
from memoire.lab import wording
from memoire.lab.advice import DEFAULT_KEEP, Advice, advise
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures, caveats, figures, incomplete
from memoire.lab.study import Case, Study
from memoire.models.base import priced_as
from memoire.strategies import BASELINE, key_of
from memoire.text.tokens import tokenizer_for
from memoire.words import say

_GRAVE = ("schemas_missing",)


@dataclass(frozen=True)
class Findings:
    title: str
    study: Study
    cases: Sequence[Case]
    tariff: Tariff
    rows: Sequence[Figures]
    advised: Advice | None = None
    """Given if the rows come from a search. Otherwise they are the user's own choice."""
    left_out: Sequence[str] = ()
    unread: int = 0
    """How many files or records could not be read."""
    keep: float = DEFAULT_KEEP

    @property
    def many(self) -> bool:
        return len(self.cases) > 1

    def size(self, language: str) -> list[str]:
        """How much was replayed, and how much could not be read."""
        counts = {
            "n_conversations": len(self.cases),
            "n_messages": sum(len(case.conversation.messages) for case in self.cases),
        }
        if self._calls_tools and self.rows:
            counts["n_model_calls"] = self.rows[0].requests
        said = [say(key, language, count=count) for key, count in counts.items()]
        if self.unread:
            said[1] += f" ({say('n_unread', language, count=self.unread)})"
        return said

    @cached_property
    def advice(self) -> Advice:
        """For a comparison: the same decision, among its rows and sending everything."""
        swept = {key_of(s): s for s in (BASELINE, *(row.strategy for row in self.rows))}
        return self.advised or advise(
            self.study, self.cases, list(swept.values()), self.tariff, self.keep
        )

    @property
    def reasons(self) -> list[Note]:
        """What follows the decision."""
        if self.advised:
            return self.advised.reasons
        return [Note("among_compared")]

    @cached_property
    def caveats(self) -> list[Note]:
        """Advice is held only to the limits of its own setting, not of all that it tried."""
        if not (advice := self.advised):
            return caveats(self.study, self.cases, self.rows)
        own = caveats(self.study, self.cases, [advice.best] if advice.best else [])
        return [n for n in dict.fromkeys([*advice.provisional, *own]) if n not in advice.reasons]

    @property
    def warnings(self) -> list[Note]:
        """What makes the bill wrong, and not merely unsure."""
        return [*incomplete(self.cases), *(n for n in self.caveats if n.code in _GRAVE)]

    @property
    def doubts(self) -> list[Note]:
        return [note for note in self.caveats if note.code not in _GRAVE]

    @property
    def basis(self) -> list[Note]:
        """The prices, the cache rule, and how tokens are counted."""
        name = priced_as(self.study.model)
        steps = [s for case in self.cases for s in self.study.trial(case, BASELINE).replay.steps]
        doubt = tokenizer_for(name).doubt
        price = wording.price_line(self.tariff, name)
        return [price, *self.tariff.notes(steps), *filter(None, [doubt])]

    @property
    def examined(self) -> Figures:
        """The setting whose worst conversations tell most: the choice, or what nearly was."""
        near = self.advice.examined
        for row in self.rows:
            if near and row.probes_kept < row.probes and _same(row, near):
                return row
        return min(self.rows or self.advice.sweep, key=lambda row: row.probes_kept)

    def is_chosen(self, row: Figures) -> bool:
        best = self.advice.best
        return best is not None and _same(best, row)

    def opted_in(self, row: Figures) -> Figures | None:
        """The same row with the cache on, where the provider caches only on request."""
        tariff = self.tariff.opted_in()
        return figures(self.study, self.cases, row.strategy, tariff) if tariff else None

    def table(self, rows: Sequence[Figures], language: str) -> list[list[str]]:
        cached = [*filter(None, map(self.opted_in, rows))]
        over = [*map(self._over_budget, rows)] if self._often_over else []
        return wording.table(rows, self.many, language, cached, self._calls_tools, over)

    def marks(self, row: Figures) -> list[Note]:
        """The limits that this row's figures have met."""
        marks = []
        if row.overflowing:
            code = "mark_overflows_in" if self.many else "mark_overflows"
            marks.append(Note(code, count=row.overflowing, window=self.tariff.window))
        if not self._often_over and (count := self._over_budget(row)):
            marks.append(Note("mark_over_budget", count=count))
        return marks

    @cached_property
    def _calls_tools(self) -> bool:
        return any(m.tool_calls for case in self.cases for m in case.conversation.messages)

    @cached_property
    def _often_over(self) -> bool:
        """Whether so many rows go over budget that a column reads better than a mark on each."""
        return sum(self._over_budget(row) > 0 for row in self.rows) > 1

    def _over_budget(self, row: Figures) -> int:
        replays = (self.study.trial(case, row.strategy).replay for case in self.cases)
        return sum(s.over_budget or s.kept_too_much for r in replays for s in r.steps)


def _same(one: Figures, other: Figures) -> bool:
    return key_of(one.strategy) == key_of(other.strategy)
