"""Replay the conversations with the reader, and offer the same run on the visitor's model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.lab import wording
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures, figures, incomplete
from memoire.lab.forecast import expected_calls
from memoire.lab.kept import kept_only
from memoire.lab.replay import exchanges
from memoire.lab.study import Case, Study
from memoire.models.base import context_window, is_simulated, priced_as
from memoire.models.prices import window_of
from memoire.strategies import BASELINE, key_of, name_of
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors
from memoire.ui.state.comparison import CHAT
from memoire.ui.state.runs import RunJob
from memoire.ui.state.visit import Visit
from memoire.ui.widgets import palette
from memoire.ui.widgets.loading import unread_warning
from memoire.ui.widgets.progress import how_it_ended, over_cap, spending, watch, with_progress
from memoire.ui.widgets.text import escaped, language, strategy_left_out, strategy_word, t, told


@dataclass(frozen=True)
class View:
    visit: Visit
    study: Study
    cases: list[Case]
    strategies: list[Strategy]
    tariff: Tariff

    @property
    def many(self) -> bool:
        return len(self.cases) > 1

    @property
    def title(self) -> str:
        if self.many:
            return t("n_conversations", count=len(self.cases))
        return self.cases[0].conversation.title or t("source_chat")

    @cached_property
    def rows(self) -> list[Figures]:
        return [figures(self.study, self.cases, each, self.tariff) for each in self.strategies]

    @property
    def labels(self) -> list[str]:
        """A strategy's name alone, unless another column has it too."""
        names = [name_of(strategy) for strategy in self.strategies]
        return [
            wording.described(strategy, language())
            if names.count(name) > 1
            else strategy_word(name)
            for name, strategy in zip(names, self.strategies, strict=True)
        ]

    @property
    def colours(self) -> list[str]:
        return [palette.strategy_colour(name_of(strategy)) for strategy in self.strategies]


