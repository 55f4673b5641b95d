"""A `Report` is the result of a comparison: its rows, its one verdict, and what they rest on.

The pages, the terminal, the JSON and the HTML file only draw it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version

from memoire.errors import Note
from memoire.formats.roles import listed
from memoire.lab import display
from memoire.lab.bill import Meter, Tariff
from memoire.lab.calibration import calibration_of
from memoire.lab.caveats import caveats, incomplete
from memoire.lab.goal import Goal
from memoire.lab.probes import Case
from memoire.lab.recorded import Recorded, models_in
from memoire.lab.replay import Replay, Setup
from memoire.lab.rows import Row, WorstCase, worst
from memoire.lab.rules_of_thumb import Rule, rules
from memoire.lab.trust import Trust
from memoire.lab.verdict import Verdict, decide
from memoire.models.client import Client
from memoire.models.prices import token_ratio
from memoire.strategies import key_of
from memoire.text.tokens import priced_as, tokenizer_of
from memoire.words import say

_GRAVE = ("schemas_missing",)
_ALWAYS_TOLD = ("left_out_usage", "left_out_failed", "not_unicode")
_ABOUT_FULL = (
    "advice_more_probes",
    "advice_other_probes",
    "full_is_enough",
    "advice_cache",
    "advice_opt_in",
    "advice_cache_unused",
)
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
    tried: Sequence[Row] = ()
    """Beside the user's own choice of rows: those of advice's search, which give the verdict."""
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

    # What was really paid.

    @cached_property
    def recorded(self) -> Recorded | None:
        return Recorded.of(each for case in self.cases for each in case.logged)

    @cached_property
    def trust(self) -> Trust | None:
        fits = [fit for fit in map(calibration_of, self.full.replays) if fit.fitted]
        return Trust(fits) if fits else None

    @property
    def paid(self) -> Note | None:
        """The first line, for a user to check against their invoice."""
        if not (recorded := self.recorded):
            return None
        code = "paid_stated" if recorded.stated else "paid_listed"
        return Note(
            "paid_unknown" if recorded.cost is None else code,
            count=recorded.requests,
            cost=display.Worded(display.dollars, recorded.cost),
            tokens=recorded.input_tokens,
            cached=recorded.cached_share,
        )

    @property
    def scale(self) -> float:
        """What to multiply a cost by, to show it: in all beside a real bill, else per 1,000."""
        return 1 if self.recorded else 1000 / len(self.cases)

    @property
    def cost_column(self) -> str:
        return "cost" if self.recorded else "cost_per_1000"

    # The verdict.

    @cached_property
    def verdict(self) -> Verdict:
        return decide(self.full, self._others, self.goal, self.recorded)

    @property
    def reasons(self) -> list[Note]:
        """What follows the decision."""
        reasons = self.verdict.reasons
        if self.searched:
            return reasons
        about_full = [note for note in reasons if note.code in _ABOUT_FULL]
        return about_full if self.tried else [*about_full, Note("among_compared")]

    @property
    def candidates(self) -> Sequence[Row]:
        """The rows that the verdict chose among."""
        return self.tried or self.rows

    @cached_property
    def rules(self) -> list[Rule]:
        return rules(self.full, self._others, self.verdict.best, self.goal)

    def is_chosen(self, row: Row | None) -> bool:
        return row is not None and _same(self.verdict.best, row)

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
        unique = {key_of(row.strategy): row for row in self.candidates if not _same(self.full, row)}
        return list(unique.values())

    # The figures.

    @property
    def shown(self) -> list[Row]:
        """The rows, and the advised one if it is not among them."""
        best = self.verdict.best if self.tried else None
        if best is None or _same(best, self.full) or any(map(self.is_chosen, self.rows)):
            return list(self.rows)
        return [*self.rows, best]

    def table(self, rows: Sequence[Row], language: str) -> list[list[str]]:
        """A header, then a line for each of `listed(rows)`."""
        return display.table(rows, language, over_budget=self._often_over, recorded=self.recorded)

    def listed(self, rows: Sequence[Row]) -> list[Row | None]:
        """`None` is the line of what was recorded."""
        return [None, *rows] if self.recorded else list(rows)

    def marks(self, row: Row | None) -> list[Note]:
        """The limits that this row's figures have met."""
        if row is None:
            made = self.full.requests
            known = made - sum(_forecast(replay) for replay in self.full.replays)
            return (
                [Note("mark_partly_recorded", part=max(0, known), total=made)]
                if known < made
                else []
            )
        marks = []
        if _same(self.full, row) and self.full.as_run:
            count = sum(calibration_of(replay).compactions for replay in row.replays)
            marks.append(Note("mark_never_run", count=count))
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
        poor = filter(None, [self.trust.doubt if self.trust else None])
        return [*incomplete(self.cases), *poor, *(n for n in self.caveats if n.code in _GRAVE)]

    @property
    def doubts(self) -> list[Note]:
        return [note for note in self.caveats if note.code not in _GRAVE]

    @property
    def unkept(self) -> list[Note]:
        """Why the paid calls could not be saved, if they could not."""
        models = (self.setup.model, self.setup.writer)
        caches = [model.cache for model in models if isinstance(model, Client) and model.cache]
        return [cache.problem for cache in caches if cache.problem][:1]

    @property
    def basis(self) -> list[Note]:
        """The prices, the cache rule, and how tokens are counted."""
        model, tariff, replays = self.setup.model, self.tariff, self.full.replays
        source = (
            tariff.price.source if tariff.price else Note("price_unknown", model=priced_as(model))
        )
        if tariff.price and tariff.follows_log:
            named = models_in(each for case in self.cases for each in case.logged)
            source = Note("price_of_log", models=listed(named), version=version("genai-prices"))
        ruled = [replay for replay in replays if not Meter(tariff, replay).has_logs_cache]
        notes = [source, *tariff.notes((s for r in ruled for s in r.steps), from_log=not ruled)]
        doubt = tokenizer_of(model).doubt
        if not all(case.has_usage for case in self.cases):
            if (ratio := token_ratio(tariff.model)[0]) != 1:
                notes.append(Note("tokens_by_ratio", model=tariff.model, ratio=ratio))
            if doubt and (ratio == 1 or doubt.code == "no_vocabulary"):
                notes.append(doubt)
        if recorded := self.recorded:
            counts = {"calls_aside": len(recorded.ledger.of("aside"))}
            counts["calls_repeated"] = recorded.repeated
            notes += [Note(code, count=count) for code, count in counts.items() if count]
        return notes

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
        grave = [n for notes in noted for n in notes if n.code in _ALWAYS_TOLD]
        counts: Counter[str] = Counter()
        for note in grave:
            counts[note.code] += note.details.get("count", 0)
        files = list(dict.fromkeys(note for note in grave if not counts[note.code]))[:_ALIKE]
        sums = [Note(code, count=count) for code, count in counts.items() if count]
        return [*files, *sums, Note("left_out_in", count=len(noted))]
    return noted[0] if noted else []


def _forecast(replay: Replay) -> int:
    """How many of its calls have no usage."""
    sent = calibration_of(replay).sent
    return sum(each.call.input_tokens is None for each in sent) if sent else len(replay.steps)


def _same(one: Row | None, other: Row) -> bool:
    return one is not None and key_of(one.strategy) == key_of(other.strategy)
