"""Where a visitor stands in the Workshop, and how an experiment is run for them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.lab.forecast import DryRun
from memoire.lab.study import Progress
from memoire.models.base import Model, Request, Usage, context_window, priced_as
from memoire.models.calls import Metered
from memoire.strategies import name_of
from memoire.workshop import LESSONS
from memoire.workshop.lesson import Lesson, Result, Setup


@dataclass
class Attempt:
    knobs: SimpleNamespace
    prediction: str | None = None
    started: bool = False
    setup: Setup | None = None
    result: Result[Any] | None = None
    """That of `setup`."""
    forecast: tuple[Setup, list[Usage]] | None = None
    failed: dict[str, dict[str, Note]] = field(default_factory=dict)
    """For each position of the knobs, the strategies that are left out of it."""

    @property
    def left_out(self) -> dict[str, Note]:
        return self.failed.setdefault(repr(self.knobs), {})


@dataclass
class WorkshopState:
    lesson: str = next(iter(LESSONS))
    in_address: str | None = None
    attempts: dict[str, Attempt] = field(default_factory=dict)

    @property
    def attempt(self) -> Attempt:
        fresh = Attempt(SimpleNamespace(**LESSONS[self.lesson].defaults()))
        return self.attempts.setdefault(self.lesson, fresh)


class Counted:
    """A model that tells of each call, before it is made."""

    def __init__(
        self, model: Model, progress: Progress = lambda _: None, expected: int = 1
    ) -> None:
        self.name, self.priced_as = model.name, priced_as(model)
        self.context_window = context_window(model)
        self.spent: list[Usage] = []
        self._model, self._progress, self._expected = model, progress, expected

    def stream(self, request: Request) -> Iterator[str | Usage]:
        self._progress(len(self.spent) / self._expected)
        metered = Metered(self._model, request)
        yield from metered
        assert metered.call is not None
        self.spent.append(metered.call.usage)
        yield metered.call.usage


def expected_calls(lesson: Lesson[Any], setup: Setup) -> list[Usage]:
    model = Counted(DryRun.of(setup.model))
    lesson.run(replace(setup, model=model))
    return model.spent


def failures(lesson: Lesson[Any], setup: Setup) -> dict[str, Note]:
    """Which of the user's own strategies fail in this experiment, by name, and why."""
    found = {}
    for strategy in setup.own:
        try:
            expected_calls(lesson, replace(setup, own=[strategy]))
        except MemoireError as error:
            found[name_of(strategy)] = error.note
    return found
