"""Findings go in, and are printed as plain text: the decision first."""

import textwrap
from collections.abc import Iterable, Sequence

from memoire.lab import wording
from memoire.lab.figures import NEARLY_ALL, Figures, against_full, ranked, share_within, worst
from memoire.lab.findings import Findings
from memoire.lab.rules_of_thumb import USUAL_BUDGET
from memoire.messages import printable
from memoire.strategies import is_built_in
from memoire.words import say

_WIDTH = 100
_LOST_SHOWN = 2


def comparison(found: Findings, names: Sequence[str], budget: int | None) -> None:
    _decision(found)
    _table(found, found.rows)
    _ranking(found.rows)
    study, cases, budget = found.study, found.cases, budget or USUAL_BUDGET
    if not found.many:
        _notes(
            f"{name}: {note}"
            for name, row in zip(names, found.rows, strict=True)
            for note in against_full(study, cases[0], row.strategy, found.tariff)
        )
    elif (share := share_within(study, cases, budget)) >= NEARLY_ALL:
        _notes([say("full_is_enough", share=share, budget=budget)])
    _worst(found)
    _notes([*found.doubts, *_basis(found)], say("report_assumptions"))


def advice(found: Findings, python: str | None) -> None:
    _decision(found)
    _table(found, sorted(found.rows, key=lambda row: row.spent))
    rules = found.advice.rules
    _notes([f"[{say(rule.verdict)}] {rule.said}" for rule in rules], say("rules_of_thumb"))
    _worst(found)
    offer = [say("offer_model")] if found.advice.provisional and found.study.simulated else []
    _notes([*found.doubts, *offer, *_basis(found)], say("report_assumptions"))
    if python:
        print("\n" + textwrap.indent(python, "    "))
        print(_filled(found.advice.decision))  # the start has scrolled out of view


def unfinished(found: Findings, note: str) -> None:
    print(_filled(note))
    _table(found, found.rows)
    _notes([*found.warnings, *found.doubts, *_basis(found)])


def _decision(found: Findings) -> None:
    provisional = f" {say('is_provisional')}" * bool(found.advice.provisional)
    print(_filled(found.advice.decision + provisional))
    _notes([*found.warnings, *found.reasons])


def _table(found: Findings, rows: Sequence[Figures]) -> None:
    """Under a line that says what was replayed. A header takes several lines, to stay narrow."""
    print(f"\n{printable(found.title[:60])}: {', '.join(found.size('en'))}")
    if not rows:
        return
    header, *lines = [[printable(name), *cells] for name, *cells in found.table(rows, "en")]
    widths = [
        max(map(len, [*title.split(), *cells]))
        for title, *cells in zip(header, *lines, strict=True)
    ]
    titles = [textwrap.wrap(title, width) for title, width in zip(header, widths, strict=True)]
    height = max(map(len, titles))

    def put(name: str, *cells: str) -> None:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())

    print()
    for part in zip(*([""] * (height - len(title)) + title for title in titles), strict=True):
        put(*part)
    for row, line in zip(rows, lines, strict=True):
        put(*line)
        for mark in found.marks(row):
            print(f"  ! {mark}")


def _ranking(rows: Sequence[Figures]) -> None:
    """Where the user's own strategy stands among the others."""
    if not rows[0].probes or all(is_built_in(row.strategy) for row in rows):
        return
    print("\n" + say("ranking"))
    for rank, row in enumerate(ranked(rows), start=1):
        setting = printable(wording.described(row.strategy, "en"))
        cost = wording.dollars(row.cost_per_1000, "en")
        score = {"kept": row.probes_kept, "total": row.probes, "cost": cost}
        print(say("ranking_line", rank=rank, setting=setting, **score))


def _worst(found: Findings) -> None:
    """For one conversation, each reference that is lost. For many, the first few of each."""
    strategy = found.examined.strategy
    cases = [c for c in worst(found.study, found.cases, strategy) if found.many or c.lost]
    if cases:
        setting = printable(wording.described(strategy, "en"))
        print("\n" + say("worst_under" if found.many else "lost_under", setting=setting))
    for case in cases:
        lost = wording.lost_lines(case, "en")
        if found.many:
            line = f"--conversation {case.number}  {case.title[:60]}"
            print(_filled(f"{line}: {wording.worst_line(case, 'en')}", "- "))
            if more := len(lost[_LOST_SHOWN:]):
                lost[_LOST_SHOWN:] = [say("more_lost", count=more)]
        for line in lost:
            print(_filled(line, "    " if found.many else "- "))


def _basis(found: Findings) -> list[str]:
    """What was left out, what the costs and counts rest on, and what was paid."""
    study, lines = found.study, [*found.left_out, *found.basis]
    if not study.simulated:
        cost = wording.dollars(found.tariff.cost_of(study.spent), "en")
        lines.append(say("calls_made", model=study.model.name, count=len(study.spent), cost=cost))
        if (kept := study.keeping.kept).folder:
            lines.append(kept.problem or say("calls_kept_in", folder=str(kept.folder)))
    return lines


def _notes(notes: Iterable[str], heading: str = "") -> None:
    if lines := [_filled(note, "- ") for note in notes]:
        print("\n".join(["", *filter(None, [heading]), *lines]))


def _filled(text: str, start: str = "") -> str:
    indent = " " * len(start)
    return textwrap.fill(printable(text), _WIDTH, initial_indent=start, subsequent_indent=indent)
