"""Draw a report: the verdict, the table, the worst conversations, and the downloads."""

import json
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from memoire.errors import Note
from memoire.lab import display
from memoire.lab.caveats import incomplete
from memoire.lab.exports import as_csv, as_json
from memoire.lab.html import html_report
from memoire.lab.report import Report
from memoire.lab.rows import Row
from memoire.models.base import is_simulated
from memoire.strategies import name_of
from memoire.ui.compare.view import View, with_advice
from memoire.ui.excerpts import excerpt, file_stem
from memoire.ui.state.visit import tied
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.advice import trade_off
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, language, t, told

_LOST_SHOWN = 3


def overview(view: View) -> View:
    """The table is drawn at once. The verdict takes a search, and then goes above it."""
    report = view.report
    what_was_paid(report)
    lead = st.container(gap="xsmall")
    bill_warnings(report)
    figures_table(report, report.rows)
    how_it_fits(report)
    if not report.many:
        _lost_references(view)
    with lead:
        view = with_advice(view)
        report = view.report
        left, right = st.columns([5, 4], gap="medium")
        with left:
            st.markdown(f"**{told(report.verdict.decision)}**")
            if report.verdict.provisional:
                doubts = " ".join(map(told, report.verdict.provisional))
                st.markdown(f":orange-badge[{t('advice_provisional')}] :small[{doubts}]")
            terms(view, *report.reasons)
        with right:
            trade_off(report, height=230)
    return view


def method(report: Report) -> None:
    with st.expander(t("report_assumptions"), icon=":material/info:"):
        notes = map(told, [*report.doubts, *report.basis])
        st.markdown(
            "\n".join(f"- {line}" for line in [*display.meanings(report.rows, language()), *notes])
        )


def what_was_paid(report: Report) -> None:
    if report.paid:
        st.markdown(f":material/receipt_long: {told(report.paid)}")


def how_it_fits(report: Report) -> None:
    """The fit in a line, and its picture a click away."""
    if not (trust := report.trust):
        return
    st.caption(" ".join(map(told, trust.said)))
    with st.expander(t("chart_fit"), icon=":material/show_chart:", expanded=bool(trust.doubt)):
        recorded = [(n, tokens) for n, tokens, _ in trust.drawn]
        predicted = [(n, tokens) for n, _, tokens in trust.drawn]
        lines = [
            charts.line(t("fit_recorded"), recorded, palette.SLATE),
            charts.line(t("fit_predicted"), predicted, palette.ORANGE, "dashed", "diamond"),
        ]
        charts.by_turn(lines, alt=t("chart_fit"), key="fit", calls=True)


def terms(view: View, *after: Note) -> None:
    """The words that the rest of the page uses, after these notes."""
    reader = f" {t('term_reader')}" if is_simulated(view.report.setup.writer) else ""
    st.caption(" ".join([*map(told, after), t("term_probe")]) + reader)


def _lost_references(view: View) -> None:
    """For one conversation: the first call that each column leaves without a value."""
    lines = []
    for label, row in zip(view.labels, view.report.rows, strict=True):
        for case in view.report.worst(row):
            if lost := display.lost_lines(case, language()):
                more = f" {t('and_more_lost', count=len(lost) - 1)}" if lost[1:] else ""
                lines.append(
                    f":red[:material/link_off:] **{escaped(label)}** · {escaped(lost[0])}{more}"
                )
    if lines:
        st.markdown("  \n".join(lines))


def bill_warnings(report: Report) -> None:
    """All but those that the page's heading gives."""
    given = incomplete(report.cases)
    for note in report.warnings:
        if note not in given:
            st.warning(told(note), icon=":material/warning:")


def figures_table(report: Report, rows: Sequence[Row]) -> None:
    listed = report.listed(rows)
    table(
        report.table(rows, language()),
        [palette.strategy_colour(name_of(r.strategy)) if r else palette.SLATE for r in listed],
        marks=[[mark.translated(language()) for mark in report.marks(row)] for row in listed],
    )


def worst_conversations(view: View) -> Row:
    """Those of the one setting that the visitor chooses, which is returned."""
    comparison, report = view.visit.comparison, view.report
    rows = {display.described(row.strategy, "en"): row for row in report.rows}
    labels = {name: display.described(row.strategy, language()) for name, row in rows.items()}
    name = comparison.examined
    if name not in rows:
        name = display.described(report.examined.strategy, "en")
    st.subheader(t("worst"), anchor=False)
    st.selectbox(
        t("worst_setting"),
        list(rows),
        format_func=labels.__getitem__,
        width=420,
        **tied("examined", name, partial(setattr, comparison, "examined")),
    )
    for case in report.worst(rows[name]):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                escaped(f"{case.number}. {excerpt(case.title, 50)}"),
                key=f"worst_{case.number}",
                icon=":material/open_in_new:",
                size="small",
                on_click=setattr,
                args=(comparison, "picked", case.number),
            )
            st.caption(display.worst_line(case, language()))
        lost = [f"- {escaped(line)}" for line in display.lost_lines(case, language())]
        if more := len(lost[_LOST_SHOWN:]):
            lost[_LOST_SHOWN:] = [f"- {t('and_more_lost', count=more)}"]
        if lost:
            st.caption("\n".join(lost))
    return rows[name]


def downloads(view: View, examined: Row | None = None, python: str | None = None) -> None:
    # The files are written on a click, in a thread that knows no visitor.
    report, spoken = view.report, language()
    stem = file_stem(report.title)
    writers: dict[str, Callable[[], bytes]] = {
        "csv": lambda: as_csv(as_json(report)),
        "json": lambda: json.dumps(as_json(report, python), ensure_ascii=False, indent=1).encode(
            errors="replace"
        ),
    }
    with st.container(horizontal=True):
        st.download_button(
            t("report_download"),
            lambda: html_report(report, spoken, examined=examined).encode(),
            file_name=f"{stem}-report.html",
            mime="text/html",
            icon=":material/description:",
            on_click="ignore",
        )
        for kind, write in writers.items():
            st.download_button(
                t("results_as", kind=kind.upper()),
                write,
                file_name=f"{stem}-results.{kind}",
                icon=":material/download:",
                on_click="ignore",
            )
        if view.visit.comparison.picked and len(view.visit.comparison.files) > 1:
            st.button(
                t("back_to_all"),
                icon=":material/undo:",
                on_click=setattr,
                args=(view.visit.comparison, "picked", 0),
            )
