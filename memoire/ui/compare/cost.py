"""Tokens per model call and the running bill, one line for each strategy."""

from collections.abc import Sequence

import streamlit as st

from memoire.strategies import name_of
from memoire.ui.compare.view import View
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.text import escaped, t, told

_DASHES = ("solid", "dashed", "dotted")


def cost_charts(view: View) -> None:
    report, replays = view.report, view.replays
    rows, tariff = report.rows, report.tariff
    loops = replays[0].loops
    scale, title = (
        report.scale,
        t("chart_cost_in_all" if report.recorded else "chart_cost_per_1000"),
    )
    if not tariff.price:
        scale, title = 1, t("chart_total_tokens")
    tokens, totals = [], []
    names = [name_of(strategy) for strategy in view.strategies]
    for n, (replay, label, colour) in enumerate(
        zip(replays, view.labels, view.colours, strict=True)
    ):
        style = (
            colour,
            _DASHES[names[:n].count(names[n]) % len(_DASHES)],
            palette.strategy_symbol(names[n]),
        )
        sent = tariff.sizes(replay)
        spent = [scale * total for total in tariff.running_total(replay)]
        tokens.append(charts.line(label, sampled(sent), *style))
        totals.append(charts.line(label, sampled(spent), *style))
        if (at := tariff.overflow(replay)) is not None:
            mark = (
                t("overflow_mark_call", call=at + 1) if loops else t("overflow_mark", turn=at + 1)
            )
            tokens[-1] |= charts.mark(mark, at + 1, sent[at])
    if tariff.window:
        tokens.append(charts.ceiling(t("model_window"), tariff.window, palette.RED))

    left, right = st.columns(2, gap="medium")
    with left:
        heading = t("tokens_per_call" if loops else "chart_tokens")
        st.markdown(f"**{heading}**")
        charts.by_turn(tokens, alt=heading, key="tokens", height=320, calls=loops)
    with right:
        st.markdown(f"**{title}**")
        charts.by_turn(totals, alt=title, key="cost", height=320, calls=loops)
    lines = [
        f"- **{escaped(label)}** · {' '.join(map(told, notes))}"
        for row, label in zip(rows, view.labels, strict=True)
        if (notes := report.against_full(row))
    ]
    st.markdown("\n".join(lines))
    simulated = f" {t('window_is_simulated')}" if view.visit.settings.window else ""
    st.caption(t("bill_with_cache" if tariff.caches else "bill_without_cache") + simulated)


def sampled(values: Sequence[float], most: int = 400) -> list[tuple[int, float]]:
    calls = {*range(0, len(values), 1 + len(values) // most), len(values) - 1}
    return [(n + 1, values[n]) for n in sorted(calls)]
