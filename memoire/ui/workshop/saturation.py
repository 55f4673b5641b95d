"""The saturation lesson's pictures: size and cost, and a real model's wait and missed facts."""

from itertools import accumulate

import streamlit as st

from memoire.models.calls import Ledger
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, figure, strategy_word, t
from memoire.workshop.depth import DEPTHS, Survey
from memoire.workshop.lesson import Result, Setup
from memoire.workshop.saturation import QUESTIONS, Saturation


def saturation(setup: Setup, result: Result[Saturation]) -> None:
    data, name = result.data, setup.knobs["strategy"]
    label, colour = strategy_word(name), palette.strategy_colour(name)
    sent = [call.usage.input_tokens for call in data.turns]
    if data.refused:
        sent.append(data.refused)
    line = charts.line(label, list(enumerate(sent, start=1)), colour)
    if data.refused:
        line |= charts.mark(t("overflow_mark", turn=len(sent)), len(sent), data.refused)
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown(f"**{t('chart_tokens')}**")
        window = charts.ceiling(t("model_window"), data.window, palette.RED)
        top = max(1.2 * data.window, *sent)  # the same under each strategy
        charts.by_turn([line, window], alt=t("chart_tokens"), key="sent", last=QUESTIONS, top=top)
    with right:
        costs, total = [Ledger([call]).spent for call in data.turns], data.turns.cost
        scale, title = charts.running_cost(total)
        st.markdown(f"**{title}**")
        points = [(turn, scale * so_far) for turn, so_far in enumerate(accumulate(costs), start=1)]
        charts.by_turn([charts.line(label, points, colour)], alt=title, key="spent", last=QUESTIONS)

    if data.survey:
        st.caption(t("survey_live", model=escaped(data.survey.model)))
        _survey(data.survey)
    else:
        st.caption(t("survey_needs_model"))


def _survey(survey: Survey) -> None:
    waits = survey.waits()
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown(f"**{t('chart_wait')}**")
        line = charts.line(survey.model, waits, palette.SLATE)
        charts.by_turn([line], alt=t("chart_wait"), key="wait", along="tokens")
    with right:
        st.markdown(f"**{t('chart_depth')}**")
        rows = [["Tokens", *(figure(depth, ".0%") for depth in DEPTHS)]]
        for start, (tokens, _) in zip(
            range(0, len(survey.measures), len(DEPTHS)), waits, strict=True
        ):
            found = [each.found for each in survey.measures[start : start + len(DEPTHS)]]
            rows.append([figure(tokens), *("✓" if each else "✗" for each in found)])
        table(rows)
        st.caption(t("depth_legend"))
