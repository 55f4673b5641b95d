from dataclasses import replace

import pytest

from memoire import Full, Probe, Reader, Recall, Summary, Window, example
from memoire.lab import probes
from memoire.lab.bill import Tariff
from memoire.lab.examples import LONG
from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer

STRATEGIES = [Full(), Window(), Summary(), Recall()]
TOOLS = [{"type": "function", "function": {"name": "secret", "parameters": {}}}]


def visitor(shared=True, model=None, **own):
    case = replace(Case.of(example(LONG, "en")), example=(LONG, "en") if shared else None)
    study = Replayer(Setup(model or Reader(), **own))
    study.run([case], STRATEGIES)
    return study, case


def rows(study, case):
    return [study.row([case], each, Tariff.called(study.setup.model)) for each in STRATEGIES]


def test_a_second_visitor_replays_nothing_and_sees_the_same(monkeypatch):
    alone = rows(*visitor(shared=False))
    visitor()
    monkeypatch.delattr("memoire.lab.replayer.replay")
    assert rows(*visitor()) == alone


@pytest.mark.parametrize(
    "own",
    [
        {"system": "A secret prompt."},
        {"tools": TOOLS},
        {"model": Reader(priced_as="gpt-4")},
        {"summarizer": Reader(priced_as="gpt-4")},
    ],
)
def test_a_visitors_own_settings_count_for_them_alone(own):
    assert rows(*visitor(**own)) == rows(*visitor(shared=False, **own))
    assert rows(*visitor()) == rows(*visitor(shared=False))


def test_a_visitors_probes_and_answers_reach_no_other():
    study, case = visitor()
    secret = probes.given(case.conversation, Probe("A secret? " * 90, "Nadia", [0]), "user")
    case.probes.append(secret)
    study.run([case], STRATEGIES, ask=True)
    assert all(row.probes == 13 and row.answered is not None for row in rows(study, case))
    other, its_case = visitor()
    assert all(secret not in other.get(its_case, each).outcomes for each in STRATEGIES)
    assert rows(other, its_case) == rows(*visitor(shared=False))


def test_changing_an_example_leaves_the_next_one_whole():
    mine = example("trip")
    length = len(mine.messages)
    mine.messages.clear()
    mine.probes.clear()
    assert len(example("trip").messages) == length > 0
    assert example("trip").probes
