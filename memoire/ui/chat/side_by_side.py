"""Side by side: each strategy's gauge and cost, above one list of questions and their answers."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from memoire.errors import MemoireError
from memoire.lab import display
from memoire.lab.round import Answer
from memoire.memory import Memory
from memoire.messages import Message
from memoire.models.base import is_simulated
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.strategies.failures import strategy_errors
from memoire.ui.chat.gauge import reading
from memoire.ui.chat.turn import stop_button, unsent_messages, waiting_messages
from memoire.ui.chat.welcome import demo_side_by_side
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.columns import SHOWN
from memoire.ui.state.preview import Preview
from memoire.ui.state.visit import Visit, tied
from memoire.ui.widgets.answer import show_answer, stored_miss
from memoire.ui.widgets.markdown import unmarked
from memoire.ui.widgets.progress import Live
from memoire.ui.widgets.request import parts_bar, strategy_title
from memoire.ui.widgets.text import escaped, language, reply_text, strategy_word, t, told

_LISTED = 60
_LONGEST_SHOWN = 400
_TO_THE_END = """<span id="to-end"></span><script data-turn="%d">
document.querySelector(".st-key-exchanges")?.scrollTo(0, 0)
</script>"""
"""The list is laid out from its end, so that is where it stays as an answer grows."""


def switch(visit: Visit) -> None:
    def turn(on: bool) -> None:
        visit.settings.side_by_side = on
        demo_side_by_side(visit)

    st.toggle(t("side_by_side"), **tied("side_by_side", visit.settings.side_by_side, turn))


def above_the_columns(visit: Visit) -> None:
    chat, settings = visit.chat, visit.settings
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.caption(t("side_kept", strategy=escaped(strategy_word(settings.strategy))))
            if not is_simulated(chat.memory.model):
                rewrites = settings.rewrite and visit.documents() is not None
                calls = t("side_calls", count=len(settings.columns()))
                more = f" {t('side_rewrites')}" if rewrites else ""
                st.markdown(f":material/payments: {calls}{more}")
        if chat.current or chat.columns.running():
            stop_button("stop", chat.stop)


def columns(visit: Visit, preview: Preview, live: Live, started: bool) -> None:
    chat, names = visit.chat, list(visit.settings.columns())
    # A reply may be stored at any moment. Until the turn is settled, it is shown as under way.
    length = chat.current.position if chat.current else len(preview.next.fates)
    messages, shown = chat.memory.messages[:length], []
    for name, place in zip(names, _row(len(names)), strict=True):
        with chat.lock:
            past = chat.columns.conversation(name, chat.memory, length)
            replies, answers = chat.columns.replies(name, messages), chat.columns.answers(name)
        with place.container(border=True, gap="xsmall", key=f"side_{name}"):
            shown.append(
                _Column(name, past, _heading(visit, name, past, preview), replies, answers)
            )
    if started:
        with st.container(key="exchanges"), st.container(gap="xsmall"):
            _exchanges(visit, shown, messages, live)
            unsent_messages(visit)
            waiting_messages(chat)
            st.html(_TO_THE_END % (length + len(chat.pending())), unsafe_allow_javascript=True)


class _Column(NamedTuple):
    name: str
    past: Memory
    next: Context | None
    """`None` if the strategy fails."""
    replies: dict[int, Message]
    answers: dict[int, Answer]

    def fate(self, position: int) -> str:
        return (
            self.next.fates[position] if self.next and position < len(self.next.fates) else "kept"
        )


def _row(count: int) -> Sequence[DeltaGenerator]:
    return st.columns(count, gap="xsmall", wrap=False)


def _heading(visit: Visit, name: str, past: Memory, preview: Preview) -> Context | None:
    """Its name, its gauge and its cost. Gives its next request, unless the strategy fails."""
    chat, stored = visit.chat, name == visit.settings.strategy
    past.strategy, past.unbilled = visit.settings.built(name), chat.columns.unbilled[name]
    mark = f"<mark>{escape(t('side_stored'))}</mark>" if stored else ""
    title = strategy_title(name, past.strategy, mark)
    try:
        with strategy_errors():
            if stored and past.log is chat.memory.log and not preview.failure:
                context = preview.next  # with the calls of any summary that it has just written
            else:
                context = past.context("") if is_simulated(past.model) else past.preview()
    except MemoireError as error:
        st.html(title)
        st.error(told(error), icon=":material/error:")
        return None
    past.unbilled += context.calls  # the reader's summary, just written
    with chat.lock:
        bill = chat.columns.bill(name, chat.memory.unbilled if stored else ())
    cost = t("n_tokens", count=bill.tokens)
    if bill.cost is not None:
        cost = display.dollars(bill.cost, language())
    spent = t("side_spent_simulated" if is_simulated(past.model) else "side_spent")
    st.html(
        title
        + _figure(t("side_next"), reading(context))
        + parts_bar(context, scale=visit.settings.max_tokens)
        + _figure(f"{spent} · {t('side_replies', count=bill.replies)}", cost)
    )
    if context.summary:
        with st.popover(t("the_summary"), icon=":material/compress:", type="tertiary"):
            st.text(context.summary)
    return context


def _figure(label: str, value: str) -> str:
    return f'<div class="side-figure"><span>{escape(label)}</span><b>{escape(value)}</b></div>'


def _exchanges(visit: Visit, shown: list[_Column], messages: list[Message], live: Live) -> None:
    """Each question once, with the answers in a row beneath it."""
    first = max(0, len(messages) - _LISTED)
    lines = [f"<small>{escape(t('side_earlier', count=first))}</small>"] if first else []

    def flush() -> None:
        if lines:  # as one element, since each one is sent again at every run
            st.html(f'<div class="side-lines">{"".join(lines)}</div>')
        lines.clear()

    def in_full(position: int) -> None:
        flush()
        for column, place in zip(shown, _row(len(shown)), strict=True):
            with place.container(gap="xsmall", key=f"said_{column.name}_{position}"):
                _reply(visit, column, messages, position, live)

    for position, message in enumerate(messages[first:], first):
        if message.role == "user":
            lines.append(_question(message.text))
        elif position >= len(messages) - SHOWN and (
            message.record or any(position in column.replies for column in shown)
        ):
            in_full(position)
        else:
            cells = "".join(_cell(column, message, position) for column in shown)
            lines.append(f'<div class="side-row">{cells}</div>')
    if asked := visit.chat.columns.rounds.get(len(messages)):
        lines.append(_question(asked.question))
        in_full(len(messages) + 1)
    flush()


def _question(text: str) -> str:
    return f'<p class="user">{escape(excerpt(text, _LONGEST_SHOWN))}</p>'


def _cell(column: _Column, stored: Message, position: int) -> str:
    message, fate = column.replies.get(position, stored), column.fate(position)
    notes = [] if position in column.replies else _whose(column, stored)
    notes += [] if fate == "kept" else [t(f"fate_{fate}")]
    note = f" <small>{escape(' · '.join(notes))}</small>" if notes else ""
    text = excerpt(message.text, _LONGEST_SHOWN)
    text = unmarked(text) if message.role == "assistant" and not message.tool_calls else text
    return f'<p class="{message.role} {fate}">{escape(text)}{note}</p>'


def _whose(column: _Column, stored: Message) -> list[str]:
    """Who wrote a stored reply, unless this column did."""
    author = str((stored.record or {}).get("strategy", ""))
    if author == column.name or stored.role != "assistant":
        return []
    name = strategy_word(author) if author in offered_strategies() else author
    return [t("side_written_by", strategy=name) if author else t("side_given")]


def _reply(
    visit: Visit, column: _Column, messages: list[Message], position: int, live: Live
) -> None:
    answer, turn = column.answers.get(position - 1), visit.chat.current
    stored = messages[position] if position < len(messages) else None
    if answer and stored and answer.question != messages[position - 1].text:
        answer = None
    if answer and turn and turn.stored is answer:  # the run that follows its end settles the turn
        live.stream_here(answer.job)
    elif answer:
        show_answer(answer, live)
    if stored is None or (answer and not answer.job.error):
        return
    own = column.replies.get(position)
    if not own and _whose(column, stored):  # it reads that reply from now on
        st.html(f'<div class="side-lines">{_cell(column, stored, position)}</div>')
        return
    reply_text((own or stored).text)
    if (record := Record.read(own or stored)) and column.next:
        stored_miss(column.next.transcript.derived, column.past.messages, position, record)
