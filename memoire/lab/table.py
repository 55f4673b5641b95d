"""Rows go in; a table of texts comes out, with the columns that suit the conversations."""

from collections.abc import Sequence

from memoire.lab.display import described, dollars, is_unsure, share
from memoire.lab.probes import interval
from memoire.lab.rows import Row
from memoire.words import number, say

_MANY_PROBES = 1000
_ONE = "input_tokens peak_tokens summary_calls cached_share".split()
_MANY = "cached_share median_peak p95_peak never_limited".split()
_MANY_WITH_TOOLS = ["cached_share", "peak_tokens"]


def table(rows: Sequence[Row], language: str, *, over_budget: bool) -> list[list[str]]:
    """A header, then a line for each row. `over_budget` adds a column for such calls."""
    many, tools = len(rows[0].replays) > 1, any(case.calls_tools for case in rows[0].cases)
    cached = [row.opted_in for row in rows if row.opted_in]
    columns = ["cost_per_1000", "evidence_kept"]
    columns += [c for c in ("harmed", "answered") if any(getattr(r, c) is not None for r in rows)]
    columns += (_MANY_WITH_TOOLS if tools else _MANY) if many else _ONE
    # Each of these makes room for a column that says more.
    spare = set()
    if cached:
        spare.add("cached_share")
    if tools:
        spare.add("summary_calls")
    if over_budget:
        spare |= {"never_limited", "input_tokens" if tools else "summary_calls"}
    columns = [column for column in columns if column not in spare]
    header = [say("strategy", language), *(say(f"figure_{c}", language) for c in columns)]
    lines = [
        [described(row.strategy, language), *(_cell(row, c, language) for c in columns)]
        for row in rows
    ]
    if over_budget:
        header.append(say("figure_over_budget", language))
        for line, row in zip(lines, rows, strict=True):
            line.append(number(row.past_budget, language))
    if cached:
        header.insert(2, say("figure_cost_opted_in", language))
        for line, row in zip(lines, cached, strict=True):
            line.insert(2, dollars(row.cost_per_1000, language))
    return [header, *lines]


def _cell(row: Row, column: str, language: str) -> str:
    value = getattr(row, column)
    if column == "cost_per_1000":
        return dollars(value, language)
    if value is None:
        return "–"
    if column == "harmed":
        return f"{share(value, language)} ({number(row.harmed_count, language)})"
    if column == "evidence_kept" and row.probes < _MANY_PROBES:
        low, high = interval(row.probes_kept, row.probes)
        key = "n_of_unsure" if is_unsure(row) else "n_of"
        part = say(key, language, part=row.probes_kept, total=row.probes, low=100 * low, high=high)
        return f"{share(value, language)} ({part})"
    return share(value, language) if isinstance(value, float) else number(value, language)
