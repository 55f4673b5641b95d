"""Findings go in; one HTML file comes out, with no script and no remote resource."""

import statistics
from collections.abc import Sequence
from datetime import date
from functools import cache, partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from memoire.errors import BadArgumentError, Note
from memoire.lab import wording
from memoire.lab.figures import Figures, worst
from memoire.lab.findings import Findings
from memoire.lab.html.plot import Axis, polyline
from memoire.messages import printable
from memoire.strategies import name_of, title_of
from memoire.words import LANGUAGES, number, say

if TYPE_CHECKING:
    from jinja2 import Template


def html_report(found: Findings, language: str = "en", *, examined: Figures | None = None) -> str:
    """`examined` is the setting whose worst conversations are listed."""
    if language not in LANGUAGES:
        raise BadArgumentError("no_such_language", value=repr(language))
    t = partial(_say, language)
    examined = examined or found.examined
    shown = _best_of_each(found) if found.advised else found.rows
    calls = t("n_calls", count=found.rows[0].requests)
    about = [printable(found.title[:120]), *found.size(language), calls, date.today().isoformat()]
    page = _template().render(
        _charts(found, shown, language),
        found=found,
        language=language,
        heading=t("report_advice" if found.advised else "report_comparison"),
        about=list(dict.fromkeys(filter(None, about))),
        tiles=_tiles(found, language),
        shown=shown,
        assumptions=_assumptions(found, language),
        examined=examined,
        worst=[case for case in worst(found.study, found.cases, examined.strategy) if case.misses],
        t=t,
        told=lambda note: note.translated(language) if isinstance(note, Note) else note,
        number=lambda value, spec: number(value, language, spec),
        described=lambda row: wording.described(row.strategy, language),
        printable=printable,
        wording=wording,
    )
    return page.encode(errors="replace").decode()  # JSON can hold half of an emoji


def _say(language: str, key: str, /, **details: Any) -> str:
    return say(key, language, **details)


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

    return Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    ).get_template("report.html")


def _best_of_each(found: Findings) -> list[Figures]:
    """For each strategy: the advised setting, or the cheapest of those that keep most."""
    best: dict[str, Figures] = {}
    for row in sorted(found.rows, key=lambda r: (not found.is_chosen(r), -r.probes_kept, r.spent)):
        best.setdefault(name_of(row.strategy), row)
    return [row for row in found.rows if any(row is each for each in best.values())]


def _tiles(found: Findings, language: str) -> list[tuple[str, str]]:
    """The chosen setting's cost, saving and risk: each a label's key, and a value."""
    best, full = found.advice.best, found.advice.sweep[0]
    if best is None:
        return []
    tiles = [("figure_cost_per_1000", wording.dollars(best.cost_per_1000, language))]
    if cached := found.opted_in(best):
        tiles.append(("figure_cost_opted_in", wording.dollars(cached.cost_per_1000, language)))
    if best.spent < full.spent:
        tiles.append(("report_saving", wording.share(found.advice.saving or 0, language)))
    if best.evidence_kept is not None:
        tiles.append(("report_kept", wording.share(best.evidence_kept, language)))
    if best.harmed is not None:
        count = say("n_of", language, part=best.harmed_count, total=len(found.cases))
        tiles.append(("figure_harmed", count))
    return tiles


def _assumptions(found: Findings, language: str) -> list[str]:
    price, *basis = found.basis
    rates = []
    if found.tariff.price:
        rate = found.tariff.price.rate
        cached = rate.input if rate.cache_read is None else rate.cache_read
        each = {"input": rate.input, "cached": cached, "output": rate.output}
        amounts = {name: wording.dollars(amount, language) for name, amount in each.items()}
        rates.append(Note("report_rates", **amounts))
    doubts = [note for note in found.doubts if note not in found.advice.provisional]
    method = Note("report_method"), Note("report_not_billed")
    return [price, *rates, *basis, *doubts, *method, *found.left_out]


def _charts(found: Findings, shown: Sequence[Figures], language: str) -> dict[str, Any]:
    """What the template needs to draw the bill, the size of requests, and cost against probes."""
    priced, harms = found.tariff.price is not None, found.rows[0].harmed is not None

    def cost(row: Figures) -> float:
        return row.spent * (1000 if priced else 1) / len(found.cases)

    def cost_text(row: Figures) -> str:
        if priced:
            return wording.dollars(cost(row), language)
        return number(cost(row), language, ",.0f")

    longest = max(bill.spent for r in shown for bill in (r, found.opted_in(r)) if bill) or 1
    growth = [_mean_sizes(found, row) for row in shown]
    calls = Axis.up_to(max(map(len, growth)), least_step=1)
    sizes = Axis.up_to(max(max(line, default=0) for line in growth), least_step=1)
    families = list(dict.fromkeys(title_of(type(r.strategy), language) for r in found.rows))
    return {
        "cost": cost,
        "cost_text": cost_text,
        "bar": lambda row: round(100 * row.spent / longest, 2),
        "cost_title": say("report_cost" if priced else "report_tokens", language),
        "costs": Axis.up_to(max(map(cost, found.rows))),
        "trade_off": say("report_unharmed" if harms else "report_trade_off", language),
        "safe": lambda row: 1 - row.harmed if harms else row.evidence_kept,
        "shares": Axis(0.25, 4),
        "calls": calls,
        "sizes": sizes,
        "lines": [polyline(line, calls, sizes) for line in growth],
        "families": families,
        "family": lambda row: families.index(title_of(type(row.strategy), language)),
    }


def _mean_sizes(found: Findings, row: Figures) -> list[float]:
    """The tokens of the first call, the second and so on, over the conversations that have it."""
    trials = [found.study.trial(case, row.strategy) for case in found.cases]
    return [
        statistics.fmean(step.tokens for step in steps if step)
        for steps in zip_longest(*(trial.steps for trial in trials))
    ]
