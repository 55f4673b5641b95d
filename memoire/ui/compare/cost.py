"""Tokens per turn and the running bill, one line for each strategy."""

from collections.abc import Sequence

import streamlit as st

from memoire.lab.figures import against_full
from memoire.strategies import name_of
from memoire.ui import charts, palette
from memoire.ui.compare.view import View
from memoire.ui.providers import is_simulated
from memoire.ui.text import t, told

_DASHES = ("solid", "dashed", "dotted")
_POINTS = 400


def cost_charts(view: View) -> None:
    case, tariff = view.cases[0], view.tariff
    tokens, totals = [], []
    names: list[str] = []
    for strategy, label, colour in zip(view.strategies, view.labels, view.colours, strict=True):
        replay = view.study.trial(case, strategy).replay
        dash = _DASHES[names.count(name_of(strategy)) % len(_DASHES)]
        names.append(name_of(strategy))
        sent = [step.tokens for step in replay.steps]
        tokens.append(charts.line(label, _sampled(sent), colour, dash))
        totals.append(charts.line(label, _sampled(tariff.running_total(replay)), colour, dash))
        if turn := tariff.overflow_turn(replay):
            tokens[-1] |= charts.mark(t("overflow_mark", turn=turn), turn, sent[turn - 1])
    if tariff.window:
        tokens.append(charts.ceiling(t("model_window"), tariff.window, palette.RED))

    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown(f"**{t('chart_tokens')}**")
        charts.by_turn(tokens, alt=t("chart_tokens"), key="tokens", height=320)
    with right:
        title = t("chart_cost" if tariff.price else "chart_total_tokens")
        st.markdown(f"**{title}**")
        unit = (
            charts.dollars(max(s["data"][-1][1] for s in totals)) if tariff.price else "localized"
        )
        charts.by_turn(totals, alt=title, key="cost", height=320, unit=unit)
    lines = [
        f"- **{label}** · {' '.join(map(told, notes))}"
        for strategy, label in zip(view.strategies, view.labels, strict=True)
        if (notes := against_full(view.study, case, strategy, tariff))
    ]
    st.markdown("\n".join(lines))
    simulated = f" {t('window_is_simulated')}" * is_simulated(view.visit.chat.memory.model)
    st.caption(t("bill_with_cache" if tariff.cache else "bill_without_cache") + simulated)


def _sampled(values: Sequence[float]) -> list[tuple[int, float]]:
    turns = {*range(0, len(values), 1 + len(values) // _POINTS), len(values) - 1}
    return [(turn + 1, values[turn]) for turn in sorted(turns)]
