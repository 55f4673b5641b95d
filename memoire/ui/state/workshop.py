"""Where a visitor stands in the Workshop, and how an experiment is run for them."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.lab.job import Job
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.strategies import name_of
from memoire.ui.state.outbox import new_token
from memoire.ui.state.settings import Settings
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
    forecast: tuple[object, Ledger] | None = None
    job: Job[None] | None = None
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
    seat: str = field(default_factory=new_token)
    """The secret by which a room knows this visitor."""
    room: str = ""
    """The code of the room that they are in. It follows them from page to page."""
    followed: object = None
    """Where the trainer was, when this learner last went along."""
    resets: dict[object, int] = field(default_factory=dict)
    challenge: Settings = field(default_factory=Settings)
    refusal: Note | None = None
    """Why the room refused their last click."""

    @property
    def experiment(self) -> str:
        """The lesson under its present settings: what a room's predictions are about."""
        return f"{self.lesson} {vars(self.attempt.knobs)}"

    @property
    def attempt(self) -> Attempt:
        fresh = Attempt(SimpleNamespace(**LESSONS[self.lesson].defaults()))
        return self.attempts.setdefault(self.lesson, fresh)


def expected_calls(lesson: Lesson[Any], setup: Setup, client: Client) -> Ledger:
    return client.forecast(lambda rehearsal: lesson.run(replace(setup, model=rehearsal)))


def failures(lesson: Lesson[Any], setup: Setup) -> dict[str, Note]:
    """Which of the user's own strategies fail in this experiment, by name, and why."""
    found = {}
    for strategy in setup.own:
        try:
            expected_calls(lesson, replace(setup, own=[strategy]), Client.of(setup.model))
        except MemoireError as error:
            found[name_of(strategy)] = error.note
    return found
