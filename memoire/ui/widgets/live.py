"""Stream the replies under way into their places on the page."""

import time

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from memoire.assistant import Reply
from memoire.lab.job import Job
from memoire.ui.widgets.text import safe_markdown, t, told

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
