"""`memoire compare` and `memoire advise`: call the library's functions, and print the results."""

import json
import os
import sys
import textwrap
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from memoire.errors import MemoireError
from memoire.lab import comparing, report, wording
from memoire.lab.figures import (
    NEARLY_ALL,
    against_full,
    caveats,
    figures,
    incomplete,
    share_within,
    worst,
)
from memoire.lab.inputs import Inputs, Unfinished
from memoire.lab.rules_of_thumb import USUAL_BUDGET
from memoire.messages import printable
from memoire.models.base import priced_as
from memoire.strategies import BASELINE
from memoire.strategies.base import Strategy
from memoire.text.tokens import tokenizer_for
from memoire.words import say

_WIDTH = 100
_ALIKE = 5
_SAME_NAME = ("conversation", "price_as", "no_cache", "model", "base_url")


def compare(options: Namespace) -> None:
    with _keywords(options) as keywords:
        result = comparing.compare(
            options.path, options.strategy, max_tokens=options.max_tokens, k=options.k, **keywords
        )
    if options.json:
        _print_json(result.to_json())
        return
    inputs, rows = result.inputs, result.rows
    study, cases = inputs.study, inputs.cases
    _print_heading(inputs)
    _print_table(wording.table(rows, len(cases) > 1, "en"))
    if len(cases) == 1:
        _print_notes(
            f"{name}: {note}"
            for name, strategy in result.strategies.items()
            for note in against_full(study, cases[0], strategy, inputs.tariff)
        )
    else:
        budget = options.max_tokens or USUAL_BUDGET
        if (share := share_within(study, cases, budget)) >= NEARLY_ALL:
            _print_notes([say("full_is_enough", share=share, budget=budget)])
        _print_worst(inputs, list(result.strategies.values()))
    _print_notes([*incomplete(cases), *caveats(study, cases, rows), *_basis(inputs)])


def advise(options: Namespace) -> None:
    with _keywords(options) as keywords:
        result = comparing.advise(options.path, options.strategy, keep=options.keep, **keywords)
    if options.json:
        _print_json(result.to_json())
        return
    inputs, found, best = result.inputs, result.advice, result.strategy
    many = len(inputs.cases) > 1
    _print_heading(inputs)
    _print_table(wording.table(sorted(found.sweep, key=lambda row: row.spent), many, "en"))
    verdict = say("advice_nothing")
    if best is not None:
        verdict = say("advice_use", setting=printable(wording.described(best, "en")))
    _print_notes(found.reasons, verdict + " (provisional)" * bool(found.provisional))
    marked = [f"[{say(r.verdict)}] {r.said}" for r in found.rules]
    _print_notes(marked, say("rules_of_thumb"))
    if many:
        _print_worst(
            inputs, [row.strategy for row in ([found.best] if found.best else found.sweep)]
        )
    offer = [say("offer_model")] if found.provisional and inputs.study.simulated else []
    _print_notes([*incomplete(inputs.cases), *found.provisional, *offer, *_basis(inputs)])
    if code := result.python:
        print("\n" + textwrap.indent(code, "    "), end="")


@contextmanager
def _keywords(options: Namespace) -> Iterator[dict[str, Any]]:
    """The options that both functions take. Meanwhile, what a strategy prints goes to stderr."""
    progress = _Progress()
    ended: list[Unfinished] = []
    keywords = {name: getattr(options, name) for name in _SAME_NAME} | {
        "columns": dict(options.column),
        "roles": dict(options.role),
        "system": Path(options.system) if options.system else "",
        "progress": progress,
        "keep_calls": False if options.fresh else _calls_folder(),
        "unfinished": ended.append,
    }
    if sys.stderr.isatty():  # elsewhere, a failure must be the one line on stderr
        keywords["forecast"] = lambda line: print(line, file=sys.stderr)
    try:
        with redirect_stdout(sys.stderr):
            yield keywords
    finally:
        progress.erase()
        for inputs, strategies, error in ended:
            _print_unfinished(inputs, strategies, error, options.json)


