"""Settings and figures in words, for the pages and the terminal alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from memoire.errors import Note
from memoire.lab.bill import Tariff, tokens_of
from memoire.lab.figures import Figures, Hard
from memoire.models.base import Usage
from memoire.strategies import name_of, settings_of
from memoire.strategies.base import Strategy
from memoire.words import catalogue, number, say

_ONE = "cost evidence_kept answered input_tokens peak_tokens summary_calls cached_share".split()
_MANY = """cost_per_1000 evidence_kept answered median_peak p95_peak never_limited
    overflowing""".split()


def strategy_name(name: str, language: str) -> str:
    """A strategy that the catalogue doesn't know goes by its own name."""
    return say(f"strategy_{name}", language) if f"strategy_{name}" in catalogue() else name


def described(strategy: Strategy, language: str) -> str:
    return described_settings(name_of(strategy), settings_of(strategy), language)


def described_settings(name: str, settings: Mapping[str, Any], language: str) -> str:
    """Such as "Window · 1,200 tokens · k = 6"."""
    words = [strategy_name(name, language)]
    if isinstance(budget := settings.get("max_tokens"), int):
        words.append(say("n_tokens", language, count=budget))
    if isinstance(k := settings.get("k"), int):
        words.append(f"k = {k}")
    if isinstance(share := settings.get("evict_to"), float) and share < 1:
        words.append(say("evicts_to", language, share=share))
    if settings.get("whole_turns"):
        words.append(say("opens_on_turns", language))
    return " · ".join(words)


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


def hard_line(hard: Hard, language: str) -> str:
    turns = say("n_turns", language, count=hard.turns)
    return say("worst_line", language, turns=turns, peak=hard.peak_tokens, count=hard.misses)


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
