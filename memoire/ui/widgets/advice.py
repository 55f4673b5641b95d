"""What Advice and the Workshop both draw: cost against what survives, and the rules of thumb."""

from typing import Any

import streamlit as st

from memoire.lab import wording
from memoire.lab.advice import Advice
from memoire.lab.figures import Figures
from memoire.strategies import name_of
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.text import language, strategy_word, t, told


def trade_off(advice: Advice, goal: float, conversations: int = 1) -> None:
    if not advice.sweep[0].probes:
        return
    priced = advice.sweep[0].cost is not None
    scale = 1000 / conversations if conversations > 1 and priced else 1
    cost = t("figure_cost_per_1000" if conversations > 1 else "figure_cost")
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
        series.setdefault(name, fresh)["data"].append(_point(row, scale, unit, row is advice.best))
    st.markdown(f"**{t('chart_trade_off')}**")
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
        alt=t("chart_trade_off"),
    )


def _point(row: Figures, scale: float, unit: int, best: bool) -> dict[str, Any]:
    words = [wording.described(row.strategy, language())]
    words += [wording.dollars(row.spent * scale, language())] * (row.cost is not None)
    words += [t("n_of", part=row.probes_kept, total=row.probes)]
    words += [t("will_overflow")] if row.overflowing else []
    point: dict[str, Any] = {
        "name": " · ".join(words),
        "value": [row.spent * scale * unit, row.evidence_kept],
    }
    point["itemStyle"] = {"opacity": 0.35 if row.overflowing else 1}
    if best:
        label = {"show": True, "position": "top", "formatter": t("recommended"), "color": "inherit"}
        point |= {"symbolSize": 22, "label": label}
    return point


def rules_of_thumb(advice: Advice) -> None:
    st.subheader(t("rules_of_thumb"), anchor=False)
    for rule in advice.rules:
        colour, word = ("green", "rule_agrees") if rule.agrees else ("orange", "rule_disagrees")
        st.markdown(f":{colour}-badge[{t(word)}] {told(rule.said)}")
