"""The conversation, with each message's fate and the line where the model starts reading."""

from bisect import bisect_left
from collections.abc import Sequence
from html import escape
from itertools import groupby

import streamlit as st

from memoire.lab.probes.tool_calls import Use
from memoire.messages import Message
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.ui.chat.inspector import request_dialog
from memoire.ui.chat.references import reference_lines, references_used
from memoire.ui.chat.turn import asked_again
from memoire.ui.excerpts import excerpt
from memoire.ui.state.chat import Chat
from memoire.ui.state.preview import Preview
from memoire.ui.widgets import palette
from memoire.ui.widgets.answer import searched, stored_miss, usage_line
from memoire.ui.widgets.progress import Live
from memoire.ui.widgets.text import escaped, reply_text, t, told
from memoire.ui.widgets.tool_steps import tool_calls, tool_result

PAGE = 20
_LONGEST_SHOWN = 6000
_AVATARS = {
    "user": ":material/person:",
    "assistant": ":material/smart_toy:",
    "tool": ":material/build:",
    "system": ":material/settings:",
}


def conversation(chat: Chat, preview: Preview, live: Live, searching: bool) -> None:
    context = preview.next
    # A reply may be stored at any moment. Until the turn is settled, it is shown as under way.
    length = chat.current.position if chat.current else len(context.fates)
    messages = chat.memory.messages[: min(length, len(context.fates))]
    end = min(chat.view_end or len(messages), len(messages))
    shown = range(max(0, end - PAGE), end)
    lines, used = _reading_lines(context), references_used(messages, shown)
    if len(messages) > PAGE:
        _pager(chat, shown, len(messages), lines)

    again = chat.asked_again
    tries_after = _end_of_exchange(messages, again.position) if again else None
    # What is recalled depends on the question, and the next one is not typed yet.
    fates = {i: context.fates[i] for i in shown}
    fates |= {i: "recalled" for i in preview.last.recalled if fates.get(i) == "dropped"}
    for fate, run in groupby(shown, key=fates.__getitem__):
        positions = list(run)
        if (start := positions[0]) in lines:
            _reading_line("reads_on_here" if lines[start] else "reads_from_here", lines[start])
        faded = fate in ("dropped", "summarized")
        with st.container(key=f"{'faded' if faded else 'clear'}_{positions[0]}", gap="xsmall"):
            for position in positions:
                _message(chat, messages, position, preview, fate, used)
                if searching and position == len(messages) - 1 > 2 and position != tries_after:
                    _offer_both_ways(chat, messages)
                if again and position == tries_after:
                    asked_again(again, live)
    if lines and (last := max(lines)) >= len(messages) == end:
        _reading_line("reads_no_more" if lines[last] else "reads_nothing", lines[last])
    if end < len(messages):
        st.button(
            t("to_latest"), icon=":material/arrow_downward:", on_click=_view, args=(chat, None)
        )


def _offer_both_ways(chat: Chat, messages: Sequence[Message]) -> None:
    question = len(messages) - 2
    if messages[question].role == "user" and messages[question].text.strip():
        st.button(
            t("both_ways"),
            icon=":material/compare_arrows:",
            on_click=chat.ask_again,
            args=(question, True),
        )


def _end_of_exchange(messages: Sequence[Message], question: int) -> int:
    later = range(question + 1, len(messages))
    return next((i for i in later if messages[i].role == "user"), len(messages)) - 1


def _reading_lines(context: Context) -> dict[int, int]:
    """For each line, the number of the last message that is read before it, or 0."""
    lines = context.reading_lines
    read = [-1, *context.past.sendable(context.kept)] if lines else []
    return {line: read[bisect_left(read, line) - 1] + 1 for line in lines}


def _reading_line(key: str, number: int) -> None:
    st.html(f'<div class="reading-line">{escape(t(key, number=number))}</div>')


