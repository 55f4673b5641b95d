"""Replay the conversations with the reader, and offer the same run on the visitor's model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.lab import display
from memoire.lab.bill import Tariff
from memoire.lab.caveats import incomplete
from memoire.lab.goal import Goal
from memoire.lab.job import Job
from memoire.lab.probes import Case
from memoire.lab.replay import Replay
from memoire.lab.replayer import Progress, Replayer
from memoire.lab.report import Report, not_replayed
from memoire.lab.search import search
from memoire.lab.steps import exchanges
from memoire.models.base import context_window, is_simulated
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.models.prices import input_limit, price_of, window_of
from memoire.reader import Reader
from memoire.strategies import BASELINE, key_of, name_of
from memoire.strategies.base import Strategy
from memoire.strategies.failures import strategy_errors
from memoire.text.tokens import priced_as
from memoire.ui.state import saved
from memoire.ui.state.comparison import CHAT
from memoire.ui.state.visit import Visit
from memoire.ui.widgets import palette
from memoire.ui.widgets.loading import unread_warning
from memoire.ui.widgets.progress import how_it_ended, over_cap, spending, watch, with_progress
from memoire.ui.widgets.text import escaped, language, strategy_left_out, strategy_word, t, told


@dataclass(frozen=True)
class View:
    """A report, and the visitor who is looking at it."""

    visit: Visit
    replayer: Replayer
    report: Report

    @property
    def cases(self) -> list[Case]:
        return self.report.cases

    @property
    def strategies(self) -> list[Strategy]:
        return [row.strategy for row in self.report.rows]

    @property
    def replays(self) -> list[Replay]:
        """Each column's, of the first conversation."""
        return [row.replays[0] for row in self.report.rows]

    @property
    def labels(self) -> list[str]:
        """A strategy's name alone, unless another column has it too."""
        names = [name_of(strategy) for strategy in self.strategies]
        return [
            display.described(strategy, language())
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
    while comparison.written:
        case, written = comparison.written.pop(0)
        case.take_written(written)
        if case in cases:
            keep_probes(case, visit)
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
    # Where a log has usage, the line of what was paid counts the calls.
    if any(m.tool_calls for m in messages) and not any(case.has_usage for case in cases):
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
    if notes := not_replayed(cases):
        st.caption(f":material/info: {' '.join(map(told, notes))}")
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


def free_replayer(visit: Visit, cases: list[Case]) -> Replayer:
    """The reader's, with no window: a replay goes on past an overflow."""
    reader = Reader(priced_as=priced_as(visit.comparison.priced(visit.chat.memory.model, cases)))
    return visit.comparison.replayer(reader, visit.comparison.system_for(visit.chat, cases))


def paid_replayer(visit: Visit, cases: list[Case]) -> Replayer | None:
    """With no simulated window either: a window only marks where it overflows."""
    model, writer = visit.choice.model(None), visit.choice.beside(visit.comparison.summarizer)
    if is_simulated(model):
        return None
    return visit.comparison.replayer(model, visit.comparison.system_for(visit.chat, cases), writer)


def tariff_of(visit: Visit, cases: list[Case]) -> Tariff:
    """A verdict needs the priced model's window, not the reader's small one."""
    comparison, in_force = visit.comparison, visit.chat.memory.model
    model = comparison.priced(in_force, cases)
    name = priced_as(model)
    window = input_limit(name, window_of(name) if is_simulated(model) else context_window(model))
    tariff = comparison.tariff(model, visit.settings.window or window)
    as_listed = tariff.price == price_of(name) and not visit.settings.window
    return replace(tariff, follows_log=model is not in_force and as_listed)


def viewed(
    visit: Visit, cases: list[Case], strategies: list[Strategy], goal: Goal | None = None
) -> View:
    """On the visitor's model if that run has been paid for, and else on the reader.

    With a `goal`, the strategies are those that advice has searched for it.
    """
    comparison = visit.comparison
    replayer = free = free_replayer(visit, cases)
    paid = paid_replayer(visit, cases)
    with comparison.lock:
        strategies = run_those_that_work(free, cases, strategies)
        if not strategies:
            st.stop()
        if paid and paid.setup.ledger:
            _restore(visit, paid, cases, strategies, ask=goal is None)
            replayer = paid if paid.can_show(cases, [BASELINE, *strategies]) else free
        title = t("n_conversations", count=len(cases)) if cases[1:] else cases[0].conversation.title
        report = replayer.report(
            title or t("source_chat"), cases, strategies, tariff_of(visit, cases)
        )
        free.forget_old()
    problems = [note for upload in comparison.uploads for note in upload.problems]
    report = replace(report, goal=goal or Goal(), searched=goal is not None, problems=problems)
    return View(visit, replayer, report)


def searched(visit: Visit, cases: list[Case]) -> list[Strategy]:
    """The settings that advice tries, once the reader has replayed them."""
    comparison, replayer = visit.comparison, free_replayer(visit, cases)

    def run(strategies: Sequence[Strategy], progress: Progress) -> None:
        try:
            replayer.run(cases, strategies, progress=progress)
        except MemoireError:
            for strategy in strategies:
                with suppress(MemoireError):  # `viewed` names those that fail
                    replayer.run(cases, [strategy], progress=progress)

    find = partial(search, replayer, cases, tariff_of(visit, cases), comparison.goal)
    found: list[Strategy] = []
    with comparison.lock:
        with_progress(
            lambda p: found.extend(find(visit.settings.own_strategies(), run=run, progress=p))
        )
    return found


def with_advice(view: View) -> View:
    """The same columns, under the verdict that the Advice page gives."""
    visit, cases, tariff = view.visit, view.cases, view.report.tariff
    found, free = searched(visit, cases), free_replayer(visit, cases)
    source = view.replayer if view.replayer.can_show(cases, found) else free
    tried = [source.row(cases, each, tariff) for each in found if source.can_show(cases, [each])]
    return replace(view, report=replace(view.report, tried=tried, goal=visit.comparison.goal))


def _state(replayer: Replayer, cases: list[Case], strategies: list[Strategy], ask: bool) -> object:
    """All that the work left to do depends on."""
    probes = ((case, *case.probes) for case in cases)
    return replayer, len(replayer.setup.ledger), ask, *map(key_of, strategies), *probes


def _restore(
    visit: Visit, paid: Replayer, cases: list[Case], strategies: list[Strategy], ask: bool
) -> None:
    """Take the paid replays as far as the cached calls go."""
    comparison, state = visit.comparison, _state(paid, cases, strategies, ask)
    if comparison.restored != state and not comparison.running:
        run = partial(paid.run, cases, [BASELINE, *strategies], ask=ask, cached_only=True)
        with suppress(MemoireError):  # a summary is missing
            with_progress(lambda progress: run(progress=progress))
        comparison.restored = state


def run_those_that_work(
    replayer: Replayer, cases: list[Case], strategies: list[Strategy]
) -> list[Strategy]:
    """Replay them all, and give those that work. Each that fails is said so on the page."""

    def failure(these: list[Strategy]) -> Note | None:
        try:
            with strategy_errors():
                with_progress(lambda p: replayer.run(cases, [BASELINE, *these], progress=p))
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
        title = display.described(strategy, language()) if partly else strategy_word(name)
        strategy_left_out(title, cause)
    failure(working)  # the replayer never forgets its latest run
    return working


def paid_run(view: View, *, ask: bool) -> None:
    comparison, cases, strategies = view.visit.comparison, view.cases, view.strategies
    if job := comparison.running:
        watch(job)
        return
    if comparison.job_of == (cases, ask):
        how_it_ended(comparison.job)
    if (paid := paid_replayer(view.visit, cases)) is None:
        return

    client = Client.of(paid.setup.model)
    name = escaped(client.name)
    offer(
        view.visit,
        client,
        t("run_asks" if ask else "run_summarizes", model=name),
        t("run_on", model=name),
        of=(cases, ask),
        state=_state(paid, cases, strategies, ask),
        forecast=lambda: paid.forecast(cases, strategies, ask),
        work=lambda job: paid.run(cases, strategies, ask=ask, progress=job.progress),
    )
    spending(client)


def offer(
    visit: Visit,
    client: Client,
    sentence: str,
    label: str,
    *,
    of: object,
    state: object,
    forecast: Callable[[], Ledger],
    work: Callable[[Job[None]], None],
) -> None:
    """Paid work, after its forecast. That is made again only when its `state` has changed."""
    comparison = visit.comparison

    def start() -> None:
        if not comparison.running:
            comparison.job_of, comparison.job = of, Job(work, watched=True)

    key = state, comparison.job, client.price
    if comparison.forecasts.get(label, (None,))[0] != key:
        comparison.forecasts[label] = key, forecast()
    if calls := comparison.forecasts[label][1]:
        too_dear = over_cap(client, calls)
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"{sentence} {escaped(display.forecast(calls, language()))}")
            icon = ":material/play_arrow:"
            st.button(label, icon=icon, type="primary", disabled=bool(too_dear), on_click=start)
        if too_dear:
            st.warning(too_dear)


def keep_probes(case: Case, visit: Visit) -> None:
    """The chat's own are saved and exported with it."""
    chat, source = visit.chat, visit.comparison.source_for(visit.chat)
    if source != CHAT:  # or an example would give way to the chat, at its first message
        visit.comparison.source = source
    else:
        chat.probes = case.conversation.probes
        with suppress(MemoireError):  # tried again whenever the chat is shown
            saved.describe(chat)
