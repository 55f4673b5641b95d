"""Beside the conversation: what the model is sent."""

import streamlit as st

from memoire.errors import MemoireError
from memoire.lab.curve import Curve
from memoire.lab.display import described_settings
from memoire.models.base import context_window, is_simulated
from memoire.prompt.record import Record
from memoire.strategies import BASELINE, key_of, name_of
from memoire.strategies.failures import strategy_errors
from memoire.text.tokens import priced_as
from memoire.ui.chat.gauge import gauge, hint, last_search
from memoire.ui.hosting import host
from memoire.ui.state.chat import Chat
from memoire.ui.state.preview import Preview
from memoire.ui.state.providers import READER
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.request import show_request
from memoire.ui.widgets.text import escaped, language, strategy_word, t, told


def inspector(chat: Chat, preview: Preview) -> None:
    if preview.failure:
        st.error(told(preview.failure), icon=":material/error:")
        return
    memory, context = chat.memory, preview.next
    with st.container(border=True):
        gauge(memory, preview)
        hint(memory, context)
    panel = st.expander(
        t("exact_next"), icon=":material/data_object:", key="next", on_change="rerun"
    )
    if panel.open:
        with panel:
            st.caption(t("exact_next_pending" if context.summary_pending else "exact_next_help"))
            show_request(context.messages)
    if context.summary:
        with st.expander(t("the_summary"), icon=":material/compress:", expanded=True):
            st.text(context.summary)
            st.caption(t("summary_by_reader" if is_simulated(memory.model) else "summary_by_model"))
    if chat.last and chat.last.context.parts["passages"]:
        with st.container(border=True, gap="xsmall"):
            last_search(chat.last)
    try:
        with strategy_errors():
            _tokens_per_turn(chat, context.estimated)
    except MemoireError as error:  # the strategy fails on an earlier turn
        st.error(told(error), icon=":material/error:")


def request_dialog(chat: Chat, position: int) -> None:
    st.dialog(t("request_behind", number=position + 1), width="large")(_behind)(chat, position)


def _behind(chat: Chat, position: int) -> None:
    messages = chat.memory.messages
    record = Record.read(messages[position])
    if record is None:
        st.info(t("no_record"))
        return
    settings = described_settings(record.strategy, record.settings, language(), host.strategies)
    model = t("the_reader") if record.model == READER else record.model
    st.caption(escaped(f"{settings} · {model}"))
    with chat.lock:  # side by side, it was asked of its column's own conversation
        own = chat.columns.conversation(record.strategy, chat.memory, position).messages
    request = record.request(messages, position) or record.request(own, position)
    if request is None:
        st.warning(t("record_stale"))
    else:
        show_request(request)


def _tokens_per_turn(chat: Chat, estimated: bool) -> None:
    memory = chat.memory
    messages, name = memory.messages, name_of(memory.strategy)
    series, cleared = [], memory.log.read().name
    curves: dict[object, Curve] = {}
    for label, strategy in {name_of(BASELINE): BASELINE, name: memory.strategy}.items():
        key = (
            key_of(strategy),
            memory.system,
            memory.tools,
            memory.model.name,
            priced_as(memory.model),
            context_window(memory.model),
            estimated,
            cleared,
        )
        curve = chat.curves.get(key) or Curve(strategy, memory.system, memory.model, memory.tools)
        curves[key] = curve
        with chat.lock:
            points = curve.points(messages)
        word = strategy_word(label) if label == name else t("everything")
        dash = "solid" if label == name else "dashed"
        series.append(charts.line(word, points, palette.strategy_colour(label), dash))
    chat.curves = curves
    if not points:
        return
    if budget := getattr(memory.strategy, "max_tokens", None):
        series.append(charts.ceiling(t("budget"), budget))
    if window := context_window(memory.model):
        series.append(charts.ceiling(t("model_window"), window, palette.RED))
    title = t("tokens_per_call" if curve.loops else "tokens_per_turn")
    with st.container(gap=None):
        st.markdown(f"**{title}**")
        charts.by_turn(series, alt=title, key="tokens_per_turn", height=220, calls=curve.loops)
