"""The sidebar's controls for the strategy and the system prompt."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from memoire.strategies import STRATEGIES, takes
from memoire.ui.state.settings import Settings
from memoire.ui.state.visit import bound
from memoire.ui.widgets.text import figure, strategy_word, t
from memoire.words import catalogue

_LARGE = (2500, 3000, 4000, 6000, 8000, 16000, 32000)
BUDGETS = (100, 150, *range(200, 1000, 100), *range(1000, 2001, 200), *_LARGE)
_COUNTS = (*range(13), 14, 16, 20, 30, 50)
_SHARES = (0.25, 0.5, 0.75, 0.9, 1.0)
_LONGEST_SYSTEM = 20_000


def strategy_controls(settings: Settings) -> None:
    st.radio(
        t("strategy"),
        list(STRATEGIES),
        format_func={name: strategy_word(name) for name in STRATEGIES}.__getitem__,
        captions=[t(f"help_{n}") if f"help_{n}" in catalogue() else "" for n in STRATEGIES],
        **bound(settings, "strategy"),
    )
    limit_controls(settings, settings.strategy)
    with st.expander(t("more_settings"), icon=":material/tune:"):
        st.text_area(
            t("system_prompt"),
            placeholder=t("system_placeholder"),
            max_chars=_LONGEST_SYSTEM,
            **bound(settings, "system"),
        )
        st.caption(t("help_system"))
        ignored = not takes(settings.strategy, "whole_turns")
        st.toggle(t("whole_turns"), disabled=ignored, **bound(settings, "whole_turns"))
        st.caption(t("window_only" if ignored else "help_whole_turns"))
        eviction_control(settings, disabled=not takes(settings.strategy, "evict_to"))


def eviction_control(owner: Any, key: str | None = None, disabled: bool = False) -> None:
    labels = {share: figure(share, ".0%") for share in sorted({*_SHARES, owner.evict_to})}
    st.select_slider(
        t("evict_to"),
        list(labels),
        format_func=labels.__getitem__,
        disabled=disabled,
        **bound(owner, "evict_to", key),
    )
    st.caption(t("window_only" if disabled else "help_evict_to"))


def limit_controls(settings: Settings, strategy: str | None = None) -> None:
    """The limits that `strategy` ignores are disabled."""
    for name, steps in (("max_tokens", BUDGETS), ("k", _COUNTS)):
        options: list[int | None] = [*with_value(steps, getattr(settings, name))]
        options += [None] if name == "k" else []
        labels = {step: t("no_limit") if step is None else figure(step) for step in options}
        ignored = strategy is not None and not takes(strategy, name)
        with st.container(gap=None):
            st.select_slider(
                t(name),
                options,
                format_func=labels.__getitem__,
                disabled=ignored,
                **bound(settings, name),
            )
            word = strategy_word(settings.strategy)
            st.caption(t("ignored", strategy=word) if ignored else t(f"help_{name}"))


def with_value(steps: Iterable[int], value: int | None) -> list[int]:
    """A slider's steps, and the value that an address may have set between two of them."""
    return sorted({*steps, value} if value is not None else steps)
