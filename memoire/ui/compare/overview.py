"""The table of figures, what it rests on, the worst conversations, and the downloads."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import streamlit as st

from memoire.lab import report, wording
from memoire.lab.advice import Advice
from memoire.lab.figures import NEARLY_ALL, Figures, figures, incomplete, share_within, worst
from memoire.lab.findings import Findings
from memoire.lab.headline import headline
from memoire.lab.html import html_report
from memoire.strategies import BASELINE, name_of
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt, file_stem
from memoire.ui.state.visit import tied
from memoire.ui.widgets import palette
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, language, t, told

_LOST_SHOWN = 3


def findings(view: View, advice: Advice | None = None) -> Findings:
    rows = advice.sweep if advice else view.rows
    unread = [note for upload in view.visit.comparison.uploads for note in upload.problems]
    noted = [notes for case in view.cases if (notes := case.left_out)]
    left_out = [t("left_out_in", count=len(noted))] if noted and view.many else [*chain(*noted)]
    return Findings(
        view.title, view.study, view.cases, view.tariff, rows, advice, left_out, len(unread)
    )


def overview(view: View, found: Findings) -> None:
    budget = view.visit.settings.max_tokens
    if view.many and (share := share_within(view.study, view.cases, budget)) >= NEARLY_ALL:
        st.success(t("full_is_enough", share=share, budget=budget), icon=":material/check:")
    else:
        full = figures(view.study, view.cases, BASELINE, view.tariff)
        st.markdown(f"**{told(headline(found.rows, full))}**")
    terms(view)
    bill_warnings(found)
    figures_table(found, found.rows)
    if not view.many:
        _lost_references(view)
    notes = map(told, [*found.doubts, *found.basis])
    st.caption(" ".join([*wording.meanings(found.rows, language()), *notes]))


def terms(view: View) -> None:
    """The words that the rest of the page uses."""
    reader = f" {t('term_reader')}" * view.study.summaries_simulated
    st.caption(t("term_probe") + reader)


def _lost_references(view: View) -> None:
    """For one conversation: the first call that each column leaves without a value."""
    lines = []
    for label, strategy in zip(view.labels, view.strategies, strict=True):
        for case in worst(view.study, view.cases, strategy):
            if lost := wording.lost_lines(case, language()):
                more = f" {t('more_in_report', count=len(lost) - 1)}" * (len(lost) > 1)
                lines.append(
                    f":red[:material/link_off:] **{escaped(label)}** · {escaped(lost[0])}{more}"
                )
    if lines:
        st.markdown("  \n".join(lines))


def bill_warnings(found: Findings) -> None:
    """All but those that the page's heading gives."""
    given = incomplete(found.cases)
    for note in found.warnings:
        if note not in given:
            st.warning(told(note), icon=":material/warning:")


def figures_table(found: Findings, rows: Sequence[Figures]) -> None:
    table(
        found.table(rows, language()),
        [palette.strategy_colour(name_of(row.strategy)) for row in rows],
        marks=[[mark.translated(language()) for mark in found.marks(row)] for row in rows],
    )


def worst_conversations(view: View, found: Findings) -> Figures:
    """Those of the one setting that the visitor chooses, which is returned."""
    comparison = view.visit.comparison
    rows = {wording.described(row.strategy, "en"): row for row in found.rows}
    labels = {name: wording.described(row.strategy, language()) for name, row in rows.items()}
    name = comparison.examined
    if name not in rows:
        name = wording.described(found.examined.strategy, "en")
    st.subheader(t("worst"), anchor=False)
    st.selectbox(
        t("worst_setting"),
        list(rows),
        format_func=labels.__getitem__,
        width=420,
        **tied("examined", name, partial(setattr, comparison, "examined")),
    )
    for case in worst(view.study, view.cases, rows[name].strategy):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                escaped(f"{case.number}. {excerpt(case.title, 50)}"),
                key=f"worst_{case.number}",
                icon=":material/open_in_new:",
                size="small",
                on_click=setattr,
                args=(comparison, "picked", case.number),
            )
            st.caption(wording.worst_line(case, language()))
        lost = [f"- {escaped(line)}" for line in wording.lost_lines(case, language())]
        if more := len(lost[_LOST_SHOWN:]):
            lost[_LOST_SHOWN:] = [f"- {t('more_in_report', count=more)}"]
        if lost:
            st.caption("\n".join(lost))
    return rows[name]


def downloads(view: View, found: Findings, examined: Figures | None = None) -> None:
    # The files are written on a click, in a thread that knows no visitor.
    spoken, stem = language(), file_stem(view.title)

    def results() -> dict[str, Any]:
        if found.advised:
            return report.recommendation(found)
        return report.comparison(found, wording.row_names(view.strategies))

    writers: dict[str, Callable[[], bytes]] = {
        "csv": lambda: report.as_csv(results()),
        "json": lambda: json.dumps(results(), ensure_ascii=False, indent=1).encode(
            errors="replace"
        ),
    }
    with st.container(horizontal=True):
        st.download_button(
            t("report_download"),
            lambda: html_report(found, spoken, examined=examined).encode(),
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
