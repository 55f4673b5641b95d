"""Progress bars for long work."""

import time
from collections.abc import Callable

import streamlit as st

from memoire.lab.study import Progress
from memoire.ui.state.runs import RunJob
from memoire.ui.widgets.text import figure, t


@st.fragment(run_every=0.5)
def watch(job: RunJob) -> None:
    """The progress of a job under way. The page runs again when it ends."""
    job.watched_at = time.monotonic()
    if job.done.is_set():
        st.rerun()
    st.progress(min(job.share, 1.0), t("running", share=figure(job.share, ".0%")))
    st.button(t("stop"), icon=":material/stop:", key="stop_job", on_click=job.stop)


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
