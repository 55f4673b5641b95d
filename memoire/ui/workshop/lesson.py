"""The steps that every lesson has: predict, run, see, read the code, go on."""

from dataclasses import replace
from typing import Any

import streamlit as st

from memoire.errors import MemoireError
from memoire.lab import display
from memoire.lab.job import Job
from memoire.models.base import is_simulated
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.reader import Reader
from memoire.strategies import name_of
from memoire.text.tokens import priced_as
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.settings import Settings, settings_in
from memoire.ui.state.visit import Visit, bound
from memoire.ui.state.workshop import Attempt, WorkshopState, expected_calls, failures
from memoire.ui.widgets.frame import page
from memoire.ui.widgets.progress import how_it_ended, over_cap, spending, watch
from memoire.ui.widgets.text import (
    escaped,
    figure,
    language,
    strategy_left_out,
    strategy_word,
    t,
    told,
)
from memoire.words import catalogue
from memoire.workshop import LESSONS
from memoire.workshop.lesson import Lesson, Result, Setup


def lesson_picker(workshop: WorkshopState) -> Lesson[Any]:
    """Each lesson has its own address, by name or by number."""
    named = st.query_params.get("lesson")
    # A click wins over the address that it carries, which may predate the click before it.
    clicked = workshop.lesson != workshop.shown
    if not clicked:
        numbered = {str(number): name for number, name in enumerate(LESSONS, start=1)}
        workshop.lesson = named if named in LESSONS else numbered.get(named or "", workshop.lesson)
    titles = {name: _title(name) for name in LESSONS}
    st.radio(
        t("lessons"), list(titles), format_func=titles.__getitem__, **bound(workshop, "lesson")
    )
    if clicked or (named or next(iter(LESSONS))) != workshop.lesson:
        st.query_params["lesson"] = workshop.lesson
    workshop.shown = workshop.lesson
    return LESSONS[workshop.lesson]


def _title(name: str) -> str:
    return f"{list(LESSONS).index(name) + 1}\\. {t(f'{LESSONS[name].key}_title')}"


def introduction(visit: Visit, lesson: Lesson[Any]) -> Setup:
    attempt = visit.workshop.attempt
    model = visit.choice.model(None)
    model = Reader(priced_as=priced_as(model)) if is_simulated(model) else model
    own = [s for s in visit.settings.own_strategies() if name_of(s) not in attempt.left_out]
    setup = Setup(language(), model, dict(vars(attempt.knobs)), own)
    if attempt.judged_on not in (None, setup):
        attempt.prediction = attempt.judged_on = None
    result_shows = attempt.setup == setup or (attempt.started and is_simulated(model))
    st.header(_title(visit.workshop.lesson), anchor=False)
    st.markdown(t(f"{lesson.key}_intro", **setup.knobs))
    with st.container(border=True, horizontal=True, key="lesson"):
        for name, knob in lesson.knobs.items():
            labels = {option: _option(name, option) for option in knob.options}
            st.segmented_control(
                t(f"knob_{name}"),
                list(labels),
                format_func=labels.__getitem__,
                required=True,
                wrap=True,
                **bound(attempt.knobs, name, f"{lesson.key}_{name}"),
            )
        choices = {choice: prediction_word(choice) for choice in lesson.predictions_for(setup)}
        st.radio(
            f"**{t('predict')}** {t(f'{lesson.key}_predict')}",
            list(choices),
            index=None,
            format_func=choices.__getitem__,
            horizontal=True,
            disabled=result_shows,
            **bound(attempt, "prediction", f"{lesson.key}_prediction"),
        )
    for name, cause in attempt.left_out.items():
        strategy_left_out(strategy_word(name), cause)
    return setup


def _option(knob: str, option: object) -> str:
    if isinstance(option, int):
        return figure(option / 100, ".0%") if knob == "keep" else figure(option)
    if option in offered_strategies():
        return strategy_word(str(option))
    return t(f"option_{option}") if f"option_{option}" in catalogue() else str(option)


def prediction_word(choice: str) -> str:
    known = choice in offered_strategies()
    return escaped(strategy_word(choice)) if known else t(f"predict_{choice}")


def experiment(visit: Visit, lesson: Lesson[Any], setup: Setup) -> Result[Any] | None:
    """If one of the user's own strategies fails in it, it runs again without that one."""
    try:
        return _experiment(visit, lesson, setup)
    except MemoireError:
        if not (found := failures(lesson, setup)):
            raise
        visit.workshop.attempt.left_out.update(found)
        st.rerun()


