"""Results as JSON and CSV, the same from the page and from the command."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from memoire.formats.tables.cells import csv_file
from memoire.lab.advice import Advice
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures, caveats, figures, incomplete, worst
from memoire.lab.study import Case, Study
from memoire.strategies import BASELINE, name_of, settings_of
from memoire.strategies.base import Strategy

_PRIVATE = ("strategy", "spent")
_OTHER_KEYS = ("name", "title", "cheaper_from_turn", "overflow_turn")


def comparison(
    title: str, study: Study, cases: Sequence[Case], named: Mapping[str, Strategy], tariff: Tariff
) -> dict[str, Any]:
    rows = [figures(study, cases, strategy, tariff) for strategy in named.values()]
    listed = [_row(row) | {"name": name} for name, row in zip(named, rows, strict=True)]
    for entry, row in zip(listed, rows, strict=True):
        entry["cheaper_from_turn"] = entry["overflow_turn"] = None
        if len(cases) == 1:
            replay, full = (study.trial(cases[0], s).replay for s in (row.strategy, BASELINE))
            entry["cheaper_from_turn"] = tariff.cheaper_from(replay, full)
            entry["overflow_turn"] = tariff.overflow_turn(replay)
    return _heading(title, study, cases, tariff) | {
        "strategies": listed,
        "worst": [asdict(each) for each in worst(study, cases, list(named.values()))],
        "notes": [*incomplete(cases), *caveats(study, cases, rows)],
    }


def recommendation(
    title: str, study: Study, cases: Sequence[Case], tariff: Tariff, advice: Advice
) -> dict[str, Any]:
    return _heading(title, study, cases, tariff) | {
        "recommended": advice.best and _row(advice.best),
        "reasons": advice.reasons,
        "rules": [{"rule": rule.said, "agrees": rule.agrees} for rule in advice.rules],
        "provisional": bool(advice.provisional),
        "notes": [*incomplete(cases), *advice.provisional],
        "strategies": [_row(row) for row in advice.sweep],
    }


def as_csv(report: Mapping[str, Any]) -> bytes:
    """One row for each strategy."""
    rows = [{"title": report["title"], **row} for row in report["strategies"]]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return csv_file([columns, *([row.get(column) for column in columns] for row in rows)])


def plain(report: Mapping[str, Any]) -> dict[str, Any]:
    """With JSON's own types only. A setting that is infinite becomes a text."""
    return dict(json.loads(json.dumps(report), parse_constant=str))


def _heading(title: str, study: Study, cases: Sequence[Case], tariff: Tariff) -> dict[str, Any]:
    return {
        "title": title,
        "conversations": len(cases),
        "messages": sum(len(case.conversation.messages) for case in cases),
        "model": study.model.name,
        "price": tariff.price and asdict(tariff.price.rate) | {"source": tariff.price.source},
        "cache": tariff.cache,
        "window": tariff.window,
        "probes": dict(Counter(probe.origin for case in cases for probe in case.probes)),
    }


def _row(row: Figures) -> dict[str, Any]:
    measures = {name: value for name, value in vars(row).items() if name not in _PRIVATE}
    settings = {
        f"setting_{name}" if name in measures or name in _OTHER_KEYS else name: value
        for name, value in settings_of(row.strategy).items()
    }
    return {"name": name_of(row.strategy), **settings, **measures}
