"""The Advice page: the recommended setting, its reasons, its code, and every setting tried."""

import streamlit as st

from memoire.lab.probes import Case
from memoire.lab.program import program
from memoire.lab.rows import Row
from memoire.models.base import is_simulated
from memoire.strategies import name_of, settings_of
from memoire.ui.compare.overview import (
    downloads,
    figures_table,
    how_it_fits,
    method,
    terms,
    what_was_paid,
)
from memoire.ui.compare.view import View, searched, viewed
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets.advice import verdict
from memoire.ui.widgets.frame import page
from memoire.ui.widgets.text import t, told


def advised(visit: Visit, cases: list[Case]) -> View:
    """The verdict comes first on the page, above the two sliders that it depends on."""
    comparison, lead = visit.comparison, st.container()
    left, right = st.columns(2, gap="medium")
    percent = t("percent_format")
    left.slider(t("keep_share"), 0, 100, step=5, format=percent, **bound(comparison, "keep"))
    right.slider(
        t("min_saving"),
        0,
        100,
        step=5,
        format=percent,
        help=t("help_min_saving"),
        **bound(comparison, "min_saving"),
    )
    view = viewed(visit, cases, searched(visit, cases), comparison.goal)
    with lead:
        what_was_paid(view.report)
        verdict(view.report)
        terms(view)
    return view


def recommendation(view: View) -> None:
    advice, visit = view.report.verdict, view.visit
    best = advice.best
    with st.container(border=True):
        if advice.provisional:
            doubts = " ".join(map(told, advice.provisional))
            offer = t("offer_real_model") if is_simulated(view.report.setup.model) else ""
            st.markdown(f":orange-badge[{t('advice_provisional')}] :small[{doubts} {offer}]")
        st.markdown("\n".join(f"- {told(reason)}" for reason in advice.reasons))
        if best is None:
            return
        if st.button(t("apply_to_chat"), type="primary", icon=":material/forum:"):
            visit.settings.choose(name_of(best.strategy), **settings_of(best.strategy))
            st.switch_page(page("chat"))
        with st.expander(t("show_python"), icon=":material/code:"):
            st.code(_python(view))


def every_setting(view: View, examined: Row | None) -> None:
    report = view.report
    how_it_fits(report)
    with st.expander(t("every_setting", count=len(report.rows))):
        figures_table(report, sorted(report.rows, key=lambda row: row.spent))
    method(report)
    downloads(view, examined, _python(view))


def _python(view: View) -> str | None:
    report, best = view.report, view.report.verdict.best
    model = view.visit.comparison.priced(view.visit.chat.memory.model, view.cases)
    cache = report.tariff.cache
    return program(best.strategy, report.setup, view.cases, model, cache=cache) if best else None
