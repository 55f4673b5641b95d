"""Change a conversation's probes: add one, correct one, strike one out, or have them written."""

import streamlit as st

from memoire.formats import native
from memoire.formats.conversation import Probe
from memoire.lab.job import Job
from memoire.lab.probes import Case, ReadyProbe
from memoire.lab.probes.writing import written
from memoire.models.client import Client
from memoire.ui.compare.view import View, keep_probes, offer, paid_replayer
from memoire.ui.excerpts import excerpt, file_stem
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.progress import how_it_ended
from memoire.ui.widgets.text import escaped, t


def probe_form(case: Case, visit: Visit) -> None:
    messages, state, questions = case.conversation.messages, st.session_state, case.questions
    names = {f"{n}. {excerpt(p.question, 80)}": p for n, p in enumerate(questions, start=1)}
    if state.get("probe_chosen") not in names:
        state["probe_chosen"] = None
    with st.expander(t("add_probe"), icon=":material/edit:", expanded=not case.probes):
        name = st.selectbox(
            t("probe"),
            list(names),
            index=None,
            placeholder=t("new_probe"),
            key="probe_chosen",
            on_change=lambda: _fill(names.get(state["probe_chosen"])),
        )
        chosen = names.get(name or "")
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
            with st.container(horizontal=True):
                label = t("correct_probe" if chosen else "add_this_probe")
                st.form_submit_button(label, on_click=_save, args=(case, visit, chosen))
                if chosen:
                    st.form_submit_button(
                        t("strike_probe"), on_click=_strike, args=(case, visit, chosen)
                    )
        if questions:
            st.download_button(
                t("download_with_probes"),
                lambda: native.write(case.with_questions()),
                file_name=f"{file_stem(case.conversation.title)}.json",
                icon=":material/download:",
                on_click="ignore",
            )


def _fill(probe: ReadyProbe | None) -> None:
    state = st.session_state
    state["probe_question"], state["probe_answer"] = (
        (probe.question, probe.answer) if probe else ("", "")
    )
    if probe:
        state["probe_evidence"] = probe.evidence[0]
    else:
        state["probe_chosen"] = None


def _save(case: Case, visit: Visit, corrected: ReadyProbe | None) -> None:
    state = st.session_state
    question, answer = state["probe_question"].strip(), state["probe_answer"].strip()
    if not (question and answer):
        st.toast(t("blank_answer" if question else "blank_question"))
        return
    evidence = [state["probe_evidence"]]
    if corrected:
        case.strike(corrected)
        # The form shows only the first of several messages.
        evidence = list(corrected.evidence) if evidence[0] == corrected.evidence[0] else evidence
    case.add(Probe(question, answer, evidence), "user")
    _fill(None)
    keep_probes(case, visit)


def _strike(case: Case, visit: Visit, probe: ReadyProbe) -> None:
    case.strike(probe)
    _fill(None)
    keep_probes(case, visit)


def offer_to_write(view: View) -> None:
    """For the conversations with automatic probes. Its progress shows where a paid run's does."""
    comparison, paid = view.visit.comparison, paid_replayer(view.visit, view.cases)
    cases = [case for case in view.cases if not any(p.origin == "written" for p in case.probes)]
    cases = [case for case in cases if any(p.origin == "automatic" for p in case.tested)]
    if comparison.running or paid is None or not cases:
        return
    if comparison.job_of == (view.cases, written):
        how_it_ended(comparison.job)
    client = Client.of(paid.setup.model)

    def work(job: Job[None]) -> None:
        for done, case in enumerate(cases):

            def progress(share: float, done: int = done) -> None:
                job.progress((done + share) / len(cases))

            comparison.written.append((case, written(case.conversation, client, progress)))

    offer(
        view.visit,
        client,
        t("run_writes", model=escaped(client.name)),
        t("write_probes"),
        of=(view.cases, written),
        state=(paid, len(client.ledger), *cases),
        forecast=lambda: client.forecast(lambda c: [written(x.conversation, c) for x in cases]),
        work=work,
    )