def _pager(chat: Chat, shown: range, length: int, lines: dict[int, int]) -> None:
    line = max((each for each in lines if each < length and each not in shown), default=0)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(t("shown", first=shown.start + 1, last=shown.stop, total=length))
        jumps = [
            ("to_first", PAGE, shown.start > PAGE),
            ("to_earlier", max(PAGE, shown.start), shown.start > 0),
            ("to_later", shown.stop + PAGE, shown.stop < length),
            ("to_gap" if lines.get(line) else "to_line", line + PAGE // 2, line > 0),
        ]
        for key, end, useful in jumps:
            if useful:
                target = max(end, PAGE) if end < length else None
                st.button(t(key), key=key, size="small", on_click=_view, args=(chat, target))


def _view(chat: Chat, end: int | None) -> None:
    chat.view_end = end


def _message(
    chat: Chat,
    messages: Sequence[Message],
    position: int,
    preview: Preview,
    fate: str,
    used: Sequence[Use],
) -> None:
    message = messages[position]
    with st.chat_message(message.role, avatar=_AVATARS[message.role]):
        if message.role == "tool":
            tool_result(messages, position)
        elif message.content or not message.tool_calls:
            _body(message, position)
        if message.tool_calls:
            tool_calls(message, position)
            reference_lines(chat, position, used)
        sent = (preview.last if fate == "recalled" else preview.next).shortened.get(position)
        if sent is not None and fate in ("shortened", "recalled"):
            with st.container(border=True, gap=None):
                st.caption(t("excerpt_quoted" if fate == "recalled" else "sent_instead"))
                st.text(sent[:_LONGEST_SHOWN] + "…" if len(sent) > _LONGEST_SHOWN else sent or "∅")
        notes = [f"#{position + 1}"] + ([escaped(message.name)] if message.name else [])
        if record := Record.read(message):
            notes.append(usage_line(record))
            if record.cut:
                st.warning(t("reply_cut"), icon=":material/content_cut:")
            stored_miss(preview.next.transcript.derived, messages, position, record)
            searched(record, messages[position - 1].text)
        if fate != "kept":
            badge = palette.fate_badge(fate, t(f"fate_{fate}"))
            last = "recalled_last" if sent is None else "recalled_last_part"
            reason = t(last) if fate == "recalled" else told(preview.next.reasons[position])
            when = "" if fate == "recalled" else f"{t('next_time')} "
            notes.append(f"{when}{badge} {reason}")
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption(" · ".join(notes).replace("#", "\\#", 1))
            if message.role == "user" and message.text.strip():
                st.button(
                    t("ask_again"),
                    key=f"again_{position}",
                    icon=":material/replay:",
                    type="tertiary",
                    size="small",
                    on_click=chat.ask_again,
                    args=(position,),
                )
            elif message.role == "assistant" and st.button(
                t("see_request"),
                key=f"request_{position}",
                icon=":material/data_object:",
                type="tertiary",
                size="small",
            ):
                request_dialog(chat, position)
        if record and (recalled := sorted(i for i in record.recalled if 0 <= i < position)):
            label = palette.fate_badge("recalled", t("recalled_for", count=len(recalled)))
            with st.expander(label, type="compact"):
                parts = {i: f"({t('excerpt')}) {text}" for i, text in record.shortened}
                lines = (f"#{i + 1} {parts.get(i) or excerpt(messages[i].text)}" for i in recalled)
                st.text("\n".join(" ".join(line.split()) for line in lines))


def _body(message: Message, position: int) -> None:
    text = message.content or ""
    cut = len(text) > _LONGEST_SHOWN and not st.session_state.get(f"whole_{position}")
    if message.role == "assistant" and len(text) <= _LONGEST_SHOWN:
        reply_text(text)
    else:
        st.text(text[:_LONGEST_SHOWN] + "…" if cut else text)
    if len(text) > _LONGEST_SHOWN:
        st.toggle(t("show_whole", count=len(text)), key=f"whole_{position}")
