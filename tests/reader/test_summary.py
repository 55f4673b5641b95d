"""What the reader keeps when it is asked for a summary."""

import pytest

from benchmarks.reader import told, written
from memoire import Message, Reader, Request, count_tokens
from memoire.text import blocks
from memoire.words import say


def summary(messages, previous="", limit=80):
    content = blocks.joined(
        previous and blocks.block("summary", previous),
        blocks.block("earlier", blocks.quoted(messages)),
        say("summarizer_task", words=50),
    )
    request = [
        {"role": "system", "content": say("summarizer_role")},
        {"role": "user", "content": content},
    ]
    return "".join(list(Reader().stream(Request(request, limit, "summary")))[:-1])


def ask(text, question):
    prompt = {"role": "system", "content": blocks.block("summary", text)}
    return written([prompt, {"role": "user", "content": question}])


def test_keeps_facts_once_in_order_and_nothing_else():
    texts = ["Hello!", "I live in Lyon.", "Where do I live?", "I'm 34.", "I'm 34.", "Thanks"]
    messages = [Message(**message) for message in told(texts)]
    assert summary(messages) == "I live in Lyon.\nI'm 34."


def test_first_person_facts_survive_many_rounds():
    facts = ["Je m'appelle Alice.", "Je suis allergique aux arachides."]
    text = summary([Message("user", fact) for fact in facts])
    for n in range(40):
        reply = (
            f"Le train {n} part de Paris à 8h{n:02}. Comptez {n + 30} euros pour Lyon ou Pau. "
            "Il vaut mieux réserver à l'avance, car les places partent vite."
        )
        turn = [Message("user", f"Et le train {n} ?"), Message("assistant", reply)]
        text = summary(turn, text)
        assert count_tokens(text) <= 80
    assert text.splitlines()[:2] == facts
    assert "Alice" in ask(text, "Quel est mon prénom ?")


def test_a_pasted_log_does_not_crowd_out_the_facts():
    log = "\n".join(f"06:00:{n:02} INFO sent {n} orders to TILL-1" for n in range(50))
    messages = [Message("user", "The discount code will be SORRY15."), Message("user", log)]
    assert "SORRY15" in summary(messages)


def test_a_named_speaker_stays_with_their_sentence():
    messages = [
        Message("user", "I live in Rome.", name="Ana"),
        Message("assistant", "I live in Oslo.", name="Ben"),
    ]
    text = summary([Message("user", "ok")], summary(messages))
    assert text == "[Ana] I live in Rome.\n[Ben] I live in Oslo."
    assert "Rome" in ask(text, "Where does Ana live?")


def test_a_pronoun_keeps_what_it_stands_for():
    text = summary([Message("user", "I have a dog. His name is Rex.")])
    assert "Rex" in ask(text, "What is my dog called?")


@pytest.mark.parametrize("limit", range(5, 30))
def test_a_corrected_fact_never_outlives_its_correction(limit):
    correction = "Actually, after a long think about it all, I moved to Lyon."
    text = summary([Message("user", "I live in Paris."), Message("user", correction)], limit=limit)
    assert "Lyon" in text or "Paris" not in text


@pytest.mark.parametrize("limit", [1, 2, 5, 20])
@pytest.mark.parametrize("text", ["Bonjour", "Why?", "I live in Lyon and " * 50])
def test_is_never_blank_and_never_too_long(text, limit):
    written_ = summary([Message("user", text)], limit=limit)
    assert written_.strip()
    assert count_tokens(written_) <= limit


def test_leaves_out_the_marks_of_bold_text():
    text = summary([Message("assistant", "**Budget:** the hotel in **Lyon** costs 2**7 EUR.")])
    assert text.endswith("Budget: the hotel in Lyon costs 2**7 EUR.")
