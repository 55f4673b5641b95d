"""Automatic probes cover what the user stated, and are the same each time."""

import subprocess
import sys

import pytest

from memoire import Conversation, Message, Probe, example
from memoire.lab.probes import ENOUGH, Case
from memoire.lab.probes.judge import holds
from memoire.lab.probes.sampling import MOST, sampled
from memoire.search import words
from tests.fakes import chatter

MOVE = example("move", "en").messages


@pytest.mark.parametrize("language", ["en", "fr"])
def test_they_ask_for_what_the_user_stated_early_and_late(language):
    messages = example("move", language).messages
    probes = sampled(messages)
    assert {4 * probe.evidence[0] // len(messages) for probe in probes} == {0, 1, 2, 3}
    for probe in probes:
        assert {messages[position].role for position in probe.evidence} == {"user"}
        told = " ".join(messages[position].text for position in probe.evidence)
        assert all(holds(told, answer) for answer in probe.answer.split(", "))


def test_a_question_does_not_copy_its_statement_or_give_its_answer():
    for probe in sampled(MOVE):
        assert not holds(probe.question, probe.answer)
        stated = set(words(MOVE[probe.evidence[0]].text))
        assert len({word for word in words(probe.question) if len(word) > 5} & stated) <= 2


def test_they_are_the_same_in_another_process():
    code = (
        "from memoire import example; from memoire.lab.probes.sampling import sampled;"
        "print(sampled(example('move', 'en').messages))"
    )
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], encoding="utf-8")
    assert printed.strip() == str(sampled(MOVE))


def test_a_long_conversation_has_no_more_than_the_limit_and_is_covered_to_its_end():
    messages = [Message("user", f"Parcel number {n} went to depot {n % 40}.") for n in range(3000)]
    probes = sampled(messages)
    assert MOST / 2 < len(probes) <= MOST
    assert probes[0].evidence[0] < 100 and probes[-1].evidence[-1] > 2900


def test_pasted_code_is_no_statement():
    paste = Message("user", "```python\nlimit = compute_quota(tenant, 4471)\n```")
    assert sampled([paste, Message("assistant", "Seen."), Message("user", "Thanks.")]) == []


def test_a_conversation_with_no_past_has_none():
    assert sampled([]) == sampled(MOVE[:2]) == sampled([Message("assistant", "A-123")]) == []


def test_half_of_them_are_held_out_from_every_part():
    case = Case.of(Conversation("", MOVE))
    assert len(case.held_out) == len(case.probes) // 2
    assert {4 * probe.evidence[0] // len(MOVE) for probe in case.held_out} == {0, 1, 2, 3}


@pytest.mark.parametrize("count", [1, ENOUGH - 1, ENOUGH])
def test_a_few_of_the_users_own_are_all_chosen_on_and_automatic_ones_test_the_choice(count):
    own = [Probe(f"Which {n}?", f"#{n}#", [n]) for n in range(count)]
    case = Case.of(Conversation("", [*chatter(40), *MOVE], own))
    assert [probe.question for probe in case.probes] == [probe.question for probe in own]
    assert {probe.origin for probe in case.held_out} == {"automatic" if count < ENOUGH else "file"}
