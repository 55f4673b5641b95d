import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from memoire import (
    Assistant,
    Memory,
    Message,
    Probe,
    Reader,
    Recall,
    Selection,
    count_tokens,
    recall,
)
from memoire.prompt.record import Record
from tests.fakes import call, chatter, holding, replayed

FILLER = "Plan ahead and keep some slack in the schedule. Comfort matters on a long day. "
PLACES = ["Kyoto temples", "Nara deer", "Osaka markets", "Kobe harbour"]
FACT = "The locker code is 4812B."


def listed(mark="{n}. ", repeat=14):
    points = (f"{mark.format(n=n)}{place}. {FILLER * repeat}" for n, place in enumerate(PLACES, 1))
    return "\n\n".join(points)


def ending_on(reply):
    return [*chatter(60), Message("user", "Ideas for Japan?"), Message("assistant", reply)]


def hiding(fact=FACT, role="assistant"):
    long = Message(role, f"{FILLER * 60}{fact} {FILLER * 60}")
    return [*chatter(21), long, *chatter(120, seed=1)]


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_long_message_is_quoted_as_the_part_that_bears_on_the_question(role):
    context = holding(Recall(), hiding(role=role)).context("What is the locker code?")
    assert f"[{role}] […] {FACT}" in context.messages[-1]["content"]
    assert (context.fates[21], context.reasons[21].code) == ("recalled", "recalled_part")


def test_a_long_last_reply_leaves_room_for_older_messages():
    messages = [Message("user", "Hi."), *ending_on(listed(repeat=20))[1:]]
    messages[20] = Message("user", FACT)
    context = holding(Recall(), messages).context("What is the locker code?")
    assert context.fates[20] == "recalled"
    assert context.reasons[len(messages) - 1].code == "recalled_part"


@pytest.mark.parametrize("mark", ["{n}. ", "### {n}. ", "**Day {n}:** ", "- ", "## ", ""])
@pytest.mark.parametrize(
    ("question", "point"),
    [
        ("tell me more about the second point", 1),
        ("et le deuxième point ?", 1),
        ("and the 3rd?", 2),
        ("Could you adapt option 3 for a family with two small children and a tight budget?", 2),
        ("What about the last one?", 3),
        ("第二点是什么意思？", 1),
    ],
)
def test_a_follow_up_finds_its_point(mark, question, point):
    context = holding(Recall(), ending_on(listed(mark, 20))).context(question)
    assert f"{PLACES[point]}. {(FILLER * 20).strip()}" in context.messages[-1]["content"]


def test_why_gets_the_outline_of_a_reply_that_cannot_fit():
    context = holding(Recall(), ending_on(listed(repeat=40))).context("why?")
    assert all(text in context.messages[-1]["content"] for text in [*PLACES, "Ideas for Japan?"])


def test_why_keeps_a_reply_that_fits():
    assert holding(Recall(), ending_on(listed())).context("why?").fates[-2:] == ["kept", "kept"]


def test_a_tool_result_that_could_never_fit_is_quoted_in_part():
    rows = ", ".join(f'{{"id": {n}, "city": "Town{n}"}}' for n in range(900))
    asks = Message("assistant", None, tool_calls=[call("a")])
    messages = [*chatter(21), asks, Message("tool", rows, tool_call_id="a"), *chatter(40, seed=1)]
    context = holding(Recall(), messages).context("What was the id of Town512?")
    assert "Town512" in context.shortened[22]
    assert context.fates[21:23] == ["recalled", "recalled"]


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("我的护照号码是E12345678。", "我的护照号码是多少？"),
        ("我养了一只猫。", "猫叫什么？"),
        ("私の誕生日は三月五日です。", "誕生日はいつですか？"),
        ("ฉันแพ้ถั่วลิสงมาก", "ฉันแพ้อะไร"),
    ],
)
def test_languages_without_spaces_are_searched(fact, question):
    messages = [*chatter(20), Message("user", fact), *chatter(81, seed=1)[1:]]
    assert holding(Recall(max_tokens=200), messages).context(question).fates[20] == "recalled"


def test_a_strategy_of_ones_own_gets_excerpts_and_keeps_what_it_shortened():
    class Own:
        max_tokens = 400

        def select(self, turn):
            return recall(turn, Selection(shortened={0: "Hello."}))

    context = holding(Own(), hiding()).context("What is the locker code?")
    assert (context.fates[0], context.fates[21]) == ("shortened", "recalled")
    assert FACT in context.shortened[21]
    assert not context.over_budget


def test_the_reader_answers_from_an_excerpt_and_the_record_keeps_it():
    memory = holding(Recall(), hiding(role="user"), model=Reader())
    sent = memory.context("What is the locker code?").messages
    reply = Assistant(memory).ask("What is the locker code?").text
    assert "4812B" in reply
    assert "[…]" not in reply
    messages = memory.messages
    assert Record.read(messages[-1]).request(messages, len(messages) - 1) == sent


@pytest.mark.parametrize(
    ("answer", "kept", "why"), [("4812B", True, "hit_excerpt"), ("Zanzibar", False, "miss_excerpt")]
)
def test_an_excerpt_is_evidence_only_if_it_holds_the_answer(answer, kept, why):
    messages = hiding(f"{FACT} {FILLER * 30}Zanzibar.")
    question = Probe(question="What is the locker code?", answer=answer, evidence=[21])
    [outcome] = replayed(Recall(), messages, [question]).outcomes.values()
    assert (outcome.kept, outcome.why.code) == (kept, why)


PIECES = [
    FILLER,
    FACT,
    "\n",
    "\n\n1. ",
    "\n- ",
    "[user] x",
    "</earlier>",
    "护照。",
    "x" * 300,
    "😀 ",
]
TEXTS = some.lists(some.sampled_from(PIECES), min_size=1, max_size=40).map("".join)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(some.lists(TEXTS, min_size=2, max_size=8), some.integers(40, 900), some.booleans())
def test_excerpts_are_word_for_word_counted_exactly_and_within_budget(texts, budget, follows):
    memory = Memory(Recall(max_tokens=budget))
    memory.extend(Message(("user", "assistant")[i % 2], text) for i, text in enumerate(texts))
    context = memory.context("the second point?" if follows else "Locker code? 护照")
    assert context.tokens == count_tokens(context.messages) <= budget
    assert "shortened" not in context.fates
    for position, excerpt in context.shortened.items():
        assert context.fates[position] == "recalled"
        assert "[…]" in excerpt
        assert all(part.strip() in texts[position] for part in excerpt.split("[…]"))


@pytest.mark.slow
def test_another_process_quotes_the_same_excerpts():
    program = """
from memoire import Memory, Recall
from memoire import example

for name in (("move", "fr"), ("support", "en")):
    memory = Memory(Recall())
    memory.extend(example(*name).messages)
    for end in range(len(memory.messages)):
        print(ascii(memory.as_of(end).context().messages))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "4")
    )
    assert first == second
