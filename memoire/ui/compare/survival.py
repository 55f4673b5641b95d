"""What survives: each probe under each strategy, and why it was lost."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from memoire.errors import MemoireError
from memoire.formats import native
from memoire.formats.conversation import Probe
from memoire.lab import probes
from memoire.lab.probes import Case, ReadyProbe
from memoire.lab.replay import Replay
from memoire.models.base import is_simulated
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt, file_stem
from memoire.ui.state import saved
from memoire.ui.state.comparison import CHAT
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.progress import with_progress
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import language, t

_PER_PAGE = 25


def survival(view: View) -> None:
    case, replays = view.cases[0], view.replays
    st.markdown(t("survival_help"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.session_state["automatic"] = any(probe.origin == "automatic" for probe in case.probes)
        st.toggle(t("use_automatic"), key="automatic", on_change=_switch, args=(case,))
        misses_only = st.toggle(t("misses_only"))
        ask_reader(view)
    shown = [
        probe
        for probe in sorted(case.probes, key=lambda probe: probe.origin != "user")
        if not (misses_only and all(replay.outcomes[probe].kept for replay in replays))
    ]
    if len(shown) > _PER_PAGE:
        starts = range(0, len(shown), _PER_PAGE)
        spans = {
            n: t("probes_shown", first=n + 1, last=min(n + _PER_PAGE, len(shown)), total=len(shown))
            for n in starts
        }
        start = st.selectbox(t("probes"), starts, format_func=spans.__getitem__, width=260)
        shown = shown[start : start + _PER_PAGE]
    if shown:
        rows = [
            [_probe(probe), *(_outcome(probe, replay) for replay in replays)] for probe in shown
        ]
        table([[t("probe"), *view.labels], *rows], figures=False)
    else:
        st.caption(t("no_miss" if case.probes else "no_probes"))
    _new_probe(case, view.visit)


def ask_reader(view: View) -> None:
    replayer = view.replayer
    unanswered = is_simulated(replayer.setup.model) and not replayer.has(
        view.cases, view.strategies, ask=True
    )
    if unanswered and st.button(t("ask_reader"), icon=":material/quiz:"):
        with view.visit.comparison.lock:
            with_progress(lambda p: replayer.run(view.cases, view.strategies, ask=True, progress=p))
        st.rerun()


def _switch(case: Case) -> None:
    case.probes = [probe for probe in case.probes if probe.origin != "automatic"]
    if st.session_state["automatic"]:
        case.probes += probes.automatic(case.conversation)
        if not any(probe.origin == "automatic" for probe in case.probes):
            st.toast(t("no_automatic"))


def _probe(probe: ReadyProbe) -> str:
    question = f"{probe.question}(…)" if probe.is_need else probe.question
    question = t("probe_task") if probe.origin == "task" else question
    numbers = ", ".join(f"#{position + 1}" for position in probe.evidence)
    origin = t(f"origin_{probe.origin}", number=(probe.asked_at or 0) + 1)
    return f"{excerpt(question)}\n→ {excerpt(probe.answer, 60)} ({numbers}) · {origin}"


def _outcome(probe: ReadyProbe, replay: Replay) -> str:
    outcome = replay.outcomes[probe]
    text = f"{'✓' if outcome.kept else '✗'} {outcome.why.translated(language())}"
    if answer := replay.answers.get(probe):
        verdict = "answer_right" if answer.right else "answer_wrong"
        failure = "answer_overflow" if answer.failure == "context_overflow" else "answer_declined"
        said = t(failure) if answer.failure else t(verdict, text=excerpt(answer.text, 120))
        text += f"\n{said}"
    return text


def _new_probe(case: Case, visit: Visit) -> None:
    messages = case.conversation.messages
    with st.expander(t("add_probe"), icon=":material/add:", expanded=not case.probes):
        with st.form("probe", border=False):
            st.text_input(t("probe_question"), key="probe_question", max_chars=1000)
            labels = [f"#{n} {excerpt(m.text, 70)}" for n, m in enumerate(messages, start=1)]
            st.selectbox(
                t("probe_evidence"),
                range(len(labels)),
                format_func=labels.__getitem__,
                key="probe_evidence",
            )
            st.text_input(t("probe_answer"), key="probe_answer", max_chars=300)
            st.form_submit_button(t("add_this_probe"), on_click=_add, args=(case, visit))
        if any(probe.origin == "user" for probe in case.probes):
            with st.container(horizontal=True):
                st.download_button(
                    t("download_with_probes"),
                    lambda: native.write(case.conversation),
                    file_name=f"{file_stem(case.conversation.title)}.json",
                    on_click="ignore",
                )
                st.button(t("remove_last_probe"), on_click=_remove, args=(case, visit))


def _add(case: Case, visit: Visit) -> None:
    state = st.session_state
    question, answer = state["probe_question"].strip(), state["probe_answer"].strip()
    if not (question and answer):
        st.toast(t("blank_answer" if question else "blank_question"))
        return
    state["probe_question"] = state["probe_answer"] = ""
    probe = Probe(question, answer, [state["probe_evidence"]])
    if probe not in case.conversation.probes:
        case.probes.append(probes.given(case.conversation, probe, "user"))
        _set_probes(case, visit, [*case.conversation.probes, probe])


def _remove(case: Case, visit: Visit) -> None:
    for probe in [probe for probe in case.probes if probe.origin == "user"][-1:]:
        case.probes.remove(probe)
        _set_probes(case, visit, case.conversation.probes[:-1])


def _set_probes(case: Case, visit: Visit, listed: list[Probe]) -> None:
    """The chat's own are saved and exported with it."""
    case.conversation = replace(case.conversation, probes=listed)
    chat, source = visit.chat, visit.comparison.source_for(visit.chat)
    if source != CHAT:  # or an example would give way to the chat, at its first message
        visit.comparison.source = source
    else:
        chat.probes = listed
        with suppress(MemoireError):  # tried again whenever the chat is shown
            saved.describe(chat)
