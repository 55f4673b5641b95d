"""A tool call or a result on the page: the tool's name, then its data, laid out and folded."""

import json
import re
from collections.abc import Sequence

import streamlit as st

from memoire.messages import Message, call_parts
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets.text import escaped, t

_OPEN_LINES, _OPEN_LENGTH = 6, 300
_ONE_LINE, _SCROLLS_FROM = 60, 18
_LONGEST_HIGHLIGHTED = 40_000
_FARTHEST_CALL = 200
_JSON_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[^\s"{}\[\],:]+|\S')


def tool_calls(message: Message, position: int) -> None:
    for number, (name, arguments) in enumerate(map(call_parts, message.tool_calls or ())):
        st.markdown(t("tool_call", name=_bold(name)))
        if arguments.strip() not in ("", "{}"):
            _data(arguments, f"call_{position}_{number}")


def tool_result(messages: Sequence[Message], position: int) -> None:
    name = _tool_name(messages, position)
    st.markdown(t("tool_result", name=_bold(name)) if name else t("tool_result_unnamed"))
    _data(messages[position].text, f"result_{position}")


def in_one_line(messages: Sequence[Message], position: int) -> str:
    """The start of any message, as plain text. A result says which tool gave it."""
    name, text = _tool_name(messages, position), messages[position].text
    return excerpt(f"{name} → {text}" if name else text)


def laid_out(text: str) -> str | None:
    """JSON with one value on each line, or `None` if it is not JSON.

    Only the spaces change: parsing and writing it again would turn 1.10 into 1.1.
    """
    try:
        if not isinstance(json.loads(text), dict | list):
            return None
    except (ValueError, RecursionError):
        return None
    written, depth = [], 0
    for piece in _JSON_PIECE.findall(text):
        depth += (piece in ("{", "[")) - (piece in ("}", "]"))
        line = "\n" + "  " * min(depth, 20)
        before = line if piece in ("}", "]") else ""
        after = {"{": line, "[": line, ",": line, ":": " "}.get(piece, "")
        written += [before, piece, after]
    return "".join(written)


def _bold(name: str) -> str:
    return f"**{escaped(excerpt(name, 80) or '?')}**"


def _tool_name(messages: Sequence[Message], position: int) -> str:
    """Empty for a message that is no result."""
    result = messages[position]
    if result.role != "tool":
        return ""
    for earlier in reversed(range(max(0, position - _FARTHEST_CALL), position)):
        for call in messages[earlier].tool_calls or ():
            if call["id"] == result.tool_call_id:
                return call_parts(call)[0]
    return result.name or ""


def _data(text: str, key: str) -> None:
    as_json = laid_out(text) if len(text) < _LONGEST_HIGHLIGHTED else None
    shown = as_json if as_json and len(text) > _ONE_LINE else text
    syntax = "json" if as_json else None
    lines = shown.count("\n") + 1
    if lines <= _OPEN_LINES and len(text) <= _OPEN_LENGTH:
        st.code(shown, language=syntax, wrap_lines=True)
        return
    label = t("tool_unfold", count=len(text), start=escaped(excerpt(text, 48)))
    panel = st.expander(label, type="compact", key=key, on_change="rerun")
    if panel.open:  # a result may be very large, so a folded one is not sent to the browser
        tall = max(lines, len(shown) // 80) > _SCROLLS_FROM
        panel.code(shown, language=syntax, wrap_lines=True, height=360 if tall else "content")
