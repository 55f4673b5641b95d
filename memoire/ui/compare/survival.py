"""What survives: each probe under each strategy, and why it was lost."""

from dataclasses import replace

import streamlit as st

from memoire.lab.probes import Case, ReadyProbe
from memoire.lab.replay import Replay
from memoire.models.base import is_simulated
from memoire.ui.compare.probe_editing import offer_to_write, probe_form
from memoire.ui.compare.view import View
from memoire.ui.excerpts import excerpt
from memoire.ui.widgets.progress import with_progress
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import language, t

_PER_PAGE = 25


def survival(view: View, number: int = 0) -> None:
    """Of the conversation with this number."""
    case, replays = view.cases[number], [row.replays[number] for row in view.report.rows]
    st.markdown(t("survival_help"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.session_state["automatic"] = any(probe.origin == "automatic" for probe in case.probes)
        st.toggle(t("use_automatic"), key="automatic", on_change=_switch, args=(case,))
        misses_only = st.toggle(t("misses_only"))
        ask_reader(view)
    shown = [
        probe
        for probe in sorted(case.tested, key=lambda probe: probe.origin != "user")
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
        held_out = case.held_out
        rows = [
            [_probe(probe, case, probe in held_out), *(_outcome(probe, each) for each in replays)]
            for probe in shown
        ]
        table([[t("probe"), *view.labels], *rows], figures=False)
    else:
        st.caption(t("no_miss" if case.probes else "no_probes"))
    probe_form(case, view.visit)
    offer_to_write(view)


def probes_of_advice(view: View) -> None:
    """Under the setting that the advice rests on."""
    folded = st.expander(
        t("read_probes"), icon=":material/quiz:", key="read_probes", on_change="rerun"
    )
    if not folded.open:
        return
    report, number = view.report, 0
    with folded:
        if report.many:
            titles = [
                f"{n}. {excerpt(c.conversation.title, 60)}" for n, c in enumerate(view.cases, 1)
            ]
            number = st.selectbox(
                t("probes_of"), range(len(titles)), format_func=titles.__getitem__
            )
        rows = [report.verdict.examined or report.full]
        survival(replace(view, report=replace(report, rows=rows)), number)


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
        case.probes += case.automatic()
        if not any(probe.origin == "automatic" for probe in case.probes):
            st.toast(t("no_automatic"))


def _probe(probe: ReadyProbe, case: Case, held_out: bool) -> str:
    question = f"{probe.question}(…)" if probe.is_need else probe.question
    question = t("probe_task") if probe.origin == "task" else question
    numbers = ", ".join(f"#{position + 1}" for position in probe.evidence)
    origin = t(f"origin_{probe.origin}", number=(probe.asked_at or 0) + 1)
    if probe not in case.probes:
        origin = t("origin_spare")
    if held_out:
        origin += f" · {t('held_out')}"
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
