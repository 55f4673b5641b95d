"""One question, put to every column. Nothing is stored, in the chat or elsewhere."""

from contextlib import suppress

import streamlit as st

from memoire.assistant import Assistant
from memoire.errors import MemoireError
from memoire.lab import wording
from memoire.lab.forecast import dry
from memoire.lab.kept import Keeping
from memoire.memory import Memory
from memoire.models.base import Model, Usage, is_simulated
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt
from memoire.ui.state.chat import Asking
from memoire.ui.state.comparison import CHAT
from memoire.ui.state.jobs import ReplyJob
from memoire.ui.widgets.live import Live
from memoire.ui.widgets.misses import unstored_miss
from memoire.ui.widgets.progress import over_cap
from memoire.ui.widgets.request import parts_bar, show_request
from memoire.ui.widgets.text import escaped, language, reply_text, t, told
from memoire.ui.widgets.usage import usage_line

_SIDE_BY_SIDE = 4
_READER_SECONDS = 2
_SCROLL = """<script id="%d">
setTimeout(() => document.querySelector(".stTabs")?.scrollIntoView({behavior: "smooth"}), 300)
</script>"""
"""The id differs at each click, or the browser would not run it again."""


def one_question(view: View, live: Live) -> None:
    comparison, case = view.visit.comparison, view.cases[0]
    model, memory = view.visit.chat.memory.model, _copy(view)
    offered = next((probe.question for probe in case.probes if probe.asked_at is None), "")
    suggested = comparison.asked[0].question if comparison.asked else offered
    with st.form("one_question", border=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        question = row.text_input(
            t("one_question_label"),
            suggested,
            max_chars=4000,
            placeholder=offered or t("one_question_label"),
            label_visibility="collapsed",
            key=f"one_question_{id(case)}_{language()}",
        )
        clicked = row.form_submit_button(t("ask_all"), type="primary", icon=":material/send:")
    question = question.strip() or offered
    if clicked and not question:
        st.info(t("type_a_question"), icon=":material/edit:")
    too_dear = ""
    if is_simulated(model):
        st.caption(f"{t('one_question_help')} {t('answered_by_reader')}")
    else:
        for asking, used in zip(comparison.asked, comparison.asked_models, strict=True):
            if asking.job.error and isinstance(used, Keeping):
                used.forget_failure()
        calls = _expected(memory, view.strategies, _column_model(view), question or "?")
        forecast = escaped(wording.forecast(calls, view.tariff, language()))
        who = t("answered_by", model=escaped(model.name))
        st.caption(f"{t('one_question_help')} {who} {forecast}")
        if too_dear := over_cap(model, calls):
            st.warning(too_dear)
    stale = comparison.asked and [each.strategy for each in comparison.asked] != view.strategies
    again = stale and not clicked and is_simulated(model)  # free, so it follows the settings
    if again:
        question = comparison.asked[0].question
    elif stale and not clicked:
        st.caption(f":material/history: {t('answers_stale')}")
    if (clicked or again) and question and not too_dear:
        _stop(view)
        models = [model if is_simulated(model) else _column_model(view) for _ in view.strategies]
        columns = zip(view.strategies, models, strict=True)
        jobs = [ReplyJob(_assistant(memory, *column).stream(question)) for column in columns]
        comparison.asked_models = models
        end = len(case.conversation.messages)
        comparison.asked = [
            Asking(question, end, *pair) for pair in zip(view.strategies, jobs, strict=True)
        ]
        for job in jobs:
            job.done.wait(_READER_SECONDS * is_simulated(model))
    if not all(asking.job.done.is_set() for asking in comparison.asked):
        st.button(t("stop"), icon=":material/stop:", on_click=_stop, args=(view,))
    if comparison.asked:
        st.markdown(f"**{escaped(excerpt(comparison.asked[0].question, 300))}**")
    per_row = _SIDE_BY_SIDE if len(comparison.asked) <= _SIDE_BY_SIDE else 3
    for start in range(0, len(comparison.asked), per_row):
        askings = comparison.asked[start : start + per_row]
        for number, column in enumerate(st.columns(len(askings), border=True)):
            with column:
                _answer(askings[number], start + number, memory, live)
    if clicked and comparison.asked:  # on a small screen, the answers are below the fold
        st.html(_SCROLL % id(comparison.asked), unsafe_allow_javascript=True)


def _copy(view: View) -> Memory:
    """The chat's copy has its summaries, so a column sends what the chat would."""
    comparison, chat, case = view.visit.comparison, view.visit.chat, view.cases[0]
    if comparison.asked_of is None or comparison.asked_of[0] is not case:
        if comparison.source_for(chat) == CHAT:
            memory = chat.memory.detached()
        else:
            memory = Memory(view.strategies[0])
            memory.extend(case.conversation.messages)
        _stop(view)
        comparison.asked_of, comparison.asked, comparison.asked_models = (case, memory), [], []
    comparison.asked_of[1].system = view.visit.settings.system
    return comparison.asked_of[1]


def _assistant(memory: Memory, strategy: Strategy, model: Model) -> Assistant:
    column = memory.as_of(len(memory.messages))
    column.strategy, column.model = strategy, model
    return Assistant(column)


def _column_model(view: View) -> Keeping:
    return view.visit.comparison.keeping(view.visit.chat.memory.model)


def _expected(memory: Memory, strategies: list[Strategy], model: Keeping, text: str) -> list[Usage]:
    copy, rehearsal = memory.detached(), dry(model)
    for strategy in strategies:
        with suppress(MemoireError), strategy_errors():  # one that fails makes no call
            _assistant(copy, strategy, rehearsal).ask(text)
    return rehearsal.spent


def _stop(view: View) -> None:
    for asking in view.visit.comparison.asked:
        asking.job.stop()


def _answer(asking: Asking, number: int, memory: Memory, live: Live) -> None:
    job = asking.job
    name, _, settings = wording.described(asking.strategy, language()).partition(" · ")
    name = escaped(name)
    st.markdown(f"**{name}** :small[{escaped(settings)}]" if settings else f"**{name}**")
    if job.reply:
        context = job.reply.context
        reply_text(job.reply.text)
        unstored_miss(job.reply, asking.question)
        st.caption(usage_line(job.reply))
    elif job.error:
        st.error(told(job.error))
        column = _assistant(memory, asking.strategy, memory.model).memory
        try:
            with strategy_errors():
                context = column.preview(asking.question)
        except MemoireError:  # it is the strategy that failed, so there is no request to show
            return
    else:
        live.stream_here(job)
        return
    st.html(parts_bar(context, listed=()))
    for warning in context.warnings:
        if warning is not context.estimate_reason:
            st.warning(told(warning))
    if st.button(t("see_request"), key=f"column_request_{number}", icon=":material/data_object:"):
        st.dialog(name, width="large")(show_request)(context.messages)
