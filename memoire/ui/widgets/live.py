"""The replies under way on the page, and what can be done about one that failed."""

import time
from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from memoire.errors import Note
from memoire.lab.wording import described
from memoire.strategies import takes
from memoire.ui.state.chat import Asking
from memoire.ui.state.job import Job
from memoire.ui.state.providers import is_simulated
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.inspector import show_request
from memoire.ui.widgets.model_picker import WINDOWS
from memoire.ui.widgets.sources import searched
from memoire.ui.widgets.text import language, reply_text, safe_markdown, t, told
from memoire.ui.widgets.usage import usage_line

INPUT = "question"
_FRAME_SECONDS = 0.08


class Live:
    """Leaves a slot for each reply under way, to be filled once the rest of the page is drawn."""

    def __init__(self, visit: Visit) -> None:
        self._visit, self._chat = visit, visit.chat
        self._slots: list[tuple[Job, DeltaGenerator]] = []
        self._shows_chat = False

    def stream_here(self, job: Job) -> None:
        self._slots.append((job, st.empty()))

    def current_turn(self) -> None:
        chat, self._shows_chat = self._chat, True
        for warning in chat.last.context.warnings if chat.last else ():
            if warning.code != "no_vocabulary":  # the gauge says so
                st.warning(told(warning), icon=":material/warning:")
        if asking := chat.current:
            st.chat_message("user", avatar=":material/person:").text(asking.question)
            with st.chat_message("assistant", avatar=":material/smart_toy:"):
                if asking.job.error:
                    self._failure(asking.job.error)
                else:
                    self.stream_here(asking.job)
                    st.button(t("stop"), icon=":material/stop:", size="small", on_click=chat.stop)
        for question in list(chat.waiting):
            with st.chat_message("user", avatar=":material/person:"):
                st.text(question)
                st.caption(t("waiting"))

    def asked_again(self) -> None:
        askings = self._chat.asked_again
        paired = askings[0].rewrite is not None
        places = st.columns(2, gap="xsmall") if paired else [st.container() for _ in askings]
        for number, (asking, place) in enumerate(zip(askings, places, strict=False)):
            with place.container(border=True, gap="xsmall", key=f"asked_again_{number}"):
                if paired:
                    st.markdown(f"**{t('rewriting_on' if asking.rewrite else 'rewriting_off')}**")
                else:
                    settings = described(asking.strategy, language())
                    st.caption(f":material/replay: {t('asked_again', settings=settings)}")
                self._unstored(asking)

    def _unstored(self, asking: Asking) -> None:
        job = asking.job
        if job.error:
            st.error(told(job.error))
        elif job.reply is None:
            self.stream_here(job)
        else:
            reply_text(job.reply.text)
            record = job.reply.record
            searched(record, asking.question)
            for warning in job.reply.context.warnings:
                if warning.code != "no_vocabulary":
                    st.warning(told(warning))
            with st.expander(usage_line(record), type="compact"):
                show_request(job.reply.context.messages)

    def follow(self) -> None:
        """Stream into the slots, and run the page again when a reply ends."""
        while self._slots:
            if any(job.done.is_set() for job, _ in self._slots):
                st.rerun()
            # Written even when unchanged: a touched control is noticed only at an `st.` call.
            for job, slot in self._slots:
                slot.markdown(
                    f"{safe_markdown(job.text)} ▍" if job.text else f":shimmer[{t('writing')}]"
                )
            time.sleep(_FRAME_SECONDS)
        chat = self._chat
        if self._shows_chat and (chat.capped or (chat.waiting and chat.current is None)):
            st.rerun()

    def _failure(self, error: Note) -> None:
        (st.info if error.code == "stopped" else st.error)(told(error))
        with st.container(horizontal=True):
            for label, mend in self._ways_out(error).items():
                st.button(label, type="primary", on_click=mend)
            st.button(t("send_again"), icon=":material/refresh:", on_click=self._chat.resend)
            st.button(t("edit"), icon=":material/edit:", on_click=self._edit)

    def _ways_out(self, error: Note) -> dict[str, Callable[[], None]]:
        settings, ways = self._visit.settings, {}
        if error.code == "strict_turns" and not (
            settings.whole_turns and takes(settings.strategy, "whole_turns")
        ):
            ways[t("mend_whole_turns")] = partial(self._resend, strategy="window", whole_turns=True)
        if error.code == "context_overflow":
            tokens, window = error.details.get("tokens"), error.details.get("window")
            budget = min(settings.max_tokens, window // 2) if window else settings.max_tokens
            if not takes(settings.strategy, "max_tokens") or budget < settings.max_tokens:
                ways[t("mend_window")] = partial(self._resend, strategy="window", max_tokens=budget)
            wider = next((size for size in WINDOWS if tokens and size > tokens * 1.1), None)
            if wider and is_simulated(self._chat.memory.model):
                ways[t("mend_wider", count=wider)] = partial(self._resend, window=wider)
        return dict(ways)

    def _resend(self, **changes: object) -> None:
        vars(self._visit.settings).update(changes)
        self._chat.resend()

    def _edit(self) -> None:
        st.session_state[INPUT] = self._chat.take_back() or ""
