import random

import pytest

from memoire import example
from memoire.lab.examples import TOPICS
from memoire.lab.probes.judge import gist, holds

FILLER = " The weather stayed fine and everybody enjoyed walking along quiet rivers." * 5


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("elle vit a saint-etienne", "Saint-Étienne"),
        ("Il adore les pieuvres.", "La pieuvre"),
        ("Budget : 1 800 €", "1,800 euros"),
        ("a budget of 1.8k", "1800"),
        ("mille huit cents euros", "1 800 euros"),
        ("quatre-vingt-douze", "92"),
        ("vingt et un ans", "21 ans"),
        ("She has 3 children.", "three children"),
        ("It costs £12.50.", "12,5 pounds"),
        ("on May 7th, 2023", "7 May 2023"),
        ("due 2023-05-07", "le 7 mai 2023"),
        ("le 07/05/2023", "May 7"),
        ("du 12 au 19 août", "12 août"),
        ("on 7 May 2023", "May 2023"),
        ("à 19h30", "7:30 pm"),
        ("order bk48231", "#BK-48231"),
        ("order A123", "A-123"),
        ("tel 0612345678", "06 12 34 56 78"),
        ("Okafor ordered it", "Mrs Okafor"),
        ("Idris installed it", "Idris, my nephew"),
        ("Budget: 1800 EUR without flights", "1,800 euros, not counting the flights"),
        (
            "wants a certification as a counselor in psychology",
            "Psychology, counseling certification",
        ),
        ("No, never.", "no"),
    ],
)
def test_an_answer_is_found_in_another_spelling(text, answer):
    assert holds(text, answer)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("in 2019", "9"),
        ("Alice", "Al"),
        ("1 800 euros", "800 euros"),
        ("2 options", "2 days"),
        ("order B-123", "A-123"),
        ("BK-48213", "BK-48231"),
        ("7 June and 8 May", "7 May"),
        ("7 May 2022", "7 May 2023"),
        ("at 7 am", "7 pm"),
        ("You may come", "May"),
        ("Bob Smith", "Alice and Bob Smith"),
        ("Melanie came", "In Melanie's slipper"),
        ("900 euros, not counting the flights", "1,800 euros, not counting the flights"),
        (
            f"Psychology.{FILLER} Counseling.{FILLER} Certification.",
            "Psychology, counseling certification",
        ),
        ("anything", " "),
        ("", "Lyon"),
    ],
)
def test_a_near_miss_is_not_the_answer(text, answer):
    assert not holds(text, answer)


def test_gist_keeps_only_the_fact_that_was_asked_for():
    found = gist("Je m'appelle Alice et j'habite à Lyon.", "Où est-ce que j'habite ?")
    assert holds("L'utilisatrice vit à Lyon", found)
    assert not holds("Elle s'appelle Alice", found)


@pytest.mark.parametrize(
    ("message", "question", "expected"),
    [
        ("Hello! My name is Alice. I live in Bristol.", "What is my first name?", "Alice"),
        ("Sorry. My customer number is BK-48231.", "What is my customer number?", "BK-48231"),
        ("We paid 90 euros in Porto.", "How much did we pay?", "90"),
    ],
)
def test_gist_comes_from_the_sentence_that_answers(message, question, expected):
    assert gist(message, question) == expected


@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("topic", TOPICS)
def test_the_examples_answers_are_in_their_evidence(topic, language):
    conversation = example(topic, language)
    for probe in conversation.probes:
        assert holds(" ".join(conversation.messages[i].text for i in probe.evidence), probe.answer)


def test_any_message_has_a_gist_and_holds_itself():
    pieces = "1 800 , . mai May aprıl 7 h pm cent et un vingt A- € ? the 🙂 ² 12/13 k ٣".split()
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choice(pieces) + chance.choice(["", " "]) for _ in range(6))
        assert gist(text, chance.choice([text, "", "Quand ?"])).strip()
        assert holds(text, text), text
