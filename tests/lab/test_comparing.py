import json
import subprocess
import sys

import pytest

from memoire import (
    Conversation,
    MemoireError,
    Probe,
    Selection,
    Window,
    advise,
    compare,
    read_conversations,
)
from memoire.lab.snippet import snippet
from memoire.strategies.loading import load
from tests.cli.test_command import TRIP, printed
from tests.fakes import chatter


def names(result):
    return [row["name"] for row in result.to_json()["strategies"]]


def test_the_functions_give_what_the_command_prints_and_print_nothing(capsys):
    compared = compare(TRIP, ["full", "window:k=4"], max_tokens=600, no_cache=True).to_json()
    advised = advise(read_conversations(TRIP), keep=0.5, price_as="gpt-4o").to_json()
    assert capsys.readouterr() == ("", "")
    options = "--strategy full --strategy window:k=4 --max-tokens 600 --no-cache".split()
    assert compared == printed(capsys, "compare", TRIP, *options)
    assert advised == printed(capsys, "advise", TRIP, "--keep", 0.5, "--price-as", "gpt-4o")
    assert {type(reason) for reason in advised["reasons"]} == {str}


def test_objects_keep_their_settings_and_each_has_a_row():
    [trip] = read_conversations(TRIP)
    result = compare(trip, [Window(max_tokens=300), Window(), "recall"], max_tokens=500)
    assert names(result) == ["window", "window (2)", "recall"]
    assert [row["max_tokens"] for row in result.to_json()["strategies"]] == [300, 1200, 500]
    assert compare([trip, trip], "full").to_json()["title"] == "2 conversations"


def test_a_setting_does_not_take_the_place_of_a_figure():
    class Odd:
        def __init__(self, name="x", cost=7, most=float("inf")):
            self.name, self.cost, self.most = name, cost, most

        def select(self, turn):
            return Selection()

    for result in (compare(TRIP, Odd()), advise(TRIP, Odd())):
        rows = json.loads(json.dumps(result.to_json(), allow_nan=False))["strategies"]
        [row] = [row for row in rows if row["name"] == "odd"]
        assert (row["setting_name"], row["setting_cost"]) == ("x", 7)
        assert 0 < row["cost"] < 1


@pytest.mark.parametrize(
    "call",
    [
        lambda: compare([]),
        lambda: compare([{"role": "user"}]),
        lambda: compare(Conversation("", [{"role": "user"}])),
        lambda: compare(Conversation("", chatter(2), [Probe("Who?", None, [2])])),
        lambda: compare(TRIP, [Window]),
        lambda: compare(TRIP, 3),
        lambda: compare(TRIP, "full", max_tokens=0),
        lambda: compare(TRIP, model=3),
        lambda: advise(TRIP, keep=90),
    ],
)
def test_a_bad_argument_is_refused(call):
    with pytest.raises(MemoireError):
        call()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name"), [("mine.py", "Mine"), ("it's-mine.py", "Mine"), ("test.py", "Memory")]
)
def test_the_python_for_a_users_strategy_runs_from_any_folder(tmp_path, file, name):
    (tmp_path / file).write_text(
        "from memoire import Selection\n"
        f"class {name}:\n"
        "    def __init__(self, word='', most=1.0): self.given = word, most\n"
        "    def select(self, turn): return Selection()\n"
    )
    word = "'); raise SystemExit #\\"
    strategy = load(f"{tmp_path / file}:{name}:word={word},most=inf")
    assert str(tmp_path) not in snippet(strategy)
    code = snippet(strategy, folder=True) + "print(memory.strategy.given)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stdout.splitlines()[-1] == repr((word, float("inf")))
