"""Line charts, drawn with ECharts, which costs the server least."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from memoire.ui.widgets import palette
from memoire.ui.widgets.text import t

Series = dict[str, Any]
_SYMBOLS = 15


def line(
    name: str,
    points: Sequence[Sequence[float | None]],
    colour: str,
    dash: str = "solid",
    symbol: str = "circle",
) -> Series:
    """A few of its points bear its symbol, so that colour is not all that tells lines apart."""
    every = 1 + len(points) // _SYMBOLS
    return {
        "type": "line",
        "name": name,
        "data": [
            list(point)
            if (len(points) - 1 - n) % every == 0
            else {"value": list(point), "symbolSize": 0}
            for n, point in enumerate(points)
        ],
        "color": colour,
        "lineStyle": {"type": dash, "width": 2.5},
        "symbol": symbol,
        "symbolSize": 8,
    }


def ceiling(label: str, value: float, colour: str = palette.GREY, axis: str = "yAxis") -> Series:
    """A level drawn across the chart, if the lines come near enough for it to be in view."""
    return {
        "type": "line",
        "data": [],
        "markLine": {
            "silent": True,
            "symbol": "none",
            "lineStyle": {"color": colour, "type": "dotted", "width": 1.5},
            "label": {"formatter": label, "position": "insideStartTop", "color": colour},
            "data": [{axis: value}],
        },
    }


def mark(label: str, turn: int, value: float) -> Series:
    """To merge into a line: one point of it, labelled."""
    return {
        "markPoint": {
            "symbol": "diamond",
            "symbolSize": 14,
            "itemStyle": {"color": palette.RED},
            "label": {
                "formatter": label,
                "position": "top",
                "color": palette.RED,
            },
            "data": [{"coord": [turn, value]}],
        }
    }


def money(title: str, largest: float) -> tuple[int, str]:
    """What to multiply dollars by, and the title with its unit. An axis shows three decimals."""
    return (1, t("in_dollars", title=title)) if largest >= 1 else (100, t("in_cents", title=title))


def by_turn(
    series: Sequence[Series],
    *,
    alt: str,
    key: str,
    height: int = 240,
    last: int | None = None,
    along: str | None = None,
    calls: bool = False,
    top: float | None = None,
) -> None:
    """The horizontal axis counts turns, or model `calls`, or else what `along` names."""
    st.echarts_chart(
        {
            "animation": False,
            "grid": {"left": 4, "right": 16, "top": 40 if len(series) <= 4 else 64, "bottom": 4},
            "legend": {"top": 0, "left": 0},
            "tooltip": {"trigger": "axis", "confine": True, "valueFormatter": "localized"},
            "xAxis": {
                "type": "value",
                "name": along or t("model_call" if calls else "turn"),
                "nameLocation": "middle",
                "nameGap": 24,
                "min": 0 if along else 1,
                "max": None
                if along
                else last or max([2, *(s["data"][-1][0] for s in series if s["data"])]),
                "minInterval": 1,
                "splitLine": {"show": False},
                "axisLabel": {"formatter": "localized"},
                "axisPointer": {"label": {"precision": 0}},
            },
            "yAxis": {
                "type": "value",
                "max": top,
                "splitNumber": 4,
                "axisLabel": {"formatter": "localized", "showMaxLabel": top is None},
            },
            "series": list(series),
        },
        height=height,
        key=key,
        alt=alt,
    )


def running_cost(total: float | None) -> tuple[int, str]:
    """`money` for a running total, which is in tokens where no price is known."""
    return (1, t("chart_total_tokens")) if total is None else money(t("chart_cost"), total)
