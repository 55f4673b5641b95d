"""`memoire compare`, `advise` and `probes`: options go in; a report and a status come out."""

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from memoire.cli import terminal
from memoire.errors import BadArgumentError
from memoire.formats import native
from memoire.formats.conversation import FileError
from memoire.lab import comparing, display
from memoire.lab.exports import as_json
from memoire.lab.goal import Goal
from memoire.lab.html import html_report
from memoire.lab.options import Inputs
from memoire.lab.probes.writing import written
from memoire.lab.report import Report
from memoire.messages import printable
from memoire.models.client import Client
from memoire.text.saving import write_whole
from memoire.words import say

_SAME_NAME = ("price_as", "no_cache", "tools", "summarizer")


def compare(options: Namespace) -> int:
    with _keywords(options) as keywords:
        result = comparing.compare(
            options.path, options.strategy, max_tokens=options.max_tokens, k=options.k, **keywords
        )
    report = result.report
    if options.min_kept is not None:  # never advise what the same command then fails
        report = replace(report, goal=Goal(floor=options.min_kept))
    failures = [] if options.min_kept is None else _below(report, options.min_kept)
    _warn(report.unkept)
    with _report_to(options.html, lambda: html_report(report)):
        if options.json:
            _print_json(as_json(report))
        else:
            terminal.comparison(report)
    _warn(failures)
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
    _warn(result.report.unkept)
    with _report_to(options.html, result.to_html):
        if options.json:
            _print_json(result.to_json())
        else:
            terminal.advice(result.report, result.python)


def probes(options: Namespace) -> None:
    with closing(Inputs(options.path, **_input_keywords(options))) as inputs:
        case, client = inputs.cases[0], Client.of(inputs.replayer.setup.model)
        if inputs.cases[1:]:
            raise BadArgumentError("probes_of_one", file=options.path, count=len(inputs.cases))
        _warn([*inputs.problems, *case.left_out])
        if options.model:
            write = partial(written, case.conversation)
            if sys.stderr.isatty():
                print(display.forecast(client.forecast(write), "en"), file=sys.stderr)
            case.take_written(write(client))
            case.spare.clear()
    sys.stdout.buffer.write(native.write(case.with_questions()) + b"\n")


def _warn(lines: Iterable[str]) -> None:
    for line in lines:
        print("memoire:", printable(line), file=sys.stderr)


def _below(report: Report, least: float) -> list[str]:
    """Why `--min-kept` fails. With no probe it does: a check of nothing must not pass."""
    if not report.rows[0].probes:
        return [say("nothing_to_check")]
    return [
        say(
            "keeps_less",
            setting=display.described(row.strategy, "en"),
            kept=row.probes_kept,
            total=row.probes,
            share=display.share(row.evidence_kept or 0, "en"),
            least=f"{100 * least:g}%",
        )
        for row in report.rows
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
            write_whole(file, page().encode())
        except OSError as error:
            raise FileError("report_unwritten", file=str(file), cause=error.strerror) from None


@contextmanager
def _keywords(options: Namespace) -> Iterator[dict[str, Any]]:
    """The options that both functions take. Meanwhile, what a strategy prints goes to stderr."""
    for read in filter(None, (options.path, options.system, options.tools)):
        if options.html and os.path.realpath(read) == os.path.realpath(options.html):
            raise BadArgumentError("report_over_input", file=read)
    progress = _Progress()
    ended: list[tuple[Report, str]] = []
    keywords = {name: getattr(options, name) for name in _SAME_NAME} | {
        **_input_keywords(options),
        "system": Path(options.system) if options.system else "",
        "progress": progress,
        "unfinished": ended.append,
    }
    if sys.stderr.isatty():  # elsewhere, a failure must be the one line on stderr
        keywords["forecast"] = lambda line: print(line, file=sys.stderr)
    try:
        with redirect_stdout(sys.stderr):
            yield keywords
    finally:
        progress.erase()
        for report, note in ended:
            _warn(report.unkept)
            if options.json:
                _print_json(as_json(report) | {"decision": None, "unfinished": note})
            else:
                terminal.unfinished(report, note)


def _input_keywords(options: Namespace) -> dict[str, Any]:
    calls = Path(os.environ.get("MEMOIRE_CALLS") or user_cache_path("memoire") / "calls")
    return {name: getattr(options, name) for name in ("conversation", "model", "base_url")} | {
        "columns": dict(options.column),
        "roles": dict(options.role),
        "keep_calls": False if options.fresh else calls,
    }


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
