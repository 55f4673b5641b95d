"""The sidebar of Compare and Advice: which conversations, which columns, at what price."""

from functools import partial

import streamlit as st

from memoire.errors import MemoireError
from memoire.formats.tools import read_tools
from memoire.lab import display
from memoire.lab.examples import EXAMPLES, example
from memoire.lab.probes import Case, logged_model
from memoire.strategies import DEFAULT
from memoire.text.tokens import DEFAULT_MODEL, priced_as
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.comparison import CHAT, FILES, Column, ComparisonState
from memoire.ui.state.settings import LARGEST, Settings, is_shared, settings_in
from memoire.ui.state.visit import Visit, bound, tied
from memoire.ui.widgets.controls import label_of, setting_control, with_tools
from memoire.ui.widgets.loading import loader
from memoire.ui.widgets.model_picker import priced_as_control
from memoire.ui.widgets.text import escaped, language, strategy_word, t, told

_SPARE_COLUMNS = 2
_SUMMARIZERS = ("gpt-6-luna", DEFAULT_MODEL, "claude-haiku-4-5", "gemini-2.5-flash-lite")
_BUDGETS_TO_ADD = (2000, 4000, 8000, 3000, 6000, 16000)


def source_controls(visit: Visit) -> None:
    comparison = visit.comparison
    labels = {CHAT: t("source_chat")}
    labels |= {topic: t("example", title=example(topic, language()).title) for topic in EXAMPLES}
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
    # With a key, it stays open when the menu above it comes or goes.
    with st.expander(t("load_files"), icon=":material/folder_open:", key="load_files"):
        loader(visit, into_chat=False)
        if comparison.files:
            st.button(t("remove_files"), icon=":material/delete:", on_click=comparison.remove_files)
    _tools_control(comparison)
    cases = comparison.cases(visit.chat, language())
    if visit.settings.system and comparison.has_own_system(visit.chat, cases):
        st.toggle(t("use_chat_system"), **bound(comparison, "chat_system"))


def _tools_control(comparison: ComparisonState) -> None:
    with st.expander(t("tool_schemas"), icon=":material/build:", key="tool_schemas"):
        # A new key empties the widget: the schemas live in the state, which outlasts it.
        key = f"tools_{st.session_state.get('tool_loads', 0)}"
        st.file_uploader(
            t("tools_file"),
            help=t("help_tools_file"),
            key=key,
            on_change=_load_tools,
            args=(comparison, key),
        )
        if failure := st.session_state.pop("tools_failure", None):
            st.error(told(failure), icon=":material/error:")
        if comparison.tools is not None:
            name = escaped(excerpt(comparison.tools_name, 60))
            st.caption(t("tools_loaded", count=len(comparison.tools), file=name))
            st.button(
                t("remove_tools"),
                icon=":material/delete:",
                on_click=setattr,
                args=(comparison, "tools", None),
            )


def _load_tools(comparison: ComparisonState, key: str) -> None:
    """A file that can't be read leaves the earlier schemas in place."""
    st.session_state["tool_loads"] = st.session_state.get("tool_loads", 0) + 1
    if file := st.session_state[key]:
        try:
            comparison.tools = read_tools(file.getvalue(), file.name)
            comparison.tools_name = file.name
        except MemoireError as error:
            st.session_state["tools_failure"] = error.note


def column_controls(visit: Visit) -> None:
    comparison = visit.comparison
    cases = comparison.cases(visit.chat, language())
    comparison.suit_columns(cases, visit.settings.strategy)
    columns = comparison.columns
    with st.expander(t("columns"), icon=":material/view_column:"):
        for number, column in enumerate(columns):
            label = display.described(column.built(visit.settings), language())
            with st.expander(escaped(label), key=f"column_{number}", type="compact"):
                _column(visit.settings, column, number, cases)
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
            disabled=len(columns) >= len(offered_strategies()) + _SPARE_COLUMNS,
            on_click=_add_column,
            args=(columns,),
            width="stretch",
        )


def _add_column(columns: list[Column]) -> None:
    """The default strategy at a new budget, with the values that its settings suggest."""
    tried = {name: each.tries[0] for name, each in settings_in(DEFAULT).items() if each.tries}
    offers = [Column(DEFAULT, tried | {"max_tokens": budget}) for budget in _BUDGETS_TO_ADD]
    columns.append(next((each for each in offers if each not in columns), offers[0]))


def _column(settings: Settings, column: Column, number: int, cases: list[Case]) -> None:
    words = {name: strategy_word(name) for name in offered_strategies()}
    st.selectbox(
        t("strategy"),
        list(words),
        format_func=words.__getitem__,
        **tied(f"strategy_{number}", column.strategy, column.switch_to),
    )
    declared = settings_in(column.strategy)
    for name, step in (("max_tokens", 100), ("k", 1)):
        if name in declared and is_shared(limit := declared[name]):
            st.number_input(
                label_of(limit),
                int(limit.least or 0),
                LARGEST,
                None,
                step,
                placeholder=t("as_in_sidebar"),
                **tied(
                    f"{name}_{number}", column.values.get(name), partial(column.set_limit, name)
                ),
            )
    for name, setting in declared.items():
        if not is_shared(setting):
            value = column.values.get(name, settings.value(column.strategy, setting))
            key = f"{number}.{column.strategy}.{name}"
            setting = with_tools(setting, (m for case in cases for m in case.conversation.messages))
            setting_control(setting, key, value, partial(column.values.__setitem__, name))


def price_controls(visit: Visit) -> None:
    comparison = visit.comparison
    cases = comparison.cases(visit.chat, language())
    model = comparison.priced(visit.chat.memory.model, cases)
    with st.expander(t("prices"), icon=":material/payments:"):
        if logged_model(cases):
            st.toggle(t("as_logged"), **bound(comparison, "as_logged"))
        if model is visit.chat.memory.model:
            priced_as_control(visit.choice, "rates_of")
        else:
            st.caption(escaped(priced_as(model)))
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
        st.selectbox(
            t("summarizer"),
            list(dict.fromkeys(filter(None, [*_SUMMARIZERS, comparison.summarizer]))),
            None,
            placeholder=t("same_model"),
            accept_new_options=True,
            help=t("help_summarizer"),
            **tied(
                "summarizer",
                comparison.summarizer or None,
                lambda name: setattr(comparison, "summarizer", (name or "").strip()),
            ),
        )
    st.toggle(t("prompt_cache"), help=t("help_prompt_cache"), **bound(comparison, "cache"))
