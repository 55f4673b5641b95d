"""The sidebar of Compare and Advice: which conversations, which columns, at what price."""

from dataclasses import replace

import streamlit as st

from memoire.lab import wording
from memoire.lab.examples import TOPICS
from memoire.strategies import STRATEGIES, takes
from memoire.ui.state.comparison import CHAT, FILES, Column
from memoire.ui.state.settings import LARGEST
from memoire.ui.state.visit import Visit, bound
from memoire.ui.widgets.controls import eviction_control
from memoire.ui.widgets.loading import loader
from memoire.ui.widgets.model_picker import priced_as_control
from memoire.ui.widgets.text import language, strategy_word, t

_MOST_COLUMNS = 6
_TO_ADD = [Column("window", size, evict_to=0.75) for size in (2000, 4000, 8000, 3000, 6000, 16000)]


def source_controls(visit: Visit) -> None:
    comparison = visit.comparison
    labels = {CHAT: t("source_chat")}
    labels |= {topic: t("example", title=t(f"option_{topic}").lower()) for topic in TOPICS}
    labels |= {FILES: t("source_files", count=len(comparison.files))} if comparison.files else {}
    st.session_state["source"] = comparison.source_for(visit.chat)
    st.selectbox(
        t("source"),
        list(labels),
        format_func=labels.__getitem__,
        key="source",
        on_change=lambda: setattr(comparison, "source", st.session_state["source"]),
    )
    if comparison.source == FILES and len(comparison.files) > 1:
        titles = [t("all_together"), *comparison.titles]
        st.selectbox(
            t("which_one"),
            range(len(titles)),
            format_func=titles.__getitem__,
            **bound(comparison, "picked"),
        )
    with st.expander(t("load_files"), icon=":material/folder_open:"):
        loader(visit, into_chat=False)


def column_controls(visit: Visit) -> None:
    columns = visit.comparison.columns
    with st.expander(t("columns"), icon=":material/view_column:"):
        for number, column in enumerate(columns):
            label = wording.described(column.built(visit.settings), language())
            with st.expander(label, key=f"column_{number}", type="compact"):
                _column(column, number)
                st.button(
                    t("remove_column"),
                    key=f"remove_{number}",
                    icon=":material/delete:",
                    disabled=len(columns) == 1,
                    on_click=columns.__delitem__,
                    args=(number,),
                )
        st.button(
            t("add_column"),
            icon=":material/add:",
            disabled=len(columns) >= _MOST_COLUMNS,
            on_click=lambda: columns.append(replace(next(c for c in _TO_ADD if c not in columns))),
            width="stretch",
        )


def _column(column: Column, number: int) -> None:
    words = {name: strategy_word(name) for name in STRATEGIES}
    st.selectbox(
        t("strategy"),
        list(words),
        format_func=words.__getitem__,
        **bound(column, "strategy", f"strategy_{number}"),
    )
    for name, least, step in (("max_tokens", 1, 100), ("k", 0, 1)):
        if takes(column.strategy, name):
            st.number_input(
                t(name),
                least,
                LARGEST,
                None,
                step,
                placeholder=t("as_in_sidebar"),
                **bound(column, name, f"{name}_{number}"),
            )
    if takes(column.strategy, "evict_to"):
        eviction_control(column, f"evict_to_{number}")


def price_controls(visit: Visit) -> None:
    comparison, model = visit.comparison, visit.chat.memory.model
    with st.expander(t("prices"), icon=":material/payments:"):
        priced_as_control(visit.choice, "rates_of")
        for name in ("input", "cache_read", "output"):
            st.number_input(
                t(f"rate_{name}"),
                0.0,
                10_000.0,
                None,
                0.05,
                "%.3f",
                placeholder=t("unknown"),
                **bound(comparison.rates_of(model), name, f"rate_{name}"),
            )
        st.caption(t("help_rates"))
        st.button(t("listed_rates"), on_click=comparison.rates.clear)
    st.toggle(t("prompt_cache"), help=t("help_prompt_cache"), **bound(comparison, "cache"))
