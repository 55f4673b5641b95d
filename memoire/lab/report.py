"""A `Report` is the result of a comparison: its rows, its one verdict, and what they rest on.

The pages, the terminal, the JSON and the HTML file only draw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from memoire.errors import Note
from memoire.lab import display
from memoire.lab.bill import Tariff
from memoire.lab.caveats import caveats, incomplete
from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.rows import Row, WorstCase, worst
from memoire.lab.rules_of_thumb import Rule, rules
from memoire.lab.verdict import Goal, Verdict, decide
from memoire.strategies import key_of
from memoire.text.tokens import priced_as, tokenizer_of
from memoire.words import say

_GRAVE = ("schemas_missing",)
_ABOUT_FULL = ("full_is_enough", "advice_cache")
"""The reasons that hold whatever other settings were tried."""
_ALIKE = 5


@dataclass(frozen=True)
class Report:
    title: str
    rows: Sequence[Row]
    full: Row
    """Sending everything, which the rows are measured against."""
    goal: Goal = field(default_factory=Goal)
    searched: bool = False
    """Whether the rows come from advice's search. If not, they are the user's own choice."""
    problems: Sequence[Note] = ()
    """The files or records that could not be read."""
    typed_names: Sequence[str] = ()
    """The rows' names, if the user gave them."""

    # What was replayed.

    @property
    def cases(self) -> list[Case]:
        return self.full.cases

    @property
    def many(self) -> bool:
        return len(self.full.replays) > 1

    @property
    def setup(self) -> Setup:
        return self.full.setup

    @property
    def tariff(self) -> Tariff:
        return self.full.tariff

    @property
    def names(self) -> Sequence[str]:
        return self.typed_names or display.row_names([row.strategy for row in self.rows])

    def size(self, language: str) -> list[str]:
        """How much was replayed, and how much could not be read."""
        counts = {
            "n_conversations": len(self.cases),
            "n_messages": sum(len(case.conversation.messages) for case in self.cases),
        }
        if any(case.calls_tools for case in self.cases):
            counts["n_model_calls"] = self.full.requests
        said = [say(key, language, count=count) for key, count in counts.items()]
        if self.problems:
            said[1] += f" ({say('n_unread', language, count=len(self.problems))})"
        return said

    # The verdict.

    @cached_property
    def verdict(self) -> Verdict:
        return decide(self.full, self._others, self.goal)

    @property
    def reasons(self) -> list[Note]:
        """What follows the decision."""
        reasons = self.verdict.reasons
        if self.searched:
            return reasons
        return [*(note for note in reasons if note.code in _ABOUT_FULL), Note("among_compared")]

    @cached_property
    def rules(self) -> list[Rule]:
        return rules(self.full, self._others, self.verdict.best, self.goal)

    def is_chosen(self, row: Row) -> bool:
        return _same(self.verdict.best, row)

    @property
    def examined(self) -> Row:
        """The row whose worst conversations tell most: the choice, or what nearly was."""
        for row in self.rows:
            if row.probes_kept < row.probes and _same(self.verdict.examined, row):
                return row
        return min(self.rows or [self.full], key=lambda row: row.probes_kept)

    def worst(self, row: Row) -> list[WorstCase]:
        return worst(row, self.full)

    @property
    def _others(self) -> list[Row]:
        unique = {key_of(row.strategy): row for row in self.rows if not _same(self.full, row)}
        return list(unique.values())

    # The figures.

    def table(self, rows: Sequence[Row], language: str) -> list[list[str]]:
        return display.table(rows, language, over_budget=self._often_over)

    def marks(self, row: Row) -> list[Note]:
        """The limits that this row's figures have met."""
        marks = []
        if row.overflowing:
            code = "mark_overflows_in" if self.many else "mark_overflows"
            marks.append(Note(code, count=row.overflowing, window=self.tariff.window))
        if row.past_budget and not self._often_over:
            marks.append(Note("mark_over_budget", count=row.past_budget))
        return marks

    def against_full(self, row: Row) -> list[Note]:
        """For one conversation: when it becomes cheaper than sending all, and when it overflows."""
        tariff, replay, full, notes = row.tariff, row.replays[0], self.full.replays[0], []
        if replay.steps and not _same(self.full, row):
            if turn := tariff.cheaper_from(replay, full):
                notes.append(Note("cheaper_from" if tariff.price else "lighter_from", turn=turn))
            elif not replay.limited and tariff.running_total(replay) == tariff.running_total(full):
                notes.append(Note("same_as_full"))
            else:
                notes.append(Note("never_cheaper", count=replay.turns))
        if turn := tariff.overflow_turn(replay):
            notes.append(Note("overflows_at", turn=turn, window=tariff.window))
        return notes

    @property
    def _often_over(self) -> bool:
        """Whether so many rows go over budget that a column reads better than a mark on each."""
        return sum(row.past_budget > 0 for row in self.rows) > 1

    # What the figures rest on.

    @cached_property
    def caveats(self) -> list[Note]:
        """Advice is held only to the limits of its own setting, not of all that it tried."""
        if not self.searched:
            return caveats(self.full, self.rows)
        verdict = self.verdict
        own = caveats(self.full, [verdict.best] if verdict.best else [])
        return [n for n in dict.fromkeys([*verdict.provisional, *own]) if n not in verdict.reasons]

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
        model, price = self.setup.model, self.tariff.price
        steps = [step for replay in self.full.replays for step in replay.steps]
        source = price.source if price else Note("price_unknown", model=priced_as(model))
        return [source, *self.tariff.notes(steps), *filter(None, [tokenizer_of(model).doubt])]

    def left_out(self, *, in_short: bool = False) -> list[Note]:
        """What was not read or not replayed. In short, files that fail alike are told by a few."""
        told: list[Note] = []
        for code in dict.fromkeys(problem.code for problem in self.problems):
            alike = [problem for problem in self.problems if problem.code == code]
            if in_short and len(alike) > _ALIKE:
                alike[_ALIKE:] = [Note("more_like_it", count=len(alike) - _ALIKE)]
            told += alike
        return told + not_replayed(self.cases)


def not_replayed(cases: Sequence[Case]) -> list[Note]:
    """What the conversations' files held that is not in their messages, such as images."""
    noted = [case.left_out for case in cases if case.left_out]
    if noted and len(cases) > 1:
        return [Note("left_out_in", count=len(noted))]
    return noted[0] if noted else []


def _same(one: Row | None, other: Row) -> bool:
    return one is not None and key_of(one.strategy) == key_of(other.strategy)
