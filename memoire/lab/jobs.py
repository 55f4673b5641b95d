"""Cut the trials that are still to run into jobs for workers, and gather what they send back."""

from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, field

from memoire.errors import MemoireError
from memoire.lab.probes import Outcome
from memoire.lab.replayer import Replayer, Tools
from memoire.lab.trial import Case, Packed
from memoire.lab.workers import CORES_FAILED, Cores, Parcel, finished
from memoire.models.base import Model, priced_as
from memoire.strategies import is_built_in, key_of
from memoire.strategies.base import Strategy
from memoire.strategies.checks import strategy_errors
from memoire.text.tokens import tokenizer_for

_STEPS_A_JOB = 500
_WORTH_PROCESSES = 6000
"""The calls and probes that take longer to replay than processes take to start."""

Result = tuple[Packed, list[Outcome], int]
"""A trial's steps, the outcome of each probe, and its largest request."""


@dataclass
class Job:
    """All that a worker needs to run some conversations under the settings of one class."""

    setup: tuple[Model, Model | None, str, Tools | None]
    """The arguments of its `Replayer`."""
    tokenizer: str
    strategies: Parcel
    trials: list[tuple[Case, int]] = field(default_factory=list)
    """Each conversation, with the place among the strategies of one to run on it."""
    size: int = 0


def planned(
    replayer: Replayer,
    sizes: Mapping[Case, int],
    strategies: Sequence[Strategy],
    lacks: Callable[[Case, Strategy], bool],
) -> list[Job]:
    """The largest first. One class's settings stay together, since they share an index."""
    setup = replayer.model, replayer.summarizer, replayer.system, replayer.tools
    tokenizer, jobs = tokenizer_for(priced_as(replayer.model)).name, []
    unique = {key_of(strategy): strategy for strategy in strategies}.values()
    for kind in dict.fromkeys(map(type, unique)):
        family, job = [each for each in unique if type(each) is kind], None
        for case, size in sizes.items():
            if wanted := [(case, n) for n, each in enumerate(family) if lacks(case, each)]:
                if job is None or job.size >= _STEPS_A_JOB:
                    jobs.append(job := Job(setup, tokenizer, Parcel(family)))
                job.trials += wanted
                job.size += size * len(wanted)
    return sorted(jobs, key=lambda job: -job.size)


def results(
    workers: Executor | Cores, jobs: Sequence[Job]
) -> Generator[list[tuple[Case, Strategy, Result]], None, None]:
    """Those that have just come back, several times a second. Some may never come."""
    failures: tuple[type[Exception], ...] = ()
    executor: Executor | Cores | None = workers
    if isinstance(executor, Cores):
        # Unasked, we move no user's strategy: it may count on the state of its process.
        jobs = [job for job in jobs if is_built_in(job.strategies.content[0])]
        large = len(jobs) > 1 and sum(job.size for job in jobs) >= _WORTH_PROCESSES
        executor, failures = executor.executor(start=large), CORES_FAILED
    if executor is None:
        return
    with suppress(*failures), closing(finished(executor, _work, jobs)) as ended:
        for done in ended:
            yield [
                (case, job.strategies.content[place], result)
                for job, found in done
                for (case, place), result in zip(job.trials, found, strict=False)
            ]


def _work(job: Job) -> list[Result]:
    """In a worker. It stops at a failure, which the caller meets in turn, with a traceback."""
    replayer, strategies = Replayer(*job.setup), job.strategies.content
    found: list[Result] = []
    # A worker that has no vocabulary would count other tokens.
    if strategies and tokenizer_for(priced_as(replayer.model)).name == job.tokenizer:
        with suppress(MemoireError), strategy_errors():
            for case, place in job.trials:
                trial = replayer.replayed(case, strategies[place], lambda: None)
                replayer.probe(case, trial, ask=False, step=lambda: None)
                trial.close(keep_steps=False)
                assert trial.packed
                outcomes = [trial.outcomes[probe] for probe in case.probes]
                found.append((trial.packed, outcomes, trial.largest))
    return found
