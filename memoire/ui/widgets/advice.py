"""What Advice and the Workshop both draw: cost against what survives, and the rules of thumb."""

from typing import Any

import streamlit as st

from memoire.lab import wording
from memoire.lab.advice import Advice
from memoire.lab.figures import Figures
from memoire.lab.goal import MOST_HARMED, harms_too_many
from memoire.strategies import name_of
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.text import escaped, language, strategy_word, t, told


def verdict(advice: Advice) -> None:
    """The choice as a heading, then the sentence that says what it saves and risks."""
    heading = t("advice_keep_all" if advice.best else "advice_nothing")
    if advice.best and advice.best is not advice.sweep[0]:
        heading = escaped(wording.described(advice.best.strategy, language()))
        heading = t("advice_use", setting=heading)
    st.subheader(heading, anchor=False)
    st.markdown(told(advice.decision))


def trade_off(advice: Advice, goal: float, conversations: int = 1) -> None:
    if not advice.sweep[0].probes:
        return
    # For an agent, harm is what decides: nearly every setting keeps most references.
    agent = bool(advice.sweep[0].references) and conversations > 1
    title, goal = (t("chart_harm"), 1 - MOST_HARMED) if agent else (t("chart_trade_off"), goal)
    priced = advice.sweep[0].cost is not None
    scale = 1000 / conversations if priced else 1
    cost = t("figure_cost_per_1000")
    most = scale * max(row.spent for row in advice.sweep)
    unit, cost = charts.money(cost, most) if priced else (1, "Tokens")
    series: dict[str, dict[str, Any]] = {}
    for row in advice.sweep:
        name = name_of(row.strategy)
        fresh = {
            "type": "scatter",
            "name": strategy_word(name),
            "color": palette.strategy_colour(name),
            "symbol": palette.strategy_symbol(name),
            "symbolSize": 13,
            "data": [],
        }
        point = _point(row, scale, row is advice.best)
        kept = 1 - (row.harmed or 0) if agent else row.evidence_kept
        point["value"] = [row.spent * scale * unit, kept]
        series.setdefault(name, fresh)["data"].append(point)
        if row is advice.best:
            series[name]["z"] = 5  # or its close rivals would cover it
    st.markdown(f"**{title}**")
    st.echarts_chart(
        {
            "animation": False,
            "grid": {"left": 4, "right": 30, "top": 56, "bottom": 4},
            "legend": {"top": 0, "left": 0},
            "tooltip": {"confine": True, "formatter": "{b}"},
            "xAxis": {
                "name": cost,
                "nameLocation": "middle",
                "nameGap": 26,
                "splitNumber": 4,
                "axisLabel": {
                    "formatter": "localized",
                    "hideOverlap": True,
                },
            },
            "yAxis": {"min": 0, "max": 1, "axisLabel": {"formatter": "percent"}},
            "series": [*series.values(), charts.ceiling(t("goal"), goal)],
        },
        height=380,
        key="trade_off",
        alt=title,
    )


def _point(row: Figures, scale: float, best: bool) -> dict[str, Any]:
    words = [wording.described(row.strategy, language())]
    words += [wording.dollars(row.spent * scale, language())] * (row.cost is not None)
    words += [t("n_of", part=row.probes_kept, total=row.probes)]
    words += [t("will_overflow")] if row.overflowing else []
    words += [t("harms_too_many")] * harms_too_many(row)
    point: dict[str, Any] = {"name": " · ".join(words)}
    point["itemStyle"] = {"opacity": 0.35 if row.overflowing else 1}
    if best:
        label = {"show": True, "position": "top", "formatter": t("recommended"), "color": "inherit"}
        point |= {"symbolSize": 22, "label": label}
    return point


def rules_of_thumb(advice: Advice) -> None:
    st.subheader(t("rules_of_thumb"), anchor=False)
    for rule in advice.rules:
        colour = {True: "green", False: "orange", None: "gray"}[rule.agrees]
        st.markdown(f":{colour}-badge[{t(rule.verdict)}] {told(rule.said)}")
