"""The table of figures, what it rests on, the worst conversations, and the downloads."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from memoire.lab import report, wording
from memoire.lab.figures import NEARLY_ALL, caveats, share_within, worst
from memoire.models.base import priced_as
from memoire.strategies.base import Strategy
from memoire.text.tokens import tokenizer_for
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt, file_stem
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, language, t, told


def overview(view: View) -> None:
    budget = view.visit.settings.max_tokens
    if view.many and (share := share_within(view.study, view.cases, budget)) >= NEARLY_ALL:
        st.success(t("full_is_enough", share=share, budget=budget), icon=":material/check:")
    table(wording.table(view.rows, view.many, language()), view.colours)
    st.caption(" ".join([*map(told, caveats(view.study, view.cases, view.rows)), basis(view)]))


def basis(view: View) -> str:
    name = priced_as(view.study.model)
    doubt = tokenizer_for(name).doubt
    return told(wording.price_line(view.tariff, name)) + (f" ≈ {told(doubt)}" if doubt else "")


def worst_conversations(view: View, strategies: Sequence[Strategy]) -> None:
    st.subheader(t("worst"), anchor=False)
    for case in worst(view.study, view.cases, strategies):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                escaped(f"{case.number}. {excerpt(case.title, 50)}"),
                key=f"worst_{case.number}",
                icon=":material/open_in_new:",
                size="small",
                on_click=setattr,
                args=(view.visit.comparison, "picked", case.number),
            )
            st.caption(wording.worst_line(case, language()))


def comparison_downloads(view: View) -> None:
    title, named = view.title, wording.named(view.strategies)
    downloads(view, lambda: report.comparison(title, view.study, view.cases, named, view.tariff))


def downloads(view: View, results: Callable[[], dict[str, Any]]) -> None:
    writers: dict[str, Callable[[], bytes]] = {
        "csv": lambda: report.as_csv(results()),
        "json": lambda: json.dumps(results(), ensure_ascii=False, indent=1).encode(),
    }
    with st.container(horizontal=True):
        for kind, write in writers.items():
            st.download_button(
                t("results_as", kind=kind.upper()),
                write,
                file_name=f"{file_stem(view.title)}-results.{kind}",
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
