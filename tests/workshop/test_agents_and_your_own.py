import os
import re
import shlex
import subprocess
import sys

import pytest

from memoire import Reader
from memoire.lab import display
from memoire.words import LANGUAGES
from memoire.workshop import LESSONS, your_own
from memoire.workshop.lesson import Setup
from tests.outside import ROOT

ONLY_THE_USER = """
        past = turn.transcript
        return Selection(kept=[i for i in range(len(past)) if past[i].role == "user"])
"""


def run(name, language, **knobs):
    return LESSONS[name].run(Setup(language, Reader(), LESSONS[name].defaults() | knobs))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_window_loses_the_id_until_everything_fits(language):
    budgets = LESSONS["agents"].knobs["max_tokens"].options
    outcomes = [run("agents", language, max_tokens=budget).outcome for budget in budgets]
    assert outcomes == ["prune_only", "prune_only", "prune_only", "both"]
    window, prune = run("agents", language).data.requests
    assert prune.tokens < window.tokens


def ranking_in(clone):
    line = your_own.command(your_own.PYTHONS["macOS, Linux"], 600)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(shlex.split(line), cwd=clone, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return re.findall(r"^\d\. (\w+).*: (\d+) of \d+, (\S+)$", done.stdout.decode(), re.M)


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_command_ranks_the_starter_as_the_page_does_and_the_hint_wins(language, tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    for name, data in your_own.downloads(language).items():
        (tmp_path / name).write_bytes(data)
    shown = [
        (
            type(row.strategy).__name__,
            str(row.probes_kept),
            display.dollars(row.cost_per_1000, "en"),
        )
        for row in run("your-own", language).data
    ]
    assert ranking_in(tmp_path) == shown
    assert shown[0][0] != "Mine"

    mine = tmp_path / your_own.STARTER_FILE
    opening, signature, _ = mine.read_text().partition("-> Selection:")
    mine.write_text(opening + signature + ONLY_THE_USER)
    assert ranking_in(tmp_path)[0][0] == "Mine"
