"""Put settings and figures into words, for the pages, the terminal and the HTML report."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memoire.errors import MemoireError
from memoire.lab.probes import FEW, interval
from memoire.lab.recorded import Recorded
from memoire.lab.rows import Row, WorstCase
from memoire.messages import printable
from memoire.models.calls import Ledger
from memoire.strategies import STRATEGIES, name_of, settings_for, settings_of, title_of
from memoire.strategies.base import Strategy
from memoire.strategies.settings import LIMITS, Setting
from memoire.words import catalogue, number, say

_MANY_PROBES = 1000
_ONE = "input_tokens peak_tokens summary_calls cached_share".split()
_MANY = "cached_share median_peak p95_peak never_limited".split()
_MANY_WITH_TOOLS = ["cached_share", "peak_tokens"]


def strategy_name(name: str, language: str, own: Sequence[Strategy] = ()) -> str:
    """The title for a name, as in a record. An unknown name is shown as it is."""
    kind = _class_named(name, own)
    return title_of(kind, language) if kind else name


def described(strategy: Strategy, language: str) -> str:
    limits = {name: getattr(strategy, name, None) for name in LIMITS}
    settings = limits | settings_of(strategy)
    return described_settings(name_of(strategy), settings, language, [strategy])


def described_settings(
    name: str, settings: Mapping[str, Any], language: str, own: Sequence[Strategy] = ()
) -> str:
    """Such as "Window · 1,200 tokens · k = 6": the limits, and what is not at its default."""
    words, kind = [strategy_name(name, language, own)], _class_named(name, own)
    if isinstance(budget := settings.get("max_tokens"), int):
        words.append(say("n_tokens", language, count=budget))
    if isinstance(k := settings.get("k"), int):
        words.append(f"k = {k}")
    for key, setting in (settings_for(kind) if kind else {}).items():
        if key not in LIMITS and settings.get(key, setting.default) != setting.default:
            words.append(_in_short(setting, settings[key], language))
    return " · ".join(words)


def row_names(strategies: Sequence[Strategy]) -> list[str]:
    """For a report's rows: with their settings, where two have one name."""
    names = [name_of(strategy) for strategy in strategies]
    return [
        name if names.count(name) == 1 else described(strategy, "en")
        for name, strategy in zip(names, strategies, strict=True)
    ]


@dataclass(frozen=True)
class Worded:
    """A detail of a `Note` that is put into words in the reader's language."""

    words: Callable[[Any, str], str]
    value: object

    def translated(self, language: str) -> str:
        return self.words(self.value, language)


def setting_of(row: Row) -> Worded:
    return Worded(described, row.strategy)


def _class_named(name: str, own: Sequence[Strategy]) -> type | None:
    return next((type(each) for each in own if name_of(each) == name), STRATEGIES.get(name))


def _in_short(setting: Setting, value: Any, language: str) -> str:
    # The value may come from an edited record, and the words from a user's file.
    with suppress(MemoireError, LookupError, TypeError, ValueError):
        setting.check(value)
        if setting.short in catalogue():
            return say(setting.short, language, value=value)
        if setting.short:
            return setting.short.format(value=value)
    return f"{setting.name} = {repr(value)[:40]}"


def dollars(amount: float | None, language: str) -> str:
    """To the cent, or to two figures for less than ten cents."""
    if amount is None:
        return say("unknown", language)
    decimals = min(8, 1 - math.floor(math.log10(amount))) if 0 < amount < 0.1 else 2
    text = say("dollars", language, amount=number(amount, language, f",.{decimals}f"))
    return text.replace(" ", "\u00a0")


def share(value: float, language: str) -> str:
    """In percent, with as many decimals as keep "nearly all" from reading as "all"."""
    edge = min(value, 1 - value)
    decimals = -math.floor(math.log10(100 * edge)) if 1e-9 < edge < 0.01 else 0
    return number(value, language, f".{decimals}%")


def meanings(rows: Sequence[Row], language: str) -> list[str]:
    """What the intervals and the harmed conversations are, if the table has any."""
    said = []
    if any(map(is_unsure, rows)):
        said.append(say("meaning_interval", language))
    if any(row.harmed is not None for row in rows):
        said.append(say("meaning_harmed", language))
    return said


def worst_line(case: WorstCase, language: str) -> str:
    turns = say("n_turns", language, count=case.turns)
    return say("worst_line", language, turns=turns, peak=case.peak_tokens, count=case.misses)


def lost_rows(case: WorstCase, language: str) -> list[list[str]]:
    """The call, the values that it lacks, and when they left. Those that left together join."""
    values: dict[tuple[str, str], list[str]] = {}
    for lost in case.lost:
        where = "lost_at" if lost.call else "lost_task"
        call = say(where, language, call=printable(lost.call), number=lost.position + 1)
        values.setdefault((call, lost.why.translated(language)), []).append(printable(lost.value))
    return [[call, ", ".join(each), why] for (call, why), each in values.items()]


def lost_lines(case: WorstCase, language: str) -> list[str]:
    rows = lost_rows(case, language)
    return [say("lost_line", language, call=c, values=values, why=why) for c, values, why in rows]


def forecast(calls: Ledger, language: str) -> str:
    cost = dollars(calls.cost, language)
    return say("expected_calls", language, count=len(calls), tokens=calls.tokens, cost=cost)


def is_unsure(row: Row) -> bool:
    """A setting that never cuts anything keeps all, however few the probes."""
    return 0 < row.probes < FEW and row.never_limited < 1


def table(
    rows: Sequence[Row], language: str, *, over_budget: bool, recorded: Recorded | None = None
) -> list[list[str]]:
    """A header, then a line for each row. `over_budget` adds a column for such calls."""
    many, tools = len(rows[0].replays) > 1, any(case.calls_tools for case in rows[0].cases)
    columns = ["cost" if recorded else "cost_per_1000", "evidence_kept"]
    columns += [c for c in ("harmed", "answered") if any(getattr(r, c) is not None for r in rows)]
    columns += (_MANY_WITH_TOOLS if tools else _MANY) if many and not recorded else _ONE
    # Each of these makes room for a column that says more.
    spare = {"summary_calls"} if tools else set()
    if over_budget:
        spare |= {"never_limited", "input_tokens" if tools and not recorded else "summary_calls"}
        columns.append("past_budget")
    columns = [column for column in columns if column not in spare]
    lines = [[say("strategy", language), *(say(f"figure_{c}", language) for c in columns)]]
    if recorded:
        lines.append(
            [say("as_recorded", language), *(_cell(recorded, c, language) for c in columns)]
        )
    for row in rows:
        lines.append(
            [described(row.strategy, language), *(_cell(row, c, language) for c in columns)]
        )
    return lines


def _cell(row: Row | Recorded, column: str, language: str) -> str:
    value = getattr(row, column, None)
    if column.startswith("cost"):
        return dollars(value, language)
    if value is None:
        return "–"
    if isinstance(row, Row) and column == "harmed":
        return f"{share(value, language)} ({number(row.harmed_count, language)})"
    if isinstance(row, Row) and column == "evidence_kept" and row.probes < _MANY_PROBES:
        low, high = interval(row.probes_kept, row.probes)
        key = "n_of_unsure" if is_unsure(row) else "n_of"
        part = say(key, language, part=row.probes_kept, total=row.probes, low=100 * low, high=high)
        return f"{share(value, language)} ({part})"
    return share(value, language) if isinstance(value, float) else number(value, language)
