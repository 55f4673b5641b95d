"""The sidebar's controls for the strategy, its settings and the system prompt."""

from collections.abc import Sequence

import streamlit as st

from memoire.messages import Message
from memoire.strategies import help_of, is_built_in, unsuited_to
from memoire.strategies.settings import LIMITS
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.settings import Settings, settings_in
from memoire.ui.state.visit import bound
from memoire.ui.widgets.controls import sidebar_control, with_tools
from memoire.ui.widgets.text import escaped, language, strategy_word, t

_LONGEST_SYSTEM = 20_000


def strategy_controls(settings: Settings, messages: Sequence[Message]) -> None:
    chosen, unsuited = settings.strategy, unsuited_to(messages)
    # Once asked for, a strategy stays in the list, so that one can switch back and forth.
    asked = st.session_state.setdefault("strategies_asked", set())
    asked |= {chosen} & set(unsuited)
    hidden = [name for name in unsuited if name not in asked]
    offered = {name: each for name, each in offered_strategies().items() if name not in hidden}
    st.radio(
        t("strategy"),
        list(offered),
        format_func={name: escaped(strategy_word(name)) for name in offered}.__getitem__,
        captions=[escaped(help_of(each, language())) for each in offered.values()],
        **bound(settings, "strategy"),
    )
    declared = settings_in(chosen)
    limits = [declared[name] for name in LIMITS if name in declared]
    others = [with_tools(each, messages) for name, each in declared.items() if name not in LIMITS]
    # Our options are details. Those of the user's own strategy are what they came to try.
    folded = is_built_in(offered[chosen])
    with st.container():  # one place however many there are, so that the panels below stay open
        for setting in limits if folded else limits + others:
            sidebar_control(settings, chosen, setting)
    with st.expander(t("more_settings"), icon=":material/tune:"):
        st.text_area(
            t("system_prompt"),
            placeholder=t("system_placeholder"),
            max_chars=_LONGEST_SYSTEM,
            **bound(settings, "system"),
        )
        st.caption(t("help_system"))
        for setting in others if folded else ():
            sidebar_control(settings, chosen, setting)
        for name in hidden:
            st.button(
                t("try_for_tools", strategy=strategy_word(name)),
                icon=":material/build:",
                on_click=settings.choose,
                args=(name,),
                width="stretch",
                wrap=True,
            )
