"""What Advice and the Workshop both draw: cost against what survives, and the rules of thumb."""

from typing import Any

import streamlit as st

from memoire.lab import display
from memoire.lab.goal import LAST_EXCHANGE, MOST_HARMED, harms_too_many, is_shippable
from memoire.lab.report import Report
from memoire.lab.rows import Row
from memoire.strategies import name_of
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.text import escaped, language, strategy_word, t, told


def verdict(report: Report) -> None:
    """The decision's sentence. What comes before its colon, the choice, is the heading."""
    choice, _, why = report.verdict.decision.translated(language()).rpartition(": ")
    st.subheader(escaped(choice.strip()), anchor=False)
    st.markdown(escaped(why[0].upper() + why[1:]))


def trade_off(report: Report, height: int = 330) -> None:
    goal, conversations = report.goal.keep, len(report.cases)
    if not report.full.probes:
        return
    # For an agent, harm is what decides: nearly every setting keeps most references.
    agent = bool(report.full.needs) and conversations > 1
    title, goal = (t("chart_harm"), 1 - MOST_HARMED) if agent else (t("chart_trade_off"), goal)
    priced = report.full.cost is not None
    scale = report.scale if priced else 1
    cost = t(f"figure_{report.cost_column}")
    most = scale * max(row.spent for row in report.candidates)
    unit, cost = charts.money(cost, most) if priced else (1, "Tokens")
    series: dict[str, dict[str, Any]] = {}
    for row in report.candidates:
        name = name_of(row.strategy)
        fresh = {
            "type": "scatter",
            "name": strategy_word(name),
            "color": palette.strategy_colour(name),
            "symbol": palette.strategy_symbol(name),
            "symbolSize": 13,
            "data": [],
        }
        kept = 1 - (row.harmed or 0) if agent else row.judged.share
        point = _point(row, scale) | {"value": [row.spent * scale * unit, kept]}
        series.setdefault(name, fresh)["data"].append(point)
        if report.is_chosen(row):
            # Its close rivals would cover it, and they stand above it unless it is at the top.
            series[name]["z"], side = 5, "top" if kept == 1 else "bottom"
            label = {"position": side, "formatter": t("recommended"), "color": "inherit"}
            point |= {"symbolSize": 22, "label": {"show": True, **label}}
    lines = [charts.ceiling(t("goal"), goal)]
    if priced and report.recorded and (paid := report.recorded.cost) is not None:
        lines.append(charts.ceiling(t("as_recorded"), paid * unit, palette.SLATE, axis="xAxis"))
        lines[-1] |= {"type": "scatter", "data": [[paid * unit, 0]], "symbolSize": 0}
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
            "series": [*series.values(), *lines],
        },
        height=height,
        key="trade_off",
        alt=title,
    )
    if not all(map(_is_usable, report.candidates)):
        st.caption(t("pale_points"))


def _is_usable(row: Row) -> bool:
    return is_shippable(row) and not row.overflowing


def _point(row: Row, scale: float) -> dict[str, Any]:
    words = [display.described(row.strategy, language())]
    if row.cost is not None:
        words.append(display.dollars(row.spent * scale, language()))
    words.append(t("n_of", part=row.judged.kept, total=row.judged.total))
    if row.overflowing:
        words.append(t("will_overflow"))
    if harms_too_many(row):
        words.append(t("harms_too_many"))
    if row.last_exchange < LAST_EXCHANGE:
        words.append(t("loss_last_exchange", share=row.last_exchange))
    return {"name": " · ".join(words), "itemStyle": {"opacity": 1 if _is_usable(row) else 0.35}}


def rules_of_thumb(report: Report) -> None:
    st.subheader(t("rules_of_thumb"), anchor=False)
    for rule in report.rules:
        colour = {True: "green", False: "orange", None: "gray"}[rule.agrees]
        st.markdown(f":{colour}-badge[{t(rule.verdict)}] {told(rule.said)}")
