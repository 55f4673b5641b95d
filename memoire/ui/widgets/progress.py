"""What a long run shows: its progress, how it ended, and what it may spend and has spent."""

import time
from collections.abc import Callable, Sequence

import streamlit as st

from memoire.lab import wording
from memoire.lab.bill import Tariff
from memoire.lab.kept import Keeping
from memoire.lab.study import Progress
from memoire.models.base import Model, Usage
from memoire.models.caps import Capped
from memoire.models.narrowed import Narrowed
from memoire.ui.state.runs import RunJob
from memoire.ui.widgets.text import escaped, figure, language, t, told


@st.fragment(run_every=0.5)
def watch(job: RunJob) -> None:
    """The progress of a job under way. The page runs again when it ends."""
    job.watched_at = time.monotonic()
    if job.done.is_set():
        st.rerun()
    share, waiting = min(job.share, 1.0), job.waiting
    said = t("running", share=figure(share, ".0%"))
    st.progress(share, f"{said} · {told(waiting)}" if waiting else said)
    st.button(t("stop"), icon=":material/stop:", key="stop_job", on_click=job.stop)


def how_it_ended(job: RunJob | None) -> None:
    if job and job.error:
        if job.error.code == "stopped":
            st.info(t("run_stopped"))
        else:
            st.error(f"{told(job.error)} {t('run_kept')}")


def over_cap(model: Model, calls: Sequence[Usage]) -> str:
    """A warning, if these calls would pass the visitor's cap on the host's key."""
    model = model.model if isinstance(model, Narrowed) else model
    if not (calls and isinstance(model, Capped)):
        return ""
    left = max(0.0, model.caps.visitor - model.spending.dollars)
    if sum(model.price.of(call.input_tokens, call.output_tokens) for call in calls) <= left:
        return ""
    return t("run_over_cap", left=escaped(wording.dollars(left, language())))


def spending(model: Keeping, tariff: Tariff) -> None:
    if model.spent:
        cost = escaped(wording.dollars(tariff.cost_of(model.spent), language()))
        st.caption(t("run_spent", model=escaped(model.name), count=len(model.spent), cost=cost))


def with_progress(work: Callable[[Progress], object]) -> None:
    """Free work, in the page's own run. A bar shows once it has proved long."""
    slot, due = st.empty(), time.monotonic() + 0.4

    def show(share: float) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 0.3
            slot.progress(min(share, 1.0), t("running", share=figure(share, ".0%")))

    try:
        work(show)
    finally:
        slot.empty()
