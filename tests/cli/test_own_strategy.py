import json
import os
import re
import subprocess
import sys

import pytest

from memoire import Conversation, Probe
from memoire.cli import main
from memoire.formats import native
from tests.cli.test_command import TRIP, printed
from tests.fakes import chatter
from tests.outside import ROOT

PROBE = Probe("How did it begin?", None, [0])
MINE = """from memoire import Selection

class Tail:
    def __init__(self, max_tokens=700, tail=2):
        self.max_tokens, self.tail = max_tokens, tail

    def select(self, turn):
        print("Selecting")
        return Selection(kept=range(len(turn.transcript))[-self.tail :])

class Raises:
    def select(self, turn):
        return 1 / 0

class TooFar:
    def select(self, turn):
        return Selection(kept=[99])
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path / "mine.py"


@pytest.mark.slow
def test_the_manuals_strategy_is_compared_and_advised_as_it_stands(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    manual = (ROOT / "docs/library.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "mine.py").write_text(next(b for b in blocks if "class FirstAndLast" in b))
    (tmp_path / "chat.json").write_bytes(native.write(Conversation("", chatter(60), [PROBE])))
    own = "chat.json", "--strategy", "mine.py:FirstAndLast"
    table = python("-m", "memoire", "compare", *own).partition("\nStrategy")[2].splitlines()[1:6]
    assert [line.split()[0] for line in table] == "Full Window Summary Recall FirstAndLast".split()
    advice = json.loads(python("-m", "memoire", "advise", *own, "--keep", "0.1", "--json"))
    assert advice["recommended"]["name"] == "firstandlast"
    assert "from mine import FirstAndLast" in advice["python"]
    assert python("-c", advice["python"])


def test_its_defaults_hold_unless_an_option_is_given(capsys, mine):
    def rows(settings, *options):
        report = printed(capsys, "compare", TRIP, "--strategy", f"{mine}:Tail{settings}", *options)
        return [(row["name"], row.get("max_tokens")) for row in report["strategies"]]

    assert rows("")[3:] == [("recall", 1200), ("tail", 700)]
    assert rows(":tail=4", "--max-tokens", 900)[3:] == [("recall", 900), ("tail:tail=4", 900)]
    assert rows("", "--strategy", "full") == [("tail", 700), ("full", None)]


@pytest.mark.parametrize("command", ["compare", "advise"])
@pytest.mark.parametrize(("name", "line"), [("Raises", 13), ("TooFar", 16)])
def test_a_failing_strategy_is_one_line_with_its_place(capsys, mine, command, name, line):
    assert main([command, TRIP, "--strategy", f"{mine}:{name}"]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert f"mine.py, line {line}" in err


def test_the_app_starts_only_once_its_strategies_are_loaded(capsys, mine, monkeypatch):
    started = []
    monkeypatch.setattr(
        "memoire.ui.hosting.launch.launch", lambda *_, strategies, **__: started.extend(strategies)
    )
    assert main(["app", "--strategy", f"{mine}:Missing"]) == 2
    assert main(["app", "--strategy", f"{mine}:Tail", "--strategy", f"{mine}:Tail:tail=3"]) == 2
    assert (started, capsys.readouterr().err.count("\n")) == ([], 2)
    assert main(["app", "--strategy", f"{mine}:Tail:tail=3"]) == 0
    assert [strategy.tail for strategy in started] == [3]
