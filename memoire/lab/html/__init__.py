"""A `Report` goes in; one HTML file comes out, with no script and no remote resource."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from memoire.errors import BadArgumentError, Note
from memoire.lab import display
from memoire.lab.goal import saving
from memoire.lab.report import Report
from memoire.lab.rows import Row
from memoire.lab.trust import Trust
from memoire.messages import printable
from memoire.strategies import name_of, title_of
from memoire.words import LANGUAGES, number, say

if TYPE_CHECKING:
    from jinja2 import Template
_TICKS, _POINTS = 5, 200


def html_report(report: Report, language: str = "en", *, examined: Row | None = None) -> str:
    """`examined` is the setting whose worst conversations are listed."""
    if language not in LANGUAGES:
        raise BadArgumentError("no_such_language", value=repr(language))
    t = partial(_say, language)
    examined = examined or report.examined
    shown = _best_of_each(report) if report.searched else report.shown
    calls = t("n_calls", count=report.rows[0].requests)
    about = [printable(report.title[:120]), *report.size(language), calls, date.today().isoformat()]
    page = _template().render(
        _charts(report, shown, language),
        report=report,
        language=language,
        heading=t("report_advice" if report.searched else "report_comparison"),
        about=list(dict.fromkeys(filter(None, about))),
        tiles=_tiles(report, language),
        shown=shown,
        assumptions=_assumptions(report, language),
        examined=examined,
        worst=[case for case in report.worst(examined) if case.misses],
        t=t,
        told=lambda note: note.translated(language) if isinstance(note, Note) else note,
        number=lambda value, spec: number(value, language, spec),
        described=lambda row: display.described(row.strategy, language),
        printable=printable,
        display=display,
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


def _best_of_each(report: Report) -> list[Row]:
    """For each strategy: the advised setting, or the cheapest of those that keep most."""
    best: dict[str, Row] = {}
    for row in sorted(
        report.rows, key=lambda r: (not report.is_chosen(r), -r.probes_kept, r.spent)
    ):
        best.setdefault(name_of(row.strategy), row)
    return [row for row in report.rows if any(row is each for each in best.values())]


def _tiles(report: Report, language: str) -> list[tuple[str, str]]:
    """The chosen setting's cost, saving and risk: each a label's key, and a value."""
    best, full, tiles = report.verdict.best, report.full.as_run or report.full, []
    if report.recorded:
        tiles.append(("as_recorded", display.dollars(report.recorded.cost, language)))
    if best is None:
        return tiles
    cost = getattr(best, report.cost_column)
    label = "report_chosen_cost" if report.recorded else "figure_cost_per_1000"
    tiles.append((label, display.dollars(cost, language)))
    if best.spent < full.spent:
        label = "report_saving" if full is report.full else "report_saving_as_run"
        tiles.append((label, display.share(saving(best, full), language)))
    if best.held_out.total:
        tiles.append(("report_kept", display.share(best.held_out.share, language)))
    if best.harmed is not None:
        count = say("n_of", language, part=best.harmed_count, total=len(report.cases))
        tiles.append(("figure_harmed", count))
    return tiles


def _assumptions(report: Report, language: str) -> list[str]:
    price, *basis = report.basis
    rates = []
    if report.tariff.price and not report.tariff.follows_log:
        rate = report.tariff.price.rate
        cached = rate.input if rate.cache_read is None else rate.cache_read
        each = {"input": rate.input, "cached": cached, "output": rate.output}
        amounts = {name: display.dollars(amount, language) for name, amount in each.items()}
        rates.append(Note("report_rates", **amounts))
    doubts = [note for note in report.doubts if note not in report.verdict.provisional]
    method = [Note("report_method"), *([] if report.recorded else [Note("report_not_billed")])]
    return [price, *rates, *basis, *doubts, *method, *report.left_out(in_short=True)]


def _charts(report: Report, shown: Sequence[Row], language: str) -> dict[str, Any]:
    """What the template needs to draw the bill, the size of requests, and cost against probes."""
    priced, harms = report.tariff.price is not None, report.rows[0].harmed is not None

    def cost(row: Row) -> float:
        return row.spent * (report.scale if priced else 1 / len(report.cases))

    def cost_text(row: Row) -> str:
        if priced:
            return display.dollars(cost(row), language)
        return number(cost(row), language, ",.0f")

    paid = report.recorded.cost if report.recorded and priced else None
    longest = max(paid or 0, *(row.spent for row in shown)) or 1
    title = "report_cost_in_all" if report.recorded else "report_cost"
    growth = [_mean_sizes(row) for row in shown]
    calls = Axis.up_to(max(map(len, growth)), least_step=1)
    sizes = Axis.up_to(max(max(line, default=0) for line in growth), least_step=1)
    families = list(
        dict.fromkeys(title_of(type(r.strategy), language) for r in (*shown, *report.candidates))
    )
    return {
        "cost": cost,
        "cost_text": cost_text,
        "bar": lambda spent: round(100 * spent / longest, 2),
        "paid": paid,
        "fit": _fit_chart(report.trust) if report.trust else None,
        "cost_title": say(title if priced else "report_tokens", language),
        "costs": Axis.up_to(max(paid or 0, *map(cost, report.candidates))),
        "trade_off": say("report_unharmed" if harms else "report_trade_off", language),
        "safe": lambda row: 1 - row.harmed if harms else row.judged.share,
        "shares": Axis(0.25, 4),
        "calls": calls,
        "sizes": sizes,
        "lines": [polyline(line, calls, sizes) for line in growth],
        "families": families,
        "family": lambda row: families.index(title_of(type(row.strategy), language)),
    }


def _mean_sizes(row: Row) -> list[float]:
    """The tokens of the first call, the second and so on, over the conversations that have it."""
    return [
        statistics.fmean(size for size in sizes if size is not None)
        for sizes in zip_longest(*map(row.tariff.sizes, row.replays))
    ]


def _fit_chart(trust: Trust) -> dict[str, Any]:
    recorded, predicted = zip(*trust.points, strict=True)
    x, y = Axis.up_to(len(recorded), 1), Axis.up_to(max(*recorded, *predicted), 1)
    return {"x": x, "y": y, "lines": [polyline(line, x, y) for line in (recorded, predicted)]}


@dataclass(frozen=True)
class Axis:
    """From zero to a round number."""

    step: float
    steps: int

    @classmethod
    def up_to(cls, largest: float, least_step: float = 0) -> "Axis":
        rough = max(largest / _TICKS, least_step) or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough)
        return cls(step, max(1, math.ceil(largest / step)))

    @property
    def ticks(self) -> list[float]:
        return [n * self.step for n in range(self.steps + 1)]

    @property
    def format(self) -> str:
        """With as many decimals as tell two ticks apart."""
        return f",.{max(0, -math.floor(math.log10(self.step)))}f"

    def at(self, value: float) -> float:
        return round(100 * value / (self.step * self.steps), 2)


def polyline(values: Sequence[float], x: Axis, y: Axis) -> str:
    """SVG points for values numbered from 1. A long line is sampled, and keeps its peak."""
    if not values:
        return ""
    chosen = {*range(0, len(values), 1 + len(values) // _POINTS), values.index(max(values))}
    # The last point comes twice, so that a line of one point still shows as a dot.
    places = [*sorted(chosen), len(values) - 1]
    return " ".join(f"{x.at(n + 1)},{100 - y.at(values[n]):.2f}" for n in places)
