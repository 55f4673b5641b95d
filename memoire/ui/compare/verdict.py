"""The Advice page: the recommended setting, its reasons, its code, and every setting tried."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from memoire.errors import MemoireError
from memoire.lab.advice import Advice, advise
from memoire.lab.figures import Figures
from memoire.lab.findings import Findings
from memoire.lab.goal import Goal
from memoire.lab.snippet import program
from memoire.lab.study import Case, Progress
from memoire.lab.sweep import search
from memoire.strategies import name_of, settings_of
from memoire.strategies.base import Strategy
from memoire.ui.compare.overview import downloads, figures_table, terms
from memoire.ui.compare.view import View, free_study, tariff_of, viewed
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets.advice import verdict
from memoire.ui.widgets.frame import page
from memoire.ui.widgets.progress import with_progress
from memoire.ui.widgets.text import t, told


def swept(visit: Visit, cases: list[Case]) -> tuple[View, Advice]:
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
    goal = Goal(comparison.keep / 100, comparison.min_saving / 100)
    study, own = free_study(visit), visit.settings.own_strategies()

    def run(strategies: Sequence[Strategy], progress: Progress) -> None:
        try:
            study.run(cases, strategies, progress=progress)
        except MemoireError:
            for strategy in strategies:
                with suppress(MemoireError):  # `viewed` names those that fail
                    study.run(cases, [strategy], progress=progress)

    tariff = tariff_of(visit, deciding=True)
    found: list[Strategy] = []
    with comparison.lock:
        with_progress(
            lambda p: found.extend(search(study, cases, tariff, goal, own, run=run, progress=p))
        )
    view = viewed(visit, cases, found, advising=True)
    advice = advise(view.study, cases, view.strategies, tariff, goal.keep, goal.min_saving)
    with lead:
        verdict(advice)
        terms(view)
    return view, advice


def recommendation(view: View, advice: Advice) -> None:
    best, visit = advice.best, view.visit
    with st.container(border=True):
        if advice.provisional:
            doubts = " ".join(map(told, advice.provisional))
            offer = t("offer_real_model") if view.study.simulated else ""
            st.markdown(f":orange-badge[{t('advice_provisional')}] :small[{doubts} {offer}]")
        st.markdown("\n".join(f"- {told(reason)}" for reason in advice.reasons))
        if best is None:
            return
        if st.button(t("apply_to_chat"), type="primary", icon=":material/forum:"):
            visit.settings.choose(name_of(best.strategy), **settings_of(best.strategy))
            st.switch_page(page("chat"))
        with st.expander(t("show_python"), icon=":material/code:"):
            st.code(program(best.strategy, view.study, view.cases, visit.chat.memory.model))


def every_setting(view: View, found: Findings, examined: Figures | None) -> None:
    with st.expander(t("every_setting", count=len(found.rows))):
        figures_table(found, sorted(found.rows, key=lambda row: row.spent))
    st.caption(" ".join(map(told, found.basis)))
    downloads(view, found, examined)
