"""Your own strategy: the starter file, ranked beside ours, and the command that ranks it again.

Only the starter that ships is run here. What a learner makes of it runs on their own machine.
"""

import inspect
from functools import cache

from memoire.errors import Note
from memoire.formats import native
from memoire.lab.comparing import compare
from memoire.lab.examples import example
from memoire.lab.rows import Row, ranked
from memoire.strategies import is_built_in, name_of, settings_of
from memoire.workshop import starter
from memoire.workshop.lesson import Knob, Lesson, Result, Setup

STARTER_FILE, EXAMPLE_FILE = "mine.py", "trip.json"
PYTHONS = {"macOS, Linux": ".venv/bin/python", "Windows": r".venv\Scripts\python"}
"""Where start.py puts it, from the folder of the clone."""


def downloads(language: str) -> dict[str, bytes]:
    return {
        STARTER_FILE: inspect.getsource(starter).encode(),
        EXAMPLE_FILE: native.write(example("trip", language)),
    }


def command(python: str, budget: int) -> str:
    options = f"--strategy {STARTER_FILE}:Mine --max-tokens {budget}"
    return f"{python} -m memoire compare {EXAMPLE_FILE} {options}"


def to_beat(ranking: list[Row]) -> Row:
    return next(row for row in ranking if is_built_in(row.strategy))


@cache
def _ranking(language: str, budget: int) -> list[Row]:
    """With the command's own model and prices, whatever the sidebar says, so that both agree."""
    return ranked(compare(example("trip", language), starter.Mine(budget), max_tokens=budget).rows)


def run(setup: Setup) -> Result[list[Row]]:
    ranking = _ranking(setup.language, setup.knobs["max_tokens"])
    mine = next(row for row in ranking if not is_built_in(row.strategy))
    kept, lost, best = mine.probes_kept, mine.probes - mine.probes_kept, to_beat(ranking).strategy
    rank = ranking.index(mine) + 1
    return Result(
        "all_facts" if not lost else "most_facts" if kept > lost else "few_facts",
        Note("your_own_found", count=kept, total=mine.probes, rank=rank, among=len(ranking)),
        ranking,
        example("trip", setup.language),
        settings_of(best) | {"strategy": name_of(best)},
        printed=[f"{type(row.strategy).__name__} keeps {row.probes_kept} facts" for row in ranking],
    )


LESSON = Lesson(
    "your_own",
    {"max_tokens": Knob((400, 600, 800), 600)},
    ("all_facts", "most_facts", "few_facts"),
    run,
)
