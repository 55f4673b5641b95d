"""Settings and figures in words, for the pages and the terminal alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.lab.bill import Tariff, tokens_of
from memoire.lab.figures import Figures, WorstCase
from memoire.models.base import Usage
from memoire.strategies import STRATEGIES, name_of, settings_for, settings_of, title_of
from memoire.strategies.base import Strategy
from memoire.strategies.settings import LIMITS, Setting
from memoire.words import catalogue, number, say

_ONE = "cost evidence_kept answered input_tokens peak_tokens summary_calls cached_share".split()
_MANY = """cost_per_1000 evidence_kept answered median_peak p95_peak never_limited
    overflowing""".split()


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


def named(strategies: Sequence[Strategy]) -> dict[str, Strategy]:
    """By the name of their row in a report: with their settings, where two have one name."""
    names = [name_of(strategy) for strategy in strategies]
    return {
        name if names.count(name) == 1 else described(strategy, "en"): strategy
        for name, strategy in zip(names, strategies, strict=True)
    }


@dataclass(frozen=True)
class Worded:
    """A detail of a `Note` that is put into words in the reader's language."""

    words: Callable[[Any, str], str]
    value: object

    def translated(self, language: str) -> str:
        return self.words(self.value, language)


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
    """To the cent, or to three figures for less than a dollar."""
    if amount is None:
        return say("unknown", language)
    decimals = 2 if amount >= 1 or amount <= 0 else min(8, 2 - math.floor(math.log10(amount)))
    text = say("dollars", language, amount=number(amount, language, f",.{decimals}f"))
    return text.replace(" ", "\u00a0")


def table(rows: Sequence[Figures], many: bool, language: str) -> list[list[str]]:
    """A header, then a line for each strategy."""
    asked = any(row.answered is not None for row in rows)
    columns = [column for column in (_MANY if many else _ONE) if asked or column != "answered"]
    header = [say("strategy", language), *(say(f"figure_{c}", language) for c in columns)]
    lines = [
        [described(row.strategy, language), *(_cell(row, c, language) for c in columns)]
        for row in rows
    ]
    return [header, *lines]


def worst_line(case: WorstCase, language: str) -> str:
    turns = say("n_turns", language, count=case.turns)
    return say("worst_line", language, turns=turns, peak=case.peak_tokens, count=case.misses)


def price_line(tariff: Tariff, model: str) -> Note:
    return tariff.price.source if tariff.price else Note("price_unknown", model=model)


def forecast(calls: Sequence[Usage], tariff: Tariff, language: str) -> str:
    cost = dollars(tariff.cost_of(calls), language)
    return say("expected_calls", language, count=len(calls), tokens=tokens_of(calls), cost=cost)


def _cell(row: Figures, column: str, language: str) -> str:
    value = getattr(row, column)
    if column.startswith("cost"):
        return dollars(value, language)
    if value is None:
        return "–"
    if column == "evidence_kept":
        part = say("n_of", language, part=row.probes_kept, total=row.probes)
        return f"{number(value, language, '.0%')} ({part})"
    return number(value, language, ".0%" if isinstance(value, float) else ",")
