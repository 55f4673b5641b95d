"""A `Report` as JSON and CSV, the same from the page and from the command."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any

from memoire.formats.tables.cells import csv_file
from memoire.lab.calibration import calibration_of
from memoire.lab.report import Report
from memoire.lab.rows import Row
from memoire.lab.trust import error_of
from memoire.strategies import name_of, settings_of

_PRIVATE = (
    "strategy",
    "replays",
    "tariff",
    "spent",
    "questions_kept",
    "needs",
    "past_budget",
    "chosen_on",
    "own",
)
_MEASURES = [each.name for each in fields(Row) if each.name not in _PRIVATE]
_RECORDED = ("requests", "input_tokens", "cached_tokens", "output_tokens", "cost")
_OTHER_KEYS = ("name", "title", "cheaper_from_turn", "overflow_turn", "cost_opted_in")


def as_json(report: Report, python: str | None = None) -> dict[str, Any]:
    """With JSON's own types only. `python` is the program that goes with advice."""
    cases, tariff, recorded = report.cases, report.tariff, report.recorded
    fit = report.trust.said if report.trust else []
    results = {
        "title": report.title,
        "decision": report.verdict.decision,
        "recommended": report.verdict.best and _row(report.verdict.best),
        "conversations": len(cases),
        "messages": sum(len(case.conversation.messages) for case in cases),
        "model": report.setup.model.name,
        "recorded": recorded and {name: getattr(recorded, name) for name in _RECORDED},
        "calibration": list(_calibrations(report)),
        "priced_as": tariff.model,
        "price": tariff.price and asdict(tariff.price.rate) | {"source": tariff.price.source},
        "cache": tariff.cache,
        "window": tariff.window,
        "probes": dict(Counter(probe.origin for case in cases for probe in case.probes)),
        "assumptions": [*fit, *report.basis],
        "notes": [*report.warnings, *report.doubts, *report.unkept],
        **(_advice(report, python) if report.searched else _comparison(report)),
        "left_out": report.left_out(),
    }
    return dict(json.loads(json.dumps(results), parse_constant=str))  # infinity becomes a text


def as_csv(results: dict[str, Any]) -> bytes:
    """One line for each strategy of what `as_json` gave."""
    recorded = [{"name": "recorded", **results["recorded"]}] if results["recorded"] else []
    rows = [{"title": results["title"], **row} for row in recorded + results["strategies"]]
    rows = [row | {"held_out": (row.get("held_out") or {}).get("share")} for row in rows]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return csv_file([columns, *([row.get(column) for column in columns] for row in rows)])


def _calibrations(report: Report) -> Iterator[dict[str, Any]]:
    for number, fit in enumerate(map(calibration_of, report.full.replays), start=1):
        if fit.fitted:
            figures = {"start": round(fit.start), "ratio": fit.ratio, "error": error_of([fit])}
            yield {"number": number, "calls": len(fit.fitted), **figures}


def _comparison(report: Report) -> dict[str, Any]:
    named, examined = list(zip(report.names, report.rows, strict=True)), report.examined
    tariff, listed = report.tariff, []
    for name, row in named:
        cheaper = overflow = None
        if not report.many:
            cheaper = tariff.cheaper_from(row.replays[0], report.full.replays[0])
            overflow = tariff.overflow_turn(row.replays[0])
        turns = {"cheaper_from_turn": cheaper, "overflow_turn": overflow}
        listed.append(_row(row) | {"name": name} | turns)
    return {
        "strategies": listed,
        "worst": [asdict(each) for each in report.worst(examined)],
        "worst_under": next((name for name, row in named if row is examined), None),
    }


def _advice(report: Report, python: str | None) -> dict[str, Any]:
    verdict = report.verdict
    return {
        "reasons": verdict.reasons,
        "rules": [{"rule": rule.said, "agrees": rule.agrees} for rule in report.rules],
        "provisional": bool(verdict.provisional),
        "strategies": [_row(row) for row in report.rows],
        "keep": report.goal.keep,
        "min_saving": report.goal.min_saving,
        "python": python,
    }


def _row(row: Row) -> dict[str, Any]:
    settings = {
        f"setting_{name}" if name in _MEASURES or name in _OTHER_KEYS else name: value
        for name, value in settings_of(row.strategy).items()
    }
    measures = {name: getattr(row, name) for name in _MEASURES}
    score, (low, high) = row.held_out, row.held_out.interval
    held_out = {
        "probes": score.total,
        "kept": score.kept,
        "share": score.share,
        "low": low,
        "high": high,
    }
    measures["held_out"] = held_out if score.total else None
    measures["cost_opted_in"] = row.cost if row.tariff.rule.opt_in and row.tariff.caches else None
    return {"name": name_of(row.strategy), **settings, **measures}
