"""Long work in a thread of its own, with progress and a way to stop.

Touching a control stops the page's script, and must not throw away calls that were paid for.
"""

import threading
import time
from collections.abc import Callable

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.lab.study import Progress
from memoire.models.calls import cause_of
from memoire.ui.widgets.text import figure, t

_ABANDONED_SECONDS = 300


class Task:
    def __init__(self, work: Callable[[Progress], object]) -> None:
        self.share = 0.0
        self.error: Note | None = None
        self.done = threading.Event()
        self.watched_at = time.monotonic()
        self._stopping = False
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def stop(self) -> None:
        self._stopping = True

    def _progress(self, share: float) -> None:
        self.share = share
        # Nothing is spent for a visitor who has left.
        if self._stopping or time.monotonic() - self.watched_at > _ABANDONED_SECONDS:
            raise MemoireError("run_stopped")

    def _run(self, work: Callable[[Progress], object]) -> None:
        try:
            work(self._progress)
        except Exception as error:
            self.error = cause_of(error)
        finally:
            self.done.set()


@st.fragment(run_every=0.5)
def watch(task: Task) -> None:
    """The progress of a task under way. The page runs again when it ends."""
    task.watched_at = time.monotonic()
    if task.done.is_set():
        st.rerun()
    st.progress(min(task.share, 1.0), t("running", share=figure(task.share, ".0%")))
    st.button(t("stop"), icon=":material/stop:", key="stop_task", on_click=task.stop)


def with_progress(work: Callable[[Progress], object]) -> None:
    """Free work, in the page's own run. A bar shows once it has proved long."""
    slot, due = st.empty(), time.monotonic() + 0.4

    def show(share: float) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + 0.3
            slot.progress(min(share, 1.0), t("running", share=figure(share, ".0%")))

    work(show)
    slot.empty()
