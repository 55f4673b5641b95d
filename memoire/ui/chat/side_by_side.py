"""Side by side: one column for each chosen strategy, with its gauge, its cost and its replies."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from memoire.errors import MemoireError
from memoire.lab import display
from memoire.lab.round import Answer
from memoire.messages import Message
from memoire.models.base import is_simulated
from memoire.models.calls import Ledger
from memoire.prompt.context import Context
from memoire.prompt.record import Record
from memoire.strategies import unsuited_to
from memoire.strategies.failures import strategy_errors
from memoire.transcript import Derived
from memoire.ui.chat.gauge import reading
from memoire.ui.chat.turn import stop_button
from memoire.ui.chat.welcome import demo_side_by_side
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.columns import SHOWN
from memoire.ui.state.preview import Preview
from memoire.ui.state.visit import Visit, tied
from memoire.ui.widgets import palette
from memoire.ui.widgets.answer import show_answer, stored_miss
from memoire.ui.widgets.markdown import unmarked
from memoire.ui.widgets.progress import Live
from memoire.ui.widgets.request import parts_bar
from memoire.ui.widgets.text import escaped, language, reply_text, strategy_word, t, told

_PER_ROW = 4
_LONGEST_SHOWN = 400


def switch(visit: Visit) -> None:
    def turn(on: bool) -> None:
        visit.settings.side_by_side = on
        demo_side_by_side(visit)

    st.toggle(t("side_by_side"), **tied("side_by_side", visit.settings.side_by_side, turn))


def column_picker(visit: Visit) -> None:
    settings, shown = visit.settings, list(visit.settings.columns())
    hidden = set(unsuited_to(visit.chat.memory.messages)) - set(shown)
    words = {n: escaped(strategy_word(n)) for n in offered_strategies() if n not in hidden}

    def choose(names: list[str]) -> None:
        settings.sides = tuple(names)

    st.pills(
        t("columns"),
        list(words),
        selection_mode="multi",
        format_func=words.__getitem__,
        label_visibility="collapsed",
        **tied("sides", shown, choose),
    )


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
    messages = chat.memory.messages[:length]
    per_row = len(names) if len(names) <= _PER_ROW else _PER_ROW - 1
    for start in range(0, len(names), per_row):
        row = zip(names[start:], st.columns(per_row, gap="xsmall"), strict=False)
        for name, place in row:
            with place.container(border=True, gap="xsmall", key=f"side_{name}"):
                context = _heading(visit, name, preview)
                if started:
                    with st.container(
                        height=300, border=False, autoscroll=True, gap="xsmall", key=f"said_{name}"
                    ):
                        _exchanges(
                            visit, name, messages, context, preview.next.transcript.derived, live
                        )


def _heading(visit: Visit, name: str, preview: Preview) -> Context | None:
    """Its name, its gauge and its cost. Gives its next request, unless the strategy fails."""
    memory, strategy = visit.chat.memory, visit.settings.built(name)
    stored = name == visit.settings.strategy
    if stored:
        context, failure = preview.next, preview.failure
    else:
        memory, failure = memory.as_of(len(preview.next.fates)), None
        memory.strategy, memory.unbilled = strategy, visit.chat.columns.unbilled[name]
        try:
            with strategy_errors():
                context = memory.context("") if is_simulated(memory.model) else memory.preview()
        except MemoireError as error:
            context, failure = preview.next, error.note
    memory.unbilled += [] if failure else context.calls  # the reader's summary, just written
    settings = display.described(strategy, language()).partition(" · ")[2]
    title = (
        f'<i style="background:{palette.strategy_colour(name)}"></i>'
        f"<b>{escape(strategy_word(name))}</b> <small>{escape(settings)}</small>"
    )
    if stored:
        title += f"<mark>{escape(t('side_stored'))}</mark>"
    if failure:
        st.html(f'<div class="side-title">{title}</div>')
        st.error(told(failure), icon=":material/error:")
        return None
    ledger = Ledger([*visit.chat.columns.ledger(name), *memory.unbilled])
    replies = sum(call.end in ("whole", "cut") for call in ledger.of("answer"))
    cost = t("n_tokens", count=ledger.tokens)
    if ledger.cost is not None:
        cost = display.dollars(ledger.cost, language())
    spent = t("side_spent_simulated" if is_simulated(memory.model) else "side_spent")
    st.html(
        f'<div class="side-title">{title}</div>'
        + _figure(t("side_next"), reading(context))
        + parts_bar(context, scale=visit.settings.max_tokens)
        + _figure(f"{spent} · {t('side_replies', count=replies)}", cost)
    )
    if context.summary:
        with st.expander(t("the_summary"), icon=":material/compress:", type="compact"):
            st.text(context.summary)
    return context


def _figure(label: str, value: str) -> str:
    return f'<div class="side-figure"><span>{escape(label)}</span><b>{escape(value)}</b></div>'


def _exchanges(
    visit: Visit,
    name: str,
    messages: Sequence[Message],
    context: Context | None,
    derived: Derived,
    live: Live,
) -> None:
    """The latest messages, with this strategy's replies in the place of the stored ones."""
    chat, first = visit.chat, max(0, len(messages) - SHOWN)
    answers = chat.columns.answers(name)
    lines = [f"<small>{escape(t('side_earlier', count=first))}</small>"] if first else []

    def flush() -> None:
        if lines:  # as one element, since each one is sent again at every run
            st.html(f'<div class="side-lines">{"".join(lines)}</div>')
        lines.clear()

    for position, message in enumerate(messages[first:], first):
        answer, record = answers.get(position - 1), Record.read(message)
        if answer and answer.question == messages[position - 1].text:
            flush()
            _answer(visit, answer, live)
            reply = answer.reply
            if name == visit.settings.strategy and reply and reply.text != message.text:
                st.caption(t("side_not_stored", reply=escaped(excerpt(message.text, 90))))
        elif record and record.strategy == name:
            flush()
            reply_text(message.text)
            stored_miss(derived, messages, position, record)
        else:
            fate = context.fates[position] if context and position < len(context.fates) else "kept"
            notes = [] if fate == "kept" else [t(f"fate_{fate}")]
            if record:
                notes.append(t("side_stored"))
            lines.append(_line(message, fate, notes))
    if answer := answers.get(len(messages)):
        lines.append(_line(Message("user", answer.question), "kept", []))
        flush()
        _answer(visit, answer, live)
    flush()


def _line(message: Message, fate: str, notes: Sequence[str]) -> str:
    note = f" <small>{escape(' · '.join(notes))}</small>" if notes else ""
    text = excerpt(message.text, _LONGEST_SHOWN)
    text = unmarked(text) if message.role == "assistant" and not message.tool_calls else text
    return f'<p class="{message.role} {fate}">{escape(text)}{note}</p>'


def _answer(visit: Visit, answer: Answer, live: Live) -> None:
    turn = visit.chat.current
    if turn and turn.stored is answer:  # the run that follows its end settles the turn
        live.stream_here(answer.job)
    else:
        show_answer(answer, live)
