"""`memoire compare` and `memoire advise`: options go in; a report and a status come out."""

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from memoire.cli import terminal
from memoire.errors import BadArgumentError, MemoireError
from memoire.formats.conversation import FileError
from memoire.lab import comparing, report, wording
from memoire.lab.figures import figures
from memoire.lab.findings import Findings
from memoire.lab.html import html_report
from memoire.lab.inputs import Inputs, Unfinished
from memoire.messages import printable
from memoire.strategies import BASELINE
from memoire.strategies.base import Strategy
from memoire.words import say

_SAME_NAME = "conversation price_as no_cache model base_url tools summarizer".split()


def compare(options: Namespace) -> int:
    with _keywords(options) as keywords:
        result = comparing.compare(
            options.path, options.strategy, max_tokens=options.max_tokens, k=options.k, **keywords
        )
    found = result.findings
    if options.min_kept is not None:  # never advise what the same command then fails
        found = replace(found, keep=max(found.keep, options.min_kept))
    failures = [] if options.min_kept is None else _below(found, options.min_kept)
    with _report_to(options.html, lambda: html_report(found)):
        if options.json:
            _print_json(result.to_json() | {"decision": found.advice.decision})
        else:
            terminal.comparison(found, list(result.strategies), options.max_tokens)
    for failure in failures:
        print("memoire:", printable(failure), file=sys.stderr)
    return 1 if failures else 0


def advise(options: Namespace) -> None:
    with _keywords(options) as keywords:
        result = comparing.advise(
            options.path,
            options.strategy,
            keep=options.keep,
            min_saving=options.min_saving,
            **keywords,
        )
    with _report_to(options.html, result.to_html):
        if options.json:
            _print_json(result.to_json())
        else:
            terminal.advice(result.findings, result.python)


def _below(found: Findings, least: float) -> list[str]:
    """Why `--min-kept` fails. With no probe it does: a check of nothing must not pass."""
    if not found.rows[0].probes:
        return [say("nothing_to_check")]
    return [
        say(
            "keeps_less",
            setting=wording.described(row.strategy, "en"),
            kept=row.probes_kept,
            total=row.probes,
            share=wording.share(row.evidence_kept or 0, "en"),
            least=f"{100 * least:g}%",
        )
        for row in found.rows
        if row.probes_kept < least * row.probes - 1e-9
    ]


@contextmanager
def _report_to(file: Path | None, page: Callable[[], str]) -> Iterator[None]:
    """Print the results, then write the file. Neither is lost if the other fails."""
    with suppress(BrokenPipeError):  # as with `| head`: the exit status must still be right
        yield
        sys.stdout.flush()
    if file:
        try:
            file.write_text(page(), encoding="utf-8")
        except OSError as error:
            raise FileError("report_unwritten", file=str(file), cause=error.strerror) from None


@contextmanager
def _keywords(options: Namespace) -> Iterator[dict[str, Any]]:
    """The options that both functions take. Meanwhile, what a strategy prints goes to stderr."""
    for read in filter(None, (options.path, options.system, options.tools)):
        if options.html and os.path.realpath(read) == os.path.realpath(options.html):
            raise BadArgumentError("report_over_input", file=read)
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
    rows = [figures(study, cases, strategy, inputs.tariff) for strategy in done]
    found = replace(inputs.findings(rows), cases=cases)
    if as_json:
        results = report.comparison(found, wording.row_names(done)) | {"decision": None}
        _print_json(report.plain(results | {"left_out": inputs.left_out(), "unfinished": note}))
    else:
        terminal.unfinished(found, note)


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


def _print_json(results: dict[str, Any]) -> None:
    print(json.dumps(results, indent=1))