def open_cases(visit: Visit, page: str) -> list[Case]:
    """The page's heading, and its conversations. With nothing to replay, it says so and stops."""
    comparison, chat = visit.comparison, visit.chat
    cases = comparison.cases(chat, language())
    messages = [message for case in cases for message in case.conversation.messages]
    turns = sum(message.role == "user" for message in messages)
    st.header(t(f"title_{page}"), anchor=False)
    unread_warning(visit)
    if not turns:
        st.info(t("nothing_to_replay"), icon=":material/forum:")
        st.stop()
    title = t("n_conversations", count=len(cases)) if cases[1:] else cases[0].conversation.title
    about = [f"**{escaped(title[:80].strip() or t('source_chat'))}**"]
    about += [t("n_messages", count=len(messages)), t("n_turns", count=turns)]
    if any(message.tool_calls for message in messages):
        calls = sum(len(exchanges(case.conversation.messages)) for case in cases)
        about.append(t("n_model_calls", count=calls))
    instead = comparison.source is None and comparison.source_for(chat) != CHAT
    if instead:
        about.append(t("example_for_short" if chat.memory.messages else "example_instead"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(" · ".join(about), width="content")
        if instead and chat.memory.messages:
            st.button(
                t("use_chat"),
                icon=":material/forum:",
                size="small",
                on_click=setattr,
                args=(comparison, "source", CHAT),
            )
    noted = [notes for case in cases if (notes := case.left_out)]
    if noted:
        said = t("left_out_in", count=len(noted)) if cases[1:] else " ".join(map(told, noted[0]))
        st.caption(f":material/info: {said}")
    if lacking := incomplete(cases):
        st.warning(" ".join(map(told, lacking)), icon=":material/warning:")
    return cases


def in_tabs(view: View, parts: Mapping[str, Callable[[View], None]]) -> None:
    """Only the open tab is drawn. It stays open across pages and languages."""
    comparison, labels = view.visit.comparison, [t(key) for key in parts]
    key = f"compare_tab_{language()}"
    st.session_state.setdefault(key, labels[comparison.tab])
    tabs = st.tabs(labels, key=key, on_change="rerun")
    for number, (tab, part) in enumerate(zip(tabs, parts.values(), strict=True)):
        if tab.open:
            comparison.tab = number
            with tab:
                part(view)


def free_study(visit: Visit) -> Study:
    return visit.comparison.free_study(visit.chat.memory.model, visit.settings.system)


def viewed(
    visit: Visit, cases: list[Case], strategies: list[Strategy], advising: bool = False
) -> View:
    """On the visitor's model if that run has been paid for, and else on the reader."""
    comparison = visit.comparison
    study, paid = free_study(visit), _paid_study(visit)
    with comparison.lock:
        strategies = _run(study, cases, strategies)
        if paid and paid.spent:
            _restore(visit, paid, cases, strategies, ask=not advising)
            study = paid if paid.can_show(cases, [BASELINE, *strategies]) else study
    free_study(visit).forget_old()
    if not strategies:
        st.stop()
    return View(visit, study, cases, strategies, tariff_of(visit, advising or len(cases) > 1))


def tariff_of(visit: Visit, deciding: bool) -> Tariff:
    model = visit.chat.memory.model
    window = context_window(model)
    if is_simulated(model) and deciding:
        # The reader's small window is for demonstrations. A decision needs the real one.
        window = visit.settings.window or window_of(priced_as(model))
    return visit.comparison.tariff(model, window)


def _paid_study(visit: Visit) -> Study | None:
    """With no simulated window, like the reader's: a window only marks where it overflows."""
    writer = visit.choice.beside(visit.comparison.summarizer)
    return visit.comparison.paid_study(visit.choice.model(None), visit.settings.system, writer)


def _state(study: Study, cases: list[Case], strategies: list[Strategy], ask: bool) -> object:
    """All that the work left to do depends on."""
    probes = ((case, *case.probes) for case in cases)
    return study, len(study.spent), ask, *map(key_of, strategies), *probes


def _restore(
    visit: Visit, paid: Study, cases: list[Case], strategies: list[Strategy], ask: bool
) -> None:
    """Take the paid study as far as the kept calls go."""
    comparison, state = visit.comparison, _state(paid, cases, strategies, ask)
    if comparison.restored != state and not comparison.running:
        with kept_only(), suppress(MemoireError):  # a summary is missing
            with_progress(lambda p: paid.run(cases, [BASELINE, *strategies], ask=ask, progress=p))
        comparison.restored = state


def _run(study: Study, cases: list[Case], strategies: list[Strategy]) -> list[Strategy]:
    """Replay them all, and give those that work. Each that fails is said so on the page."""

    def failure(these: list[Strategy]) -> Note | None:
        try:
            with strategy_errors():
                with_progress(lambda p: study.run(cases, [BASELINE, *these], progress=p))
        except MemoireError as error:
            return error.note
        return None

    if failure(strategies) is None:
        return strategies
    working, failed = [], {}
    for strategy in strategies:
        if cause := failure([strategy]):
            failed[name_of(strategy)] = strategy, cause
        else:
            working.append(strategy)
    for name, (strategy, cause) in failed.items():
        partly = name in map(name_of, working)
        title = wording.described(strategy, language()) if partly else strategy_word(name)
        strategy_left_out(title, cause)
    failure(working)  # the study never forgets its latest run
    return working


def paid_run(view: View, *, ask: bool) -> None:
    """No call is made before the click, and the click comes after the forecast."""
    visit, comparison = view.visit, view.visit.comparison
    if job := comparison.running:
        watch(job)
        return
    if comparison.job_of == (view.cases, ask):
        how_it_ended(comparison.job)
    if (study := _paid_study(visit)) is None:
        return
    name = escaped(study.model.name)
    key = _state(study, view.cases, view.strategies, ask), comparison.job
    if key not in comparison.forecasts:
        comparison.forecasts = {key: expected_calls(study, view.cases, view.strategies, ask=ask)}
    if calls := comparison.forecasts[key]:
        too_dear = over_cap(study.model, calls)
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            forecast = escaped(wording.forecast(calls, view.tariff, language()))
            st.markdown(f"{t('run_asks' if ask else 'run_summarizes', model=name)} {forecast}")
            st.button(
                t("run_on", model=name),
                icon=":material/play_arrow:",
                type="primary",
                disabled=bool(too_dear),
                on_click=_start,
                args=(visit, study, view.cases, view.strategies, ask),
            )
        if too_dear:
            st.warning(too_dear)
    spending(study.keeping, view.tariff)


def _start(
    visit: Visit, study: Study, cases: Sequence[Case], strategies: Sequence[Strategy], ask: bool
) -> None:
    comparison = visit.comparison
    if not comparison.running:
        comparison.job_of = cases, ask
        comparison.job = RunJob(
            lambda progress: study.run(cases, strategies, ask=ask, progress=progress)
        )
