"""What a long run shows: its progress, how it ended, and what it may spend and has spent."""

import time
from collections.abc import Callable

import streamlit as st

from memoire.lab import display
from memoire.lab.job import Job
from memoire.lab.replayer import Progress
from memoire.models.base import Model
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.ui.widgets.text import escaped, figure, language, t, told


@st.fragment(run_every=0.5)
def watch(job: Job[None]) -> None:
    """The progress of a job under way. The page runs again when it ends."""
    job.watched_at = time.monotonic()
    if job.done.is_set():
        st.rerun()
    share, waiting = min(job.share, 1.0), job.waiting
    said = t("running", share=figure(share, ".0%"))
    st.progress(share, f"{said} · {told(waiting)}" if waiting else said)
    st.button(t("stop"), icon=":material/stop:", key="stop_job", on_click=job.stop)


def how_it_ended(job: Job[None] | None) -> None:
    if job and job.error:
        if job.error.code == "stopped":
            st.info(t("run_stopped"))
        else:
            st.error(f"{told(job.error)} {t('run_kept')}")


def over_cap(model: Model, calls: Ledger) -> str:
    """A warning, if these calls would pass the visitor's cap on the host's key."""
    cap = Client.of(model).cap
    if cap is None or cap.allows(calls):
        return ""
    return t("run_over_cap", left=escaped(display.dollars(cap.left, language())))


def spending(client: Client) -> None:
    if client.ledger:
        cost = escaped(display.dollars(client.ledger.cost, language()))
        st.caption(t("run_spent", model=escaped(client.name), count=len(client.ledger), cost=cost))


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
