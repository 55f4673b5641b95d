"""One question, put to every column. Nothing is stored, in the chat or elsewhere."""

import streamlit as st

from memoire.assistant import Assistant
from memoire.lab import display
from memoire.lab.round import Answer, Round
from memoire.memory import Memory
from memoire.models.base import Model
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt
from memoire.ui.state.comparison import CHAT
from memoire.ui.widgets.answer import show_answer
from memoire.ui.widgets.progress import Live, over_cap
from memoire.ui.widgets.request import parts_bar, show_request
from memoire.ui.widgets.text import escaped, language, t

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
    asked = comparison.asked
    suggested = asked.question if asked else offered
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
    memory.model = client = comparison.client(model)
    if client.simulated:
        st.caption(f"{t('one_question_help')} {t('answered_by_reader')}")
    else:
        calls = client.forecast(lambda model: _rehearse(memory, view, model, question or "?"))
        forecast = escaped(display.forecast(calls, language()))
        who = t("answered_by", model=escaped(model.name))
        st.caption(f"{t('one_question_help')} {who} {forecast}")
        if too_dear := over_cap(client, calls):
            st.warning(too_dear)
    if memory.tools:
        st.caption(t("schemas_take_room"))
    again = False
    if asked and not clicked and [a.strategy for a in asked.answers.values()] != view.strategies:
        if client.simulated:  # free, so it follows the settings
            again, question = True, asked.question
        else:
            st.caption(f":material/history: {t('answers_stale')}")
    if (clicked or again) and question and not too_dear:
        _stop(view)
        asked = comparison.asked = Round(question, len(memory.messages), counts_tools=True)
        for number, strategy in enumerate(view.strategies):
            asked.ask(number, Assistant(memory), strategy)
        asked.wait(_READER_SECONDS if client.simulated else 0)
    if asked:
        _answers(asked, live)
    if clicked and asked:  # on a small screen, the answers are below the fold
        st.html(_SCROLL % id(asked), unsafe_allow_javascript=True)


def _answers(asked: Round, live: Live) -> None:
    if asked.running:
        st.button(t("stop"), icon=":material/stop:", on_click=asked.stop)
    st.markdown(f"**{escaped(excerpt(asked.question, 300))}**")
    answers = list(asked.answers.values())
    per_row = _SIDE_BY_SIDE if len(answers) <= _SIDE_BY_SIDE else 3
    for start in range(0, len(answers), per_row):
        row = answers[start : start + per_row]
        for number, column in enumerate(st.columns(len(row), border=True)):
            with column:
                _answer(row[number], start + number, live)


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
        comparison.asked_of, comparison.asked = (case, memory), None
    memory, setup = comparison.asked_of[1], view.replayer.setup
    memory.system, memory.tools = setup.system, setup.tools_of(case)
    return memory


def _rehearse(memory: Memory, view: View, model: Model, question: str) -> None:
    """On a copy, so that the summaries that it makes up are not kept."""
    copy = memory.detached()
    copy.model = model
    asked = Round(question, len(copy.messages), counts_tools=True)
    for number, strategy in enumerate(view.strategies):
        asked.ask(number, Assistant(copy), strategy).job.done.wait()


def _stop(view: View) -> None:
    if asked := view.visit.comparison.asked:
        asked.stop()


def _answer(answer: Answer, number: int, live: Live) -> None:
    name, _, settings = display.described(answer.strategy, language()).partition(" · ")
    name = escaped(name)
    st.markdown(f"**{name}** :small[{escaped(settings)}]" if settings else f"**{name}**")
    running = answer.job.running
    show_answer(answer, live, request=False)
    if running or (context := answer.context) is None:
        return
    st.html(parts_bar(context, listed=()))
    if st.button(t("see_request"), key=f"column_request_{number}", icon=":material/data_object:"):
        st.dialog(name, width="large")(show_request)(context.messages)
