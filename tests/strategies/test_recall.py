from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as some

from memoire import Assistant, Full, Memory, Message, Reader, Recall, Window, count_tokens, example
from memoire.formats import native
from memoire.lab.examples import TOPICS
from tests.fakes import Scripted, call, chatter, codes, holding
from tests.outside import need_vocabulary, shared


def recalled(context):
    return [position for position, fate in enumerate(context.fates) if fate == "recalled"]


def buried(*messages):
    """The messages, from position 20, in a conversation too long for the budget."""
    return [*chatter(20), *messages, *chatter(80, seed=1)]


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Je m'appelle Alice.", "Quel est mon prénom ?"),
        ("J'habite à Nantes.", "dans quelle ville est-ce que je vis"),
        ("Je suis allergique aux noix.", "Quelle est mon allergie ?"),
        ("I play the cello.", "Which instrument was it?"),
        ("We adopted two puppies.", "Remind me about the adoption."),
    ],
)
def test_an_old_fact_comes_back_word_for_word(fact, question):
    messages = buried(Message("user", fact), Message("assistant", "OK."))
    context = holding(Recall(max_tokens=200), messages).context(question)
    assert f"[user] {fact}\n" in context.messages[-1]["content"]
    assert context.reasons[20].code == "bears_on_question"


def test_the_reader_answers_from_what_is_recalled():
    messages = buried(Message("user", "Je m'appelle Alice."), Message("assistant", "OK."))
    memory = holding(Recall(), messages, model=Reader())
    assert "Alice" in Assistant(memory).ask("Quel est mon prénom ?").text


@pytest.mark.parametrize("question", ["Who am I?", "Qui suis-je ?", "What's my name?"])
def test_a_question_about_the_user_recalls_how_they_began(question):
    messages = [Message("user", "I'm Alice."), *chatter(81)[1:]]
    assert 0 in recalled(holding(Recall(max_tokens=200), messages).context(question))


def test_an_answer_is_found_by_the_question_before_it():
    messages = buried(Message("assistant", "What is the door code?"), Message("user", "4812B"))
    assert 21 in recalled(holding(Recall(k=0, max_tokens=70), messages).context("Door code?"))


def test_a_question_asked_many_times_does_not_crowd_out_its_answer():
    again = [Message("user", "What is the door code?"), Message("assistant", "No idea.")] * 100
    messages = buried(Message("user", "From now on the door code will be 4812B."), *again)
    assert 20 in recalled(holding(Recall(max_tokens=150), messages).context("Door code?"))


