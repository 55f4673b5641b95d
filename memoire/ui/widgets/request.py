"""One request on the page: a bar of its parts, and its exact messages."""

import json
from collections.abc import Sequence
from html import escape

import streamlit as st

from memoire.lab import display
from memoire.messages import ChatMessage, Message
from memoire.prompt.context import Context
from memoire.strategies.base import Strategy
from memoire.ui.widgets import palette
from memoire.ui.widgets.text import figure, language, strategy_word, t

_ALWAYS_LISTED = ("system", "summary", "recent", "question")
_LONGEST_HIGHLIGHTED = 40_000


def shown_parts(context: Context) -> dict[str, int]:
    """The few tokens that end every request are no question, and alone they are no request."""
    parts = dict(context.parts)
    if context.question is None and not context.steps:
        framing = parts.pop("question")
        parts["framing"] = framing if any(parts.values()) else 0
    return parts


def parts_bar(context: Context, listed: Sequence[str] = _ALWAYS_LISTED, scale: int = 1) -> str:
    """The bar stands for `scale` tokens at least, so that several can be compared."""
    parts = shown_parts(context)
    total = sum(parts.values())
    scale = max(scale, total, (context.budget or 0) + parts["passages"])
    bar = legend = ""
    for part, tokens in parts.items():
        colour = palette.PARTS[part]
        if tokens:
            bar += f'<span style="width:{100 * tokens / scale:.2f}%;background:{colour}"></span>'
        if tokens or part in listed:
            swatch = f'<i style="background:{colour}"></i>'
            legend += f"<span>{swatch}{t(f'part_{part}')} <b>{figure(tokens)}</b></span>"
    meter = f'aria-label="{t("next_request")}" aria-valuenow="{total}" aria-valuemax="{scale}"'
    return f'<div class="gauge" role="meter" {meter}>{bar}</div><div class="legend">{legend}</div>'


def show_request(messages: Sequence[ChatMessage]) -> None:
    readable, raw = st.tabs([t("readable"), "JSON"])
    text = "\n\n".join(f"── {m['role']} ──\n{Message.from_json(m).text}" for m in messages)
    height = 360 if len(text) > 900 else "content"
    readable.code(text or t("nothing_yet"), language=None, wrap_lines=True, height=height)  # type: ignore[arg-type]
    exact = json.dumps(messages, ensure_ascii=False, indent=2)
    syntax = "json" if len(exact) < _LONGEST_HIGHLIGHTED else None
    raw.code(exact, language=syntax, wrap_lines=True, height=height)  # type: ignore[arg-type]


def strategy_title(name: str, strategy: Strategy, beside: str = "") -> str:
    """Its colour, its name and its settings, then the HTML `beside`."""
    settings = display.described(strategy, language()).partition(" · ")[2]
    return (
        f'<div class="side-title"><i style="background:{palette.strategy_colour(name)}"></i>'
        f"<b>{escape(strategy_word(name))}</b> <small>{escape(settings)}</small>{beside}</div>"
    )
