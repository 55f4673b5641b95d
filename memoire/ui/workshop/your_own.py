"""The picture for "Your own strategy": the ranking, the files to download, and the command."""

import inspect
import textwrap

import streamlit as st

from memoire.lab import display
from memoire.lab.rows import Row
from memoire.strategies import name_of
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, figure, t
from memoire.workshop.lesson import Result, Setup
from memoire.workshop.starter import Mine
from memoire.workshop.your_own import PYTHONS, STARTER_FILE, command, downloads, to_beat


def your_own(setup: Setup, result: Result[list[Row]]) -> None:
    def name(row: Row) -> str:
        return display.strategy_name(name_of(row.strategy), setup.language, [row.strategy])

    def cost(row: Row) -> str:
        return display.dollars(row.cost_per_1000, setup.language)

    best = to_beat(result.data)
    left, right = st.columns((2, 3), gap="medium")
    with left:
        score = {"name": name(best), "kept": best.probes_kept, "total": best.probes}
        st.markdown(t("score_to_beat", cost=escaped(cost(best)), **score))
        rows = [
            [f"{rank}. {name(row)}", f"{figure(row.probes_kept)} / {figure(row.probes)}", cost(row)]
            for rank, row in enumerate(result.data, start=1)
        ]
        table([[t("ranking_title"), t("ranking_facts"), t("ranking_cost")], *rows])
    with right, st.container(gap="xsmall"):
        st.markdown(t("starter_select"))
        st.code(textwrap.dedent(inspect.getsource(Mine.select)))
        st.markdown(t("starter_download"))
        with st.container(horizontal=True):
            for file, data in downloads(setup.language).items():
                st.download_button(file, data, file, icon=":material/download:", on_click="ignore")
    st.markdown(t("starter_run"))
    for tab, python in zip(st.tabs(list(PYTHONS)), PYTHONS.values(), strict=True):
        tab.code(command(python, setup.knobs["max_tokens"]), language=None, wrap_lines=True)
        tab.markdown(t("starter_app"))
        tab.code(
            f"{python} -m memoire app --strategy {STARTER_FILE}:Mine",
            language=None,
            wrap_lines=True,
        )