def diary():
    first = datetime(2026, 1, 5)
    return [
        Message("user", f"I cooked dish{n}.", ("Ana", "Bob")[n % 2], first + timedelta(n // 2 * 14))
        for n in range(50)
    ]


@pytest.mark.parametrize(
    "when", ["on March 2, 2026", "le 2 mars", "on the 2nd of March", "2026-03-02", "le 28/02/2026"]
)
@pytest.mark.parametrize(("who", "position"), [("Ana", 8), ("Bob", 9)])
def test_the_speaker_and_the_day_pick_among_like_messages(when, who, position):
    memory = holding(Recall(k=0, max_tokens=85), diary())
    context = memory.context(f"What did {who} cook {when}?")
    assert position in recalled(context)
    assert "[2026-03-02]\n" in context.messages[-1]["content"]
    assert f"[{who}] I cooked dish{position}." in context.messages[-1]["content"]


@pytest.mark.parametrize("budget", range(40, 140, 5))
def test_a_call_and_its_result_are_recalled_together(budget):
    asked = Message("assistant", None, tool_calls=[call("a")])
    messages = buried(asked, Message("tool", "Hailstorm, 4 °C", tool_call_id="a"))
    fates = holding(Recall(k=0, max_tokens=budget), messages).context("Hailstorm?").fates
    assert fates[20] == fates[21]
    assert budget < 80 or fates[20] == "recalled"


def test_a_conversation_that_fits_is_sent_whole():
    messages = chatter(7)[1:]
    everything = holding(Full(), messages).context("Lyon?").messages
    assert holding(Recall(), messages).context("Lyon?").messages == everything
    assert holding(Recall(max_tokens=None), messages).context("Lyon?").messages == everything


@pytest.mark.parametrize("question", ["", "Zebras?"])
def test_with_nothing_to_recall_it_is_a_window(question):
    context = holding(Recall(), chatter(100)).preview(question)
    window = holding(Window(whole_turns=True), chatter(100)).preview(question)
    assert (context.messages, context.reasons) == (window.messages, window.reasons)


def test_a_long_last_exchange_stays_for_a_follow_up():
    messages = [*chatter(100), Message("user", "Explain."), Message("assistant", "word " * 800)]
    context = holding(Recall(), messages).context("Is that true of the train?")
    assert context.fates[-2:] == ["kept", "kept"]
    assert context.messages[0]["role"] == "user"
    assert recalled(context)


def test_with_no_budget_k_sets_the_window_and_recall_stays_bounded():
    context = holding(Recall(k=4, max_tokens=None), chatter(400)).context("The train?")
    assert list(context.fates).count("kept") == 4
    assert 600 < context.parts["recalled"] <= 1200
    assert set(codes(context.reasons)) == {"sent", "bears_on_question", "beyond_k"}


def test_a_cleared_conversation_leaves_nothing_to_recall():
    memory = holding(Recall(), buried(Message("user", "The door code is 4812B.")))
    assert 20 in recalled(memory.context("Door code?"))
    memory.clear()
    memory.extend(buried(Message("user", "Nothing.")))
    assert recalled(memory.context("Door code?")) == []


def test_a_replay_ignores_later_speakers_and_days():
    messages = [*chatter(30, words=4), *diary()]
    whole, fresh = holding(Recall(max_tokens=120), messages), Memory(Recall(max_tokens=120))
    question = "What did I cook for Bob in March, in Lyon?"
    whole.context(question)
    for position, message in enumerate(messages):
        assert whole.as_of(position).context(question).messages == fresh.context(question).messages
        fresh.extend([message])


pieces = some.sampled_from([*"\n\r /.['é7🙂", "'s", "the", "les", "</earlier>", "-" * 1100])
awkward = some.lists(pieces, max_size=6).map("".join)
labelled = some.builds(
    Message,
    some.just("user"),
    awkward | awkward.map("train ".__add__),
    some.none() | awkward,
    some.sampled_from([None, datetime(2026, 3, 2), datetime(2026, 3, 3)]),
)


@given(some.lists(labelled, max_size=8), awkward, some.sampled_from(["gpt-4o", "gpt-4"]))
def test_quotes_are_counted_exactly(messages, opening, model):
    memory = holding(Recall(k=0, max_tokens=300), messages, model=Scripted(name=model))
    context = memory.context(opening + " train")
    assert context.tokens == count_tokens(context.messages, model) <= 300


def share_kept(conversation, budget):
    memory = holding(Recall(max_tokens=budget), conversation.messages)
    probes = conversation.probes
    fates = [memory.context(probe.question).fates for probe in probes]
    kept = [all(f[i] != "dropped" for i in p.evidence) for f, p in zip(fates, probes, strict=True)]
    return sum(kept) / len(probes)


@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("topic", TOPICS)
def test_the_examples_keep_their_evidence(topic, language):
    assert share_kept(example(topic, language), 500) >= 7 / 8


@pytest.mark.parametrize(("budget", "share"), [(1200, 0.75), (4000, 0.85)])
def test_a_long_conversation_keeps_its_evidence(budget, share):
    need_vocabulary()
    path = shared("data/locomo/26.json")
    assert share_kept(native.read(path.read_bytes(), path.name), budget) >= share


@pytest.mark.parametrize(
    ("told", "asked"),
    [
        ("The firmware is in C++.", "Is C++ hard?"),
        ("We moved it all to C#.", "Is C# free?"),
        ("제 강아지는 세 살이에요.", "강아지가 뭘 먹나요?"),
        ("Моя собака очень старая.", "Чем кормить собаку?"),
        ("Asun isossa talossa.", "Minkä värinen talo oli?"),
        ("Köpeğim bahçede uyuyor.", "Bahçeyi kim suluyor?"),
        ("Die Kinder spielen im Garten.", "Wie alt ist das Kind?"),
    ],
)
def test_a_name_with_signs_or_another_form_of_a_word_is_recalled(told, asked):
    memory = Memory(Recall(max_tokens=400))
    memory.extend([Message("user", told), Message("assistant", "Ok."), *chatter(60)])
    assert told in str(memory.context(asked).messages)
    assert told not in str(memory.context("And the weather?").messages)
