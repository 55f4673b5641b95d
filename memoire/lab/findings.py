"""What a study found, as people read it: the decision, the figures, and what they rest on.

The terminal, the pages and the HTML report all print from here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from memoire.errors import Note
from memoire.lab.advice import Advice, advise
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures, caveats, figures, incomplete
from memoire.lab.goal import DEFAULT_KEEP
from memoire.lab.study import Case, Study
from memoire.lab.table import table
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
        steps = [s for case in self.cases for s in self.study.trial(case, BASELINE).steps]
        doubt = tokenizer_for(name).doubt
        price = self.tariff.price
        source = price.source if price else Note("price_unknown", model=name)
        return [source, *self.tariff.notes(steps), *filter(None, [doubt])]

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
        many, tools, over = self.many, self._calls_tools, self._often_over
        return table(rows, language, many=many, tools=tools, over_budget=over, cached=cached)

    def marks(self, row: Figures) -> list[Note]:
        """The limits that this row's figures have met."""
        marks = []
        if row.overflowing:
            code = "mark_overflows_in" if self.many else "mark_overflows"
            marks.append(Note(code, count=row.overflowing, window=self.tariff.window))
        if row.past_budget and not self._often_over:
            marks.append(Note("mark_over_budget", count=row.past_budget))
        return marks

    @cached_property
    def _calls_tools(self) -> bool:
        return any(case.calls_tools for case in self.cases)

    @cached_property
    def _often_over(self) -> bool:
        """Whether so many rows go over budget that a column reads better than a mark on each."""
        return sum(row.past_budget > 0 for row in self.rows) > 1


def _same(one: Figures, other: Figures) -> bool:
    return key_of(one.strategy) == key_of(other.strategy)
