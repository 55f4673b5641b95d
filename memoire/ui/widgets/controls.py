"""One control for any setting of a strategy, chosen from its type and its range."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from memoire.messages import Message, tools_called
from memoire.strategies import unsuited_to
from memoire.strategies.settings import LIMITS, Setting, Value
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.settings import Settings, is_shared
from memoire.ui.state.visit import Visit, tied
from memoire.ui.widgets.text import escaped, figure, own_words, strategy_word, t

_SHARES = tuple(percent / 100 for percent in range(5, 101, 5))
_LONGEST_TEXT = 2000
_LARGEST_EXACT = 2**53 - 1  # in a browser


def label_of(setting: Setting) -> str:
    return own_words(setting.label) if setting.label else escaped(setting.name)


def limit_controls(settings: Settings) -> None:
    for limit in LIMITS.values():
        sidebar_control(settings, settings.strategy, limit)


def with_tools(setting: Setting, messages: Iterable[Message]) -> Setting:
    """A setting that names tools offers those that these messages call."""
    return replace(setting, choices=sorted(tools_called(messages))) if setting.names else setting


def sidebar_control(settings: Settings, strategy: str, setting: Setting) -> None:
    key = f"{strategy}.{setting.name}"
    if is_shared(setting):  # only a limit that starts lifted can be lifted again
        key, setting = setting.name, replace(setting, optional=setting.default is None)
    value = settings.value(strategy, setting)
    setting_control(setting, key, value, partial(settings.set, strategy, setting))


def setting_control(
    setting: Setting, key: str, value: Value, store: Callable[[Value], None]
) -> None:
    label = label_of(setting)
    with st.container(gap=None if setting.choices and setting.kind is not str else "xsmall"):
        if setting.kind is bool and not setting.optional:
            st.toggle(label, **tied(key, value, store))
        elif setting.names:
            _names(setting, label, key, str(value or ""), store)
        elif setting.choices or setting.share or setting.kind is bool:
            _choice(setting, label, value, tied(key, value, store))
        elif setting.kind is str:
            empty = None if setting.optional else ""
            tie = tied(key, value or "", lambda text: store(text or empty))
            st.text_input(label, max_chars=max(_LONGEST_TEXT, len(str(value))), **tie)
        else:
            _number(setting, label, tied(key, _as_shown(setting, value), store))
        if setting.help:
            st.caption(own_words(setting.help))


def _names(
    setting: Setting, label: str, key: str, text: str, store: Callable[[Value], None]
) -> None:
    chosen = [name for name in text.split(", ") if name]
    tie = tied(key, chosen, lambda names: store(", ".join(names) or None))
    options = list(dict.fromkeys([*setting.choices, *chosen]))
    st.multiselect(label, options, accept_new_options=True, placeholder=t("choose_names"), **tie)


def _choice(setting: Setting, label: str, value: Value, tie: dict[str, Any]) -> None:
    usual = setting.choices or (_SHARES if setting.share else (True, False))
    # An address, or the launch, may have set a value between two of the usual ones.
    options: list[Any] = [each for each in dict.fromkeys([*usual, value]) if each is not None]
    ordered = len(options) > 1 and all(type(each) in (int, float) for each in options)
    options = sorted(options) if ordered else options
    options += [None] if setting.optional or value is None else []
    words = {option: _word(setting, option) for option in options}
    if ordered:
        st.select_slider(label, options, format_func=words.__getitem__, **tie)
    else:
        st.selectbox(label, options, format_func=words.__getitem__, placeholder=t("not_set"), **tie)


def _word(setting: Setting, value: Value) -> str:
    if value is None:
        return t("no_limit" if setting.name in LIMITS else "not_set")
    if isinstance(value, bool):
        return t("flag_on" if value else "flag_off")
    if isinstance(value, str):
        return value
    if setting.share:
        return figure(value, ".0%" if round(value, 2) == value else ".2%")
    return figure(value)


def _number(setting: Setting, label: str, tie: dict[str, Any]) -> None:
    low, high = (_as_shown(setting, bound) for bound in (setting.least, setting.most))
    step: Any = 1 if setting.kind is int else 0.1
    empty: Any = None if setting.optional else "min"
    digits = "%d" if setting.kind is int else "%g"
    st.number_input(label, low, high, empty, step, digits, placeholder=t("not_set"), **tie)


def _as_shown(setting: Setting, number: Any) -> Any:
    """Streamlit wants a value and its bounds to be of one type, and finite."""
    if number is None:
        return None
    return setting.kind(max(-_LARGEST_EXACT, min(number, _LARGEST_EXACT)))


def column_picker(visit: Visit) -> None:
    settings, shown = visit.settings, list(visit.settings.shown())
    hidden = set(unsuited_to(visit.chat.memory.messages)) - set(shown)
    words = {n: escaped(strategy_word(n)) for n in offered_strategies() if n not in hidden}

    def choose(names: list[str]) -> None:
        settings.sides = tuple(names)

    st.pills(
        t("columns"),
        list(words),
        selection_mode="multi",
        format_func=words.__getitem__,
        label_visibility="collapsed",
        **tied("sides", shown, choose),
    )