def _calls_folder() -> Path:
    return Path(os.environ.get("MEMOIRE_CALLS") or user_cache_path("memoire") / "calls")


def _print_unfinished(
    inputs: Inputs, strategies: Sequence[Strategy], error: BaseException, as_json: bool
) -> None:
    """The conversations that are done or, if none is, the settings that are done on the first."""
    study = inputs.study
    if isinstance(error, MemoireError) and study.simulated:
        return  # a strategy failed, and nothing was paid for
    cases = [case for case in inputs.cases if study.can_show([case], strategies)]
    cases = cases or inputs.cases[:1]
    done = [strategy for strategy in strategies if study.can_show(cases, [strategy])]
    if not (done or study.spent):
        return
    totals = {"all_cases": len(inputs.cases), "all_strategies": len(strategies)}
    note = say("unfinished", cases=len(cases) if done else 0, strategies=len(done), **totals)
    study.run(cases, [BASELINE])
    if as_json:
        found = report.comparison(inputs.title, study, cases, wording.named(done), inputs.tariff)
        _print_json(report.plain(found | {"left_out": inputs.left_out(), "unfinished": note}))
        return
    rows = [figures(study, cases, strategy, inputs.tariff) for strategy in done]
    _print_heading(inputs)
    if rows:
        _print_table(wording.table(rows, len(cases) > 1, "en"))
    _print_notes([note, *incomplete(cases), *caveats(study, cases, rows), *_basis(inputs)])


def _basis(inputs: Inputs) -> list[str]:
    """What was left out, and what the costs and counts rest on."""
    study = inputs.study
    lines: list[str] = []
    for alike in inputs.problems_by_kind():
        more = len(alike[_ALIKE:])
        lines += [*alike[:_ALIKE], say("more_like_it", count=more)] if more else alike
    lines += [*inputs.notes(), wording.price_line(inputs.tariff, inputs.priced_as)]
    if not study.simulated:
        cost = wording.dollars(inputs.tariff.cost_of(study.spent), "en")
        lines.append(say("calls_made", model=study.model.name, count=len(study.spent), cost=cost))
        if (kept := study.keeping.kept).folder:
            lines.append(kept.problem or say("calls_kept_in", folder=str(kept.folder)))
    return [*lines, *filter(None, [tokenizer_for(priced_as(study.model)).doubt])]


def _print_heading(inputs: Inputs) -> None:
    messages = sum(len(case.conversation.messages) for case in inputs.cases)
    sizes = say("n_conversations", count=len(inputs.cases)), say("n_messages", count=messages)
    unread = f" ({say('n_unread', count=len(inputs.problems))})" if inputs.problems else ""
    print(f"{_title(inputs.title)}: {', '.join(sizes)}{unread}\n")


def _print_worst(inputs: Inputs, strategies: Sequence[Strategy]) -> None:
    lines = [
        f"--conversation {case.number}  {_title(case.title)}: {wording.worst_line(case, 'en')}"
        for case in worst(inputs.study, inputs.cases, strategies)
    ]
    _print_notes(lines, say("worst"))


class _Progress:
    """On stderr, and only once the work has proved long. A log gets a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._next = time.monotonic() + (1 if self._live else 5)

    def __call__(self, share: float) -> None:
        if time.monotonic() > self._next:
            self._next = time.monotonic() + (0.2 if self._live else 5)
            end = "\r" if self._live else "\n"
            print(f"Replaying: {share:4.0%}", end=end, file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._live:
            print(" " * 20, end="\r", file=sys.stderr, flush=True)


def _title(text: str) -> str:
    return printable(text[:60])


def _print_json(results: dict[str, Any]) -> None:
    print(json.dumps(results, indent=1))


def _print_table(rows: list[list[str]]) -> None:
    rows = [[printable(name), *cells] for name, *cells in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _print_notes(notes: Iterable[str], heading: str = "") -> None:
    lines = [
        textwrap.fill(printable(n), _WIDTH, initial_indent="- ", subsequent_indent="  ")
        for n in notes
    ]
    if lines:
        print("\n".join(["", *filter(None, [heading]), *lines]))
