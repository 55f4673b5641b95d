"""Each lesson's result, as a picture."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import streamlit as st

from memoire.assistant import Reply
from memoire.lab.report import Report
from memoire.models.base import is_simulated
from memoire.prompt.context import Context
from memoire.text import blocks
from memoire.text.tokens import count_tokens
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets import palette
from memoire.ui.widgets.advice import rules_of_thumb, trade_off, verdict
from memoire.ui.widgets.answer import searched, usage_line
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import figure, reply_text, t, told
from memoire.ui.workshop.agents import agents
from memoire.ui.workshop.saturation import saturation
from memoire.ui.workshop.your_own import your_own
from memoire.workshop.lesson import Result, Setup
from memoire.workshop.stores import Held
from memoire.workshop.summary import Fold


def _chip(text: str, fate: str = "kept") -> str:
    return f'<span class="chip {fate}">{escape(text)}</span>'


def _side_by_side(titles: Sequence[str], replies: Sequence[Reply]) -> None:
    for column, title, reply in zip(st.columns(2, border=True), titles, replies, strict=True):
        with column:
            st.markdown(f"**{title}**")
            texts = [blocks.split(m["content"], m["role"])[1] for m in reply.context.messages]
            searched(reply.record, texts[-1])
            with st.chat_message("assistant", avatar=":material/smart_toy:"):
                reply_text(reply.text)
            st.caption(f"{t('is_sent')} · {usage_line(reply.record)}")
            st.html(f'<div class="chips stacked">{"".join(_chip(excerpt(x)) for x in texts)}</div>')


def _no_memory(setup: Setup, result: Result[tuple[Reply, Reply]]) -> None:
    _side_by_side([t("with_k", count=setup.knobs["sent"]), t("with_history")], result.data)
    if is_simulated(setup.model):
        st.caption(t("answered_by_reader"))


def _queue(_: Setup, result: Result[list[list[str]]]) -> None:
    said, rows = [message.text for message in result.conversation.messages], ""
    for step, held in enumerate(result.data, start=1):
        gone = "".join(_chip(text, "dropped") for text in said[: step - len(held)])
        queue = f'<span class="queue">{"".join(map(_chip, held))}</span>'
        rows += f'<div class="chips"><b>{escape(t("step", number=step))}</b>{gone}{queue}</div>'
    st.html(rows)
    st.caption(t("queue_legend"))


def _tokens(setup: Setup, result: Result[tuple[Context, Context]]) -> None:
    messages = result.conversation.messages
    sizes = [count_tokens([message]) - count_tokens([]) for message in messages]
    titles = f"k = {setup.knobs['k']}", f"max_tokens = {figure(setup.knobs['max_tokens'])}"
    for column, title, context in zip(st.columns(2, border=True), titles, result.data, strict=True):
        kept = t("n_messages", count=list(context.fates).count("kept"))
        column.metric(f"{title} · {kept}", t("n_tokens", count=context.tokens))
        bars = ""
        for message, size, fate in zip(messages, sizes, context.fates, strict=True):
            label = f"{excerpt(message.text, 34)} · {figure(size)} · {t(f'fate_{fate}')}"
            style = f"width:{max(1, 100 * size / max(sizes)):.1f}%;background:{palette.FATES[fate]}"
            bars += f"<small>{escape(label)}</small>"
            bars += f'<div class="gauge thin"><span style="{style}"></span></div>'
        column.html(bars)


def _summary(setup: Setup, result: Result[list[Fold]]) -> None:
    rounds, marks = result.data, {True: "✓", False: "✗", None: "·"}
    rows = [[t("fact"), *(t("at_turn", turn=each.turn) for each in rounds)]]
    for number, probe in enumerate(result.conversation.probes):
        rows.append([excerpt(probe.answer or "", 40), *(marks[r.facts[number]] for r in rounds)])
    table([*rows, [t("round_cost"), *(figure(each.tokens) for each in rounds)]])
    by = t("summary_by_reader" if is_simulated(setup.model) else "summary_by_model")
    st.caption(f"{t('rounds_legend')} {by}")
    for tab, each in zip(st.tabs(rows[0][1:]) if rounds else (), rounds, strict=True):
        tab.text(each.summary)


def _retrieval(_: Setup, result: Result[tuple[Reply, Reply]]) -> None:
    _side_by_side([t("rewriting_on"), t("rewriting_off")], result.data)


def _choosing(_: Setup, result: Result[Report]) -> None:
    report, advice = result.data, result.data.verdict
    left, right = st.columns(2, gap="medium")
    with left:
        verdict(report)
        st.caption(t("term_probe"))
        st.markdown("\n".join(f"- {told(note)}" for note in advice.reasons + advice.provisional))
        rules_of_thumb(report)
    with right:
        trade_off(report)


def _stores(setup: Setup, result: Result[tuple[Held, Held]]) -> None:
    columns, titles = st.columns(2, border=True), (t("in_process"), "SQLite")
    for column, title, held in zip(columns, titles, result.data, strict=True):
        with column:
            st.markdown(f"**{title}**")
            for who, messages in held.histories.items():
                chips = "".join(_chip(excerpt(m.text, 60)) for m in messages) or t("empty_history")
                st.html(f'<div class="chips"><b>{who}</b>{chips}</div>')
            st.caption(f"{setup.knobs['who']} · {t('demo_question')}")
            with st.chat_message("assistant", avatar=":material/smart_toy:"):
                reply_text(held.reply.text)


PICTURES: dict[str, Callable[[Setup, Result[Any]], None]] = {
    "no_memory": _no_memory,
    "queue": _queue,
    "tokens": _tokens,
    "summary": _summary,
    "saturation": saturation,
    "retrieval": _retrieval,
    "choosing": _choosing,
    "stores": _stores,
    "agents": agents,
    "your_own": your_own,
}
