"""The agents lesson's picture: two requests, and what each holds of every tool result."""

from html import escape

import streamlit as st

from memoire.prompt.context import Context
from memoire.strategies import name_of
from memoire.ui.widgets import palette
from memoire.ui.widgets.text import figure, strategy_word, t
from memoire.workshop.agents import Refund
from memoire.workshop.lesson import Result, Setup


def agents(_: Setup, result: Result[Refund]) -> None:
    payment_id = result.data.payment_id
    for column, request in zip(st.columns(2, border=True), result.data.requests, strict=True):
        assert request.strategy
        verdict = "id_sent" if payment_id in str(request.messages) else "id_lost"
        name, size = strategy_word(name_of(request.strategy)), t("n_tokens", count=request.tokens)
        column.markdown(f"**{name}** · {size} · {t(verdict, id=payment_id)}")
        column.html(_results(request, payment_id))
    st.caption(t("agents_legend"))


def _results(request: Context, payment_id: str) -> str:
    """A bar for each tool result: its track is the whole result, and its colour what is sent."""
    past, bars = request.transcript, ""
    tools = {call["id"]: call["function"]["name"] for m in past for call in m.tool_calls or ()}
    sizes = {i: past.tokenizer.message(m) for i, m in enumerate(past) if m.role == "tool"}
    for position, size in sizes.items():
        message, fate = past[position], request.fates[position]
        sent = 0 if fate == "dropped" else past.tokenizer.message(request.sent(position))
        name = tools[message.tool_call_id]
        if payment_id in message.text:
            name += f" ({payment_id})"
        label = f"{name} · {t(f'fate_{fate}')} · {figure(sent)} / {figure(size)}"
        track = f"width:{size / max(sizes.values()):.0%}"
        fill = f"width:{sent / size:.0%};background:{palette.FATES[fate]}"
        bars += f"<small>{escape(label)}</small>"
        bars += f'<div class="gauge thin" style="{track}"><span style="{fill}"></span></div>'
    return bars
