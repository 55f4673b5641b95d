"""Tokens per turn and the running bill, one line for each strategy."""

from collections.abc import Sequence

import streamlit as st

from memoire.lab.figures import against_full
from memoire.strategies import name_of
from memoire.ui.compare.view import View
from memoire.ui.state.providers import has_simulated_window
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.text import escaped, t, told

_DASHES = ("solid", "dashed", "dotted")
_POINTS = 400


def cost_charts(view: View) -> None:
    case, tariff = view.cases[0], view.tariff
    replays = [view.study.trial(case, strategy).replay for strategy in view.strategies]
    scale, title = 1, t("chart_total_tokens")
    if tariff.price:
        scale, title = charts.money(t("chart_cost"), max(row.spent for row in view.rows))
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
        sent = [step.tokens for step in replay.steps]
        spent = [scale * total for total in tariff.running_total(replay)]
        tokens.append(charts.line(label, _sampled(sent), *style))
        totals.append(charts.line(label, _sampled(spent), *style))
        if turn := tariff.overflow_turn(replay):
            tokens[-1] |= charts.mark(t("overflow_mark", turn=turn), turn, sent[turn - 1])
    if tariff.window:
        tokens.append(charts.ceiling(t("model_window"), tariff.window, palette.RED))

    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown(f"**{t('chart_tokens')}**")
        charts.by_turn(tokens, alt=t("chart_tokens"), key="tokens", height=320)
    with right:
        st.markdown(f"**{title}**")
        charts.by_turn(totals, alt=title, key="cost", height=320)
    lines = [
        f"- **{escaped(label)}** · {' '.join(map(told, notes))}"
        for strategy, label in zip(view.strategies, view.labels, strict=True)
        if (notes := against_full(view.study, case, strategy, tariff))
    ]
    st.markdown("\n".join(lines))
    simulated = f" {t('window_is_simulated')}" * has_simulated_window(view.visit.chat.memory.model)
    st.caption(t("bill_with_cache" if tariff.cache else "bill_without_cache") + simulated)


def _sampled(values: Sequence[float]) -> list[tuple[int, float]]:
    turns = {*range(0, len(values), 1 + len(values) // _POINTS), len(values) - 1}
    return [(turn + 1, values[turn]) for turn in sorted(turns)]
