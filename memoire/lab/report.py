"""Results as JSON and CSV, the same from the page and from the command."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from memoire.formats.tables.cells import csv_file
from memoire.lab.figures import Figures, incomplete, worst
from memoire.lab.findings import Findings
from memoire.strategies import BASELINE, name_of, settings_of

_PRIVATE = ("strategy", "spent", "questions_kept", "past_budget")
_OTHER_KEYS = ("name", "title", "cheaper_from_turn", "overflow_turn", "cost_opted_in")


def comparison(found: Findings, names: Sequence[str]) -> dict[str, Any]:
    """`names` are those of the rows."""
    study, cases, tariff = found.study, found.cases, found.tariff
    listed = [_row(found, row) | {"name": n} for n, row in zip(names, found.rows, strict=True)]
    for entry, row in zip(listed, found.rows, strict=True):
        entry["cheaper_from_turn"] = entry["overflow_turn"] = None
        if not found.many:
            replay, full = (study.trial(cases[0], s).replay for s in (row.strategy, BASELINE))
            entry["cheaper_from_turn"] = tariff.cheaper_from(replay, full)
            entry["overflow_turn"] = tariff.overflow_turn(replay)
    examined = found.examined
    return _heading(found) | {
        "strategies": listed,
        "worst": [asdict(each) for each in worst(study, cases, examined.strategy)],
        "worst_under": next(
            (n for n, r in zip(names, found.rows, strict=True) if r is examined), None
        ),
    }


def recommendation(found: Findings) -> dict[str, Any]:
    advice = found.advice
    return _heading(found) | {
        "recommended": advice.best and _row(found, advice.best),
        "reasons": advice.reasons,
        "rules": [{"rule": rule.said, "agrees": rule.agrees} for rule in advice.rules],
        "provisional": bool(advice.provisional),
        "strategies": [_row(found, row) for row in advice.sweep],
    }


def as_csv(report: Mapping[str, Any]) -> bytes:
    """One row for each strategy."""
    rows = [{"title": report["title"], **row} for row in report["strategies"]]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return csv_file([columns, *([row.get(column) for column in columns] for row in rows)])


def plain(report: Mapping[str, Any]) -> dict[str, Any]:
    """With JSON's own types only. A setting that is infinite becomes a text."""
    return dict(json.loads(json.dumps(report), parse_constant=str))


def _heading(found: Findings) -> dict[str, Any]:
    cases, tariff = found.cases, found.tariff
    return {
        "title": found.title,
        "decision": found.advice.decision,
        "conversations": len(cases),
        "messages": sum(len(case.conversation.messages) for case in cases),
        "model": found.study.model.name,
        "price": tariff.price and asdict(tariff.price.rate) | {"source": tariff.price.source},
        "cache": tariff.cache,
        "window": tariff.window,
        "probes": dict(Counter(probe.origin for case in cases for probe in case.probes)),
        "assumptions": found.basis,
        "notes": [*incomplete(cases), *found.caveats],
    }


def _row(found: Findings, row: Figures) -> dict[str, Any]:
    measures = {name: value for name, value in vars(row).items() if name not in _PRIVATE}
    settings = {
        f"setting_{name}" if name in measures or name in _OTHER_KEYS else name: value
        for name, value in settings_of(row.strategy).items()
    }
    cached = found.opted_in(row)
    measures["cost_opted_in"] = cached and cached.cost
    return {"name": name_of(row.strategy), **settings, **measures}
