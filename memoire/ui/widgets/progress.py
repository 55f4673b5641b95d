"""Show a `Job` under way: a reply as it streams, or a long run's progress and what it spends."""

import time
from collections.abc import Callable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from memoire.assistant import Reply
from memoire.lab import display
from memoire.lab.job import Job
from memoire.lab.replayer import Progress
from memoire.models.base import Model
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.ui.widgets.text import escaped, figure, language, safe_markdown, t, told

_FRAME_SECONDS = 0.08
_QUIET_SECONDS = 2


class Live:
    """Leaves a slot for each reply under way, to be filled once the rest of the page is drawn."""

    def __init__(self) -> None:
        self._slots: list[tuple[Job[Reply], DeltaGenerator]] = []

    def stream_here(self, job: Job[Reply]) -> None:
        self._slots.append((job, st.empty()))

    def follow(self) -> None:
        """Stream into the slots, and run the page again when a reply ends."""
        shown = [""] * len(self._slots)
        while self._slots:
            if any(job.done.is_set() for job, _ in self._slots):
                st.rerun()
            st.session_state.get("visit")  # a touched control is noticed only at an `st.` call
            # Only changes are sent: on a slow laptop, a steady flow keeps the rest from loading.
            for number, (job, slot) in enumerate(self._slots):
                text = f"{safe_markdown(job.text)} ▍" if job.text else _wait(job)
                if text != shown[number]:
                    slot.markdown(text)
                    shown[number] = text
            time.sleep(_FRAME_SECONDS)


def _wait(job: Job[Reply]) -> str:
    """What is waited for, and for how long."""
    waiting, seconds = job.waiting, job.seconds
    what = told(waiting) if waiting else t("writing")
    clock = f" :gray[{seconds}\u00a0s]" if seconds >= _QUIET_SECONDS else ""
    return f":shimmer[{what}]{clock}"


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