def _experiment(visit: Visit, lesson: Lesson[Any], setup: Setup) -> Result[Any] | None:
    """Once started, a free experiment follows its settings. A paid one waits for each click."""
    attempt, comparison = visit.workshop.attempt, visit.comparison
    if attempt.job and attempt.job.running:
        watch(attempt.job)
        return None
    paid = None if is_simulated(setup.model) else comparison.client(setup.model)
    calls = Ledger()
    if attempt.setup != setup and paid:
        state = setup, len(paid.ledger), attempt.job, paid.price
        if not attempt.forecast or attempt.forecast[0] != state:
            attempt.forecast = state, expected_calls(lesson, setup, paid)
        calls = attempt.forecast[1]
    if attempt.setup != setup and attempt.started and not calls:
        with st.spinner(t("experiment_running")):
            attempt.result = lesson.run(replace(setup, model=paid.cached_only()) if paid else setup)
            attempt.setup = setup
    if attempt.setup != setup:
        how_it_ended(attempt.job)
        too_dear = over_cap(setup.model, calls)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                t("run_experiment"),
                type="primary",
                icon=":material/play_arrow:",
                disabled=bool(too_dear),
                on_click=_start,
                args=(attempt, lesson, setup, paid, len(calls)),
            )
            if calls:
                forecast = escaped(display.forecast(calls, language()))
                st.caption(f"{t('answered_by', model=escaped(setup.model.name))} {forecast}")
        if too_dear:
            st.warning(too_dear)
    if paid:
        spending(paid)
    return attempt.result if attempt.setup == setup else None


def _start(
    attempt: Attempt, lesson: Lesson[Any], setup: Setup, paid: Client | None, calls: int
) -> None:
    attempt.started = True
    if not (paid and calls) or (attempt.job and attempt.job.running):
        return

    def work(_: Job[None]) -> None:
        attempt.result, attempt.setup = lesson.run(replace(setup, model=paid)), setup

    attempt.job = Job(work, watched=True, calls=calls)


def finding(visit: Visit, result: Result[Any]) -> None:
    attempt = visit.workshop.attempt
    prediction, attempt.judged_on = attempt.prediction, attempt.setup
    right = prediction == result.outcome
    opening = t("predicted_right" if right else "predicted_wrong") if prediction else ""
    text = f"{opening} **{prediction_word(result.outcome)}** · {told(result.finding)}"
    (st.success if right else st.info)(text, icon=f":material/{'check' if right else 'science'}:")


def _open_in_chat(visit: Visit, result: Result[Any], title: str) -> None:
    """Under the lesson's settings, and the defaults for the rest."""
    visit.settings = settings = Settings(lang=language())
    wanted = result.settings
    strategy = wanted.get("strategy", settings.strategy)
    its_own = {name: wanted[name] for name in settings_in(strategy) if name in wanted}
    vars(settings).update({name: wanted[name] for name in wanted if name not in its_own})
    settings.choose(strategy, **its_own)
    visit.open(replace(result.conversation, title=title), example=True)
    visit.chat.memory.log.add_summaries(result.summaries)


def conclusion(visit: Visit, lesson: Lesson[Any], setup: Setup, result: Result[Any]) -> None:
    st.markdown(f":material/lightbulb: {t(f'{lesson.key}_moral')}")
    with st.container(horizontal=True):
        if st.button(t("open_in_chat"), icon=":material/forum:"):
            _open_in_chat(visit, result, t(f"{lesson.key}_title"))
            st.switch_page(page("chat"))
        for following in list(LESSONS)[list(LESSONS).index(visit.workshop.lesson) + 1 :][:1]:
            st.button(
                t("next_lesson"),
                icon=":material/arrow_forward:",
                type="primary",
                on_click=setattr,
                args=(visit.workshop, "lesson", following),
            )
    st.subheader(t("the_code"), anchor=False)
    codes = {"Mémoire": lesson.code(setup), "LangChain": lesson.code(setup, "langchain")}
    shown = {library: code for library, code in codes.items() if code}
    for column, (library, code) in zip(st.columns(len(shown)), shown.items(), strict=True):
        column.caption(library)
        column.code(code, wrap_lines=True)
