"""Print a `Report` as plain text: the decision first."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from tabulate import tabulate

from memoire.errors import Note
from memoire.lab import display
from memoire.lab.report import Report
from memoire.lab.rows import Row, ranked
from memoire.messages import printable
from memoire.models.base import is_simulated
from memoire.strategies import is_built_in
from memoire.words import say

_WIDTH = 100
_LOST_SHOWN = 2


def comparison(report: Report) -> None:
    _decision(report)
    _table(report, report.shown)
    _ranking(report.rows)
    if not report.many:
        _notes(
            f"{name}: {note}"
            for name, row in zip(report.names, report.rows, strict=True)
            for note in report.against_full(row)
        )
    _worst(report)
    _notes([*report.doubts, *_basis(report)], say("report_assumptions"))


def advice(report: Report, python: str | None) -> None:
    _decision(report)
    _table(report, sorted(report.rows, key=lambda row: row.spent))
    rules = report.rules
    _notes([f"[{say(rule.verdict)}] {rule.said}" for rule in rules], say("rules_of_thumb"))
    _worst(report)
    offer = (
        [say("offer_model")]
        if report.verdict.provisional and is_simulated(report.setup.model)
        else []
    )
    _notes([*report.doubts, *offer, *_basis(report)], say("report_assumptions"))
    if python:
        print("\n" + textwrap.indent(python, "    "))
        print(_filled(report.verdict.decision))  # the start has scrolled out of view


def unfinished(report: Report, note: str) -> None:
    print(_filled(note))
    _table(report, report.rows)
    _notes([*report.warnings, *report.doubts, *_basis(report)])


def _decision(report: Report) -> None:
    provisional = f" {say('is_provisional')}" if report.verdict.provisional else ""
    if report.paid:
        print(_filled(report.paid))
    print(_filled(report.verdict.decision + provisional))
    _notes([*report.warnings, *report.reasons])


def _table(report: Report, rows: Sequence[Row]) -> None:
    """Under a line that says what was replayed. A header takes several lines, to stay narrow."""
    print(f"\n{printable(report.title[:60])}: {', '.join(report.size('en'))}")
    if not rows:
        return
    header, *lines = [[printable(name), *cells] for name, *cells in report.table(rows, "en")]
    titles = [
        textwrap.wrap(title, max(map(len, [*title.split(), *cells])))[::-1]
        for title, *cells in zip(header, *lines, strict=True)
    ]
    above = list(zip_longest(*titles, fillvalue=""))[::-1]  # the titles end on the same line
    align = ["left", *("right" for _ in header[1:])]
    table = tabulate([*above, *lines], tablefmt="plain", colalign=align, disable_numparse=True)
    drawn = table.splitlines()
    print("", *drawn[: -len(lines)], sep="\n")
    for row, line in zip(report.listed(rows), drawn[-len(lines) :], strict=True):
        print(line)
        for mark in report.marks(row):
            print(f"  ! {mark}")
    if report.trust:
        print("\n" + _filled(" ".join(report.trust.said)))


def _ranking(rows: Sequence[Row]) -> None:
    """Where the user's own strategy stands among the others."""
    if not rows[0].probes or all(is_built_in(row.strategy) for row in rows):
        return
    print("\n" + say("ranking"))
    for rank, row in enumerate(ranked(rows), start=1):
        setting = printable(display.described(row.strategy, "en"))
        cost = display.dollars(row.cost_per_1000, "en")
        score = {"kept": row.probes_kept, "total": row.probes, "cost": cost}
        print(say("ranking_line", rank=rank, setting=setting, **score))


def _worst(report: Report) -> None:
    """For one conversation, each reference that is lost. For many, the first few of each."""
    strategy = report.examined.strategy
    cases = [c for c in report.worst(report.examined) if report.many or c.lost]
    if cases:
        setting = printable(display.described(strategy, "en"))
        print("\n" + say("worst_under" if report.many else "lost_under", setting=setting))
    for case in cases:
        lost = display.lost_lines(case, "en")
        if report.many:
            line = f"--conversation {case.number}  {case.title[:60]}"
            print(_filled(f"{line}: {display.worst_line(case, 'en')}", "- "))
            if more := len(lost[_LOST_SHOWN:]):
                lost[_LOST_SHOWN:] = [say("more_lost", count=more)]
        for line in lost:
            print(_filled(line, "    " if report.many else "- "))


def _basis(report: Report) -> list[Note]:
    """What was left out, what the costs and counts rest on, and what was paid."""
    lines = [*report.left_out(in_short=True), *report.basis]
    if paid := report.setup.client:
        cost = display.dollars(paid.ledger.cost, "en")
        lines.append(Note("calls_made", model=paid.name, count=len(paid.ledger), cost=cost))
        if paid.cache and paid.cache.folder:
            lines += report.unkept or [Note("calls_kept_in", folder=str(paid.cache.folder))]
    return lines


def _notes(notes: Iterable[str], heading: str = "") -> None:
    if lines := [_filled(note, "- ") for note in notes]:
        print("\n".join(["", *filter(None, [heading]), *lines]))


def _filled(text: str, start: str = "") -> str:
    indent = " " * len(start)
    return textwrap.fill(printable(text), _WIDTH, initial_indent=start, subsequent_indent=indent)
