"""Where a visitor stands in the Workshop, and how an experiment is run for them."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.lab.forecast import dry
from memoire.lab.kept import Keeping
from memoire.models.base import Usage
from memoire.strategies import name_of
from memoire.ui.state.runs import RunJob
from memoire.workshop import LESSONS
from memoire.workshop.lesson import Lesson, Result, Setup


@dataclass
class Attempt:
    knobs: SimpleNamespace
    prediction: str | None = None
    judged_on: Setup | None = None
    """The one experiment that the prediction was made for, once it has run."""
    started: bool = False
    setup: Setup | None = None
    result: Result[Any] | None = None
    """That of `setup`."""
    forecast: tuple[object, list[Usage]] | None = None
    job: RunJob | None = None
    failed: dict[str, dict[str, Note]] = field(default_factory=dict)
    """For each position of the knobs, the strategies that are left out of it."""

    @property
    def left_out(self) -> dict[str, Note]:
        return self.failed.setdefault(repr(self.knobs), {})


@dataclass
class WorkshopState:
    lesson: str = next(iter(LESSONS))
    shown: str = lesson
    """The lesson as the last run had it."""
    attempts: dict[str, Attempt] = field(default_factory=dict)

    @property
    def attempt(self) -> Attempt:
        fresh = Attempt(SimpleNamespace(**LESSONS[self.lesson].defaults()))
        return self.attempts.setdefault(self.lesson, fresh)


def expected_calls(lesson: Lesson[Any], setup: Setup, model: Keeping) -> list[Usage]:
    rehearsal = dry(model)
    with rehearsal.run():
        lesson.run(replace(setup, model=rehearsal))
    return rehearsal.spent


def failures(lesson: Lesson[Any], setup: Setup) -> dict[str, Note]:
    """Which of the user's own strategies fail in this experiment, by name, and why."""
    found = {}
    for strategy in setup.own:
        try:
            expected_calls(lesson, replace(setup, own=[strategy]), Keeping(setup.model))
        except MemoireError as error:
            found[name_of(strategy)] = error.note
    return found
