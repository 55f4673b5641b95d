"""The Advice page: the recommended setting, its reasons, its code, and every setting tried."""

import streamlit as st

from memoire.lab import report, wording
from memoire.lab.advice import Advice, advise, candidates
from memoire.lab.snippet import snippet
from memoire.lab.study import Case
from memoire.strategies import name_of, settings_of
from memoire.ui.compare.overview import basis, downloads
from memoire.ui.compare.view import View, free_study, viewed
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets import palette
from memoire.ui.widgets.frame import page
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, language, t, told


def swept(visit: Visit, cases: list[Case]) -> tuple[View, Advice]:
    st.slider(
        t("keep_share"),
        0,
        100,
        step=5,
        format="%d %%",
        width=420,
        **bound(visit.comparison, "keep"),
    )
    with visit.comparison.lock:
        strategies = candidates(free_study(visit), cases, visit.settings.own_strategies())
    view = viewed(visit, cases, strategies, advising=True)
    return view, advise(
        view.study, cases, view.strategies, view.tariff, visit.comparison.keep / 100
    )


def recommendation(view: View, advice: Advice) -> None:
    best, visit = advice.best, view.visit
    with st.container(border=True):
        setting = best and escaped(wording.described(best.strategy, language()))
        st.subheader(
            t("advice_use", setting=setting) if best else t("advice_nothing"), anchor=False
        )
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
            st.code(snippet(best.strategy, visit.settings.system, visit.chat.memory.model))


def every_setting(view: View, advice: Advice) -> None:
    with st.expander(t("every_setting", count=len(advice.sweep))):
        rows = sorted(advice.sweep, key=lambda row: row.spent)
        colours = [palette.strategy_colour(name_of(row.strategy)) for row in rows]
        table(wording.table(rows, view.many, language()), colours)
    st.caption(basis(view))
    title = view.title
    downloads(
        view, lambda: report.recommendation(title, view.study, view.cases, view.tariff, advice)
    )
