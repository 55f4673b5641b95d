"""`compare` and `advise`: conversations and strategies go in, figures and advice come out."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

from memoire.errors import BadArgumentError
from memoire.lab.exports import as_json
from memoire.lab.goal import DEFAULT_KEEP, DEFAULT_MIN_SAVING, Goal
from memoire.lab.html import html_report
from memoire.lab.options import Inputs, Source
from memoire.lab.program import program
from memoire.lab.report import Report
from memoire.lab.rows import Row
from memoire.memory import checked_strategy
from memoire.models.base import is_simulated
from memoire.strategies import is_built_in, name_of, suited_to
from memoire.strategies.base import Strategy
from memoire.strategies.functions import Function
from memoire.strategies.loading import label_of, load
from memoire.strategies.settings import LIMITS

Strategies = Strategy | Function | str | Iterable[Strategy | Function | str] | None


@dataclass(frozen=True)
class Comparison:
    """What `compare` and `advise` return: a report, and the ways to write it."""

    report: Report = field(repr=False)

    @property
    def rows(self) -> Sequence[Row]:
        return self.report.rows

    @property
    def strategy(self) -> Strategy | None:
        """The one to use, ready for `Memory`. `None` if no setting will do."""
        best = self.report.verdict.best
        return None if best is None else best.strategy

    @property
    def python(self) -> str | None:
        """A program that uses it."""
        report, best = self.report, self.strategy
        if best is None:
            return None
        return program(best, report.setup, report.cases, folder=True, cache=report.tariff.cache)

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return as_json(self.report, self.python if self.report.searched else None)

    def to_html(self, language: str = "en") -> str:
        """A report to pass on, in "en" or "fr": what `--html` writes."""
        return html_report(self.report, language)


def compare(
    conversations: Source,
    strategies: Strategies = None,
    *,
    max_tokens: int | None = None,
    k: int | None = None,
    **options: Any,
) -> Comparison:
    """Replay conversations under each strategy: what it sends, costs and forgets.

    `conversations` is a path, a `Conversation` or a list of them. A strategy is an object, or a
    text of `--strategy`. Unless one of ours is among them, ours come first: those for tool loops
    only if a tool is called. `max_tokens` and `k` apply to those that are not objects.

    Large work goes to this machine's cores, unless an `executor` is given to take it. Paid calls
    are made by the calling process.

    The other options are `conversation`, `columns`, `roles`, `system`, `price_as`, `no_cache`,
    `model`, `base_url`, `tools`, `summarizer`, `executor`, `keep_calls`, `progress` and `forecast`.
    """
    limits = {"max_tokens": max_tokens, "k": k}
    limits = {name: value for name, value in limits.items() if value is not None}
    for name, value in limits.items():
        LIMITS[name].check(value)
    given = _loaded(strategies, limits)
    own = [strategy for _, strategy in given]
    is_open = not any(map(is_built_in, own))
    # Unless some settings of ours are named, the question is the one that advice answers.
    searches = is_open and not limits
    with closing(Inputs(conversations, searches=searches, **options)) as inputs:
        if is_open:
            ours = suited_to(m for case in inputs.cases for m in case.conversation.messages)
            given = _loaded(ours, limits) + given
        named: dict[str, Strategy] = {}
        for name, strategy in given:
            numbered = (f"{name} ({n})" for n in count(2))
            named[next(n for n in chain([name], numbered) if n not in named)] = strategy
        inputs.run(list(named.values()), ask=not is_simulated(inputs.replayer.setup.model))
        report = replace(inputs.report(list(named.values())), typed_names=list(named))
        if searches and inputs.replayer.setup.is_free:
            report = replace(report, tried=inputs.report(inputs.search(Goal(), own)).rows)
        return Comparison(report)


def advise(
    conversations: Source,
    strategies: Strategies = None,
    *,
    keep: float = DEFAULT_KEEP,
    min_saving: float = DEFAULT_MIN_SAVING,
    **options: Any,
) -> Comparison:
    """Find the cheapest strategy and budget that keep this share of the probes.

    Forgetting is advised only if it saves the share `min_saving` of the bill. `strategies` are
    tried as well as ours. The other options are those of `compare`.
    """
    for name, share in (("keep", keep), ("min_saving", min_saving)):
        if isinstance(share, bool) or not isinstance(share, int | float) or not 0 <= share <= 1:
            raise BadArgumentError("bad_range", name=name, least=0, most=1, value=repr(share))
    own = [strategy for _, strategy in _loaded(strategies, {})]
    with closing(Inputs(conversations, searches=True, **options)) as inputs:
        goal = Goal(keep, min_saving)
        return Comparison(
            replace(inputs.report(inputs.search(goal, own)), goal=goal, searched=True)
        )


def _loaded(given: Strategies, limits: dict[str, int | None]) -> list[tuple[str, Strategy]]:
    """Each strategy, with the name of its row. A text that comes twice counts once."""
    if given is None:
        return []
    listed: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "select"):
        listed = list(given)
    found = []
    for place, each in enumerate(listed):
        if not isinstance(each, str):
            strategy = checked_strategy(each)
            found.append((name_of(strategy), strategy))
        elif each not in listed[:place]:
            found.append((label_of(each), load(each, **limits)))
    return found
