"""Every message's fate under each strategy, at any model call of the replay."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from memoire.messages import Message
from memoire.prompt.context import FATES, Context, Fate
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, figure, language, t
from memoire.ui.widgets.tool_steps import in_one_line, tool_calls, tool_result

# The fates' colours, set apart in lightness too.
_SHADES = {
    "kept": "#2B6CB8",
    "shortened": "#E8B23A",
    "recalled": "#4ED08A",
    "summarized": "#A98AE6",
    "dropped": "#9A9DA333",
}
_WIDEST = 1000
_ROW_HEIGHT = 44


def replayed_map(view: View) -> None:
    messages, replays = view.cases[0].conversation.messages, view.replays
    steps, loops = replays[0].steps, replays[0].loops
    label = t("replay_call" if loops else "replay_turn")
    call = st.slider(label, 1, len(steps), len(steps)) if steps[1:] else 1
    step = steps[call - 1]
    position = step.position
    contexts = [replay.context_at(position) for replay in replays]
    text = escaped(in_one_line(messages, position))
    if loops:
        after = "call_after_question" if position == step.question else "call_after_result"
        st.caption(t(after, call=call, turn=step.turn, text=text))
    else:
        st.caption(t("turn_question", turn=step.turn, question=text))
    fate_map(view.labels, contexts, messages)

    fates = _fates_to_list(contexts)
    rows = [[t("strategy"), "Tokens", *(t(f"fate_{fate}") for fate in fates)]]
    for label, context in zip(view.labels, contexts, strict=True):
        counts = Counter(context.fates)
        rows.append([label, figure(context.tokens), *(figure(counts[fate]) for fate in fates)])
    table(rows, view.colours)
    with st.expander(t("one_message")):
        number = min(st.number_input(t("message_number"), 1, len(messages)), position + 1)
        message = messages[number - 1]
        if message.role == "tool":
            tool_result(messages, number - 1)
        else:
            st.text(f"#{number} {excerpt(message.content or '', 600)}")
            tool_calls(message, number - 1)
        verdicts = [[t("strategy"), t("fate"), t("reason")]]
        for label, context in zip(view.labels, contexts, strict=True):
            verdicts.append([label, *_verdict(context, number - 1)])
        table(verdicts, view.colours, figures=False)


def fate_map(
    labels: Sequence[str],
    contexts: Sequence[Context],
    messages: Sequence[Message],
    key: str = "map",
) -> None:
    """One row for each context. The tooltip's values are escaped by Streamlit."""
    stop = len(contexts[0].fates)
    shown = range(max(0, stop - _WIDEST), min(len(messages), max(stop, _WIDEST)))
    source = []
    for position in range(shown.start, stop):
        row: list[object] = [position - shown.start, f"#{position + 1}"]
        row.append(in_one_line(messages, position))
        for line, context in enumerate(contexts):
            row += [
                line,
                FATES.index(context.fates[position]),
                " · ".join(_verdict(context, position)),
            ]
        source.append(row)
    series = [
        {
            "type": "heatmap",
            "encode": {"x": 0, "y": at, "value": at + 1},
            "tooltip": {"formatter": f"<b>{{@[1]}}</b> {{@[2]}}<br/><br/><i>{{@[{at + 2}]}}</i>"},
            "itemStyle": {"borderWidth": int(len(shown) <= 120), "borderColor": "#8884"},
            "progressive": 0,
        }
        for at in range(3, 3 + 3 * len(contexts), 3)
    ]
    pieces = [
        {"value": FATES.index(fate), "label": t(f"fate_{fate}"), "color": _SHADES[fate]}
        for fate in _fates_to_list(contexts)
    ]
    legend = {"type": "piecewise", "pieces": pieces, "orient": "horizontal", "top": 0, "left": 0}
    st.echarts_chart(
        {
            "animation": False,
            "dataset": {"source": source, "sourceHeader": False},
            "grid": {"left": 4, "right": 16, "top": 36, "bottom": 4},
            "tooltip": {"confine": True, "extraCssText": "max-width:20rem;white-space:normal"},
            "xAxis": {
                "type": "category",
                "data": [position + 1 for position in shown],
                "name": t("message"),
                "nameLocation": "middle",
                "nameGap": 24,
            },
            "yAxis": {"type": "category", "data": list(labels), "inverse": True},
            "visualMap": [
                legend
                | {"seriesIndex": n, "dimension": 4 + 3 * n, "show": n == 0, "selectedMode": False}
                for n in range(len(contexts))
            ],
            "series": series,
        },
        height=90 + _ROW_HEIGHT * len(contexts),
        key=key,
        alt=t("tab_map"),
    )


def _fates_to_list(contexts: Sequence[Context]) -> list[Fate]:
    shortens = any(c.fates[i] == "shortened" for c in contexts for i in c.shortened)
    return [fate for fate in FATES if shortens or fate != "shortened"]


def _verdict(context: Context, position: int) -> list[str]:
    fate, reason = context.fates[position], context.reasons[position].translated(language())
    if position in context.shortened and fate in ("shortened", "recalled"):
        label = t("excerpt_quoted" if fate == "recalled" else "sent_instead")
        reason += f" {label} {excerpt(context.shortened[position], 300)}"
    return [t(f"fate_{fate}"), reason]
