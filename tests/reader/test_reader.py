"""The reader as a model: what it replies, and to what."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.reader import SETS, measure, told, written
from memoire import MemoireError, Message, Passage, Reader, Request, Usage, count_tokens
from memoire.text import blocks
from memoire.words import say

NOT_FOUND = {say("reader_not_found", language) for language in ("en", "fr")}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def chat(*texts):
    messages = []
    for text in texts:
        messages.append(user(text))
        messages.append(assistant(written(messages)))
    return messages


def last_reply(*texts):
    return chat(*texts)[-1]["content"]


def with_passages(question, *passages):
    return user(blocks.joined(blocks.block("documents", blocks.cited(passages)), question))


def test_streams_text_then_estimated_usage():
    messages = [*told(["My name is Alice."]), user("What is my name?")]
    *chunks, usage = Reader().stream(Request(messages))
    text = "".join(chunks)
    assert len(chunks) > 1
    assert text == say("reader_quote", quote="My name is Alice.")
    assert usage == Usage(count_tokens(messages), count_tokens(text), estimated=True)


def test_refuses_a_request_larger_than_its_window():
    messages = [user("word " * 50)]
    size = count_tokens(messages)
    assert list(Reader(context_window=size).stream(Request(messages)))
    with pytest.raises(MemoireError) as raised:
        list(Reader(context_window=size - 1).stream(Request(messages)))
    assert raised.value.code == "context_overflow"


@pytest.mark.parametrize("settings", [{"context_window": 0}, {"priced_as": None}])
def test_refuses_bad_settings(settings):
    with pytest.raises(ValueError):
        Reader(**settings)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(SETS.glob("*.txt")), ids=lambda path: path.stem)
def test_finds_facts_asked_in_other_words(path):
    figures = measure(path)
    assert figures.right >= 0.85, figures.misses
    assert figures.false <= 0.05, figures.false_quotes


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("Je m'appelle Alice", "Rappelle-moi mon prénom"),
        ("Je m'appelle Alice", "Rappelle-moi mon prénom !"),
        ("JE M’APPELLE ALICE.", "quel est mon prenom"),
        ("je m'appelle alice", "je m'appelle comment"),
        ("Je m'appelle Alice.", "What is my name?"),
        ("Je m'appelle Alice.", "Mon prénom ?"),
        ("Bonjour, je m'appelle Alice et j'habite à Lyon.", "Tu sais où j'habite"),
        ("I live in Lyon.", "tell me where I live"),
        ("I live in Lyon.", "Do I live in Paris?"),
        ("I live in Lyon with my wife.", "Where do I live?"),
        ("I have a dog. His name is Rex.", "whats my dogs name"),
        ("Le nom de mon chien est Rex.", "Comment s'appelle mon chien ?"),
        ("Paul lives in Rome.", "Where does Paul live?"),
        ("Remember that the launch code is ZX-81.", "What was the launch code?"),
        ("Write down that my seat is 14C.", "Which seat do I have?"),
        ("Le mot secret est ananas.", "Quel était le mot secret ?"),
        ("My name is Alice.", "What did I tell you first?"),
        ("J'aime le thé.", "Qu'est-ce que j'aime ?"),
        ("I keep bees on my allotment.", "What do I keep on my allotment?"),
    ],
)
def test_quotes_the_fact(fact, question):
    assert fact in last_reply(fact, "The sky was grey.", question)


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("My name is Alice.", "What is my dog's name?"),
        ("My name is Alice and I have a dog.", "What is my dog's name?"),
        ("My name is Alice.", "What is your name?"),
        ("My dog is called Rex.", "What is my name?"),
        ("My cat is called Miso.", "What is my dog called?"),
        ("My project is called Atlas.", "What is my name?"),
        ("Le nom de mon projet est Atlas.", "Quel est mon nom ?"),
        ("Ma sœur s'appelle Inès.", "Comment je m'appelle ?"),
        ("My sister lives in Rome.", "Where do I live?"),
        ("Paul lives in Rome.", "Where do I live?"),
        ("I live in Lyon.", "Where does Paul live?"),
        ("I live in Lyon.", "Where does my penfriend live?"),
        ("I live in Lyon.", "Which city was I born in?"),
        ("I'm French.", "What's my name?"),
        ("My car is 10 years old.", "How old am I?"),
        ("J'habite ici depuis 10 ans.", "Quel âge ai-je ?"),
        ("My car is red.", "What's my favourite colour?"),
        ("My favourite colour is red.", "What's my favourite planet?"),
        ("I'm allergic to peanuts.", "What's my favourite food?"),
        ("The wifi code is 1234.", "What is my locker code?"),
        ("The hotel cap in Paris is 180 euros.", "What is the hotel cap in Berlin?"),
        ("I live in Paris.", "What is the capital of France?"),
        ("Is my name Alice?", "What is my name?"),
        ("where do I live", "Where do I live?"),
    ],
)
def test_cannot_find_what_was_not_said(fact, question):
    assert last_reply(fact, question) in NOT_FOUND


@pytest.mark.parametrize(
    ("first", "correction", "question"),
    [
        ("I live in Paris.", "Actually I moved to Lyon.", "Where do I live?"),
        ("I live in Paris.", "I live in Lyon.", "Which city do I live in?"),
        ("I live in Paris.", "I moved to Plouzané.", "Which city do I live in?"),
        ("J'habite à Paris.", "En fait, j'ai déménagé à Lyon.", "Où est-ce que j'habite ?"),
        ("The meeting is on Monday.", "Sorry, I meant Thursday.", "When is the meeting?"),
        ("Je m'appelle Alice.", "Non, pardon, c'est Alicia.", "Quel est mon prénom ?"),
        ("My favourite colour is red.", "Actually I prefer blue.", "What's my favourite colour?"),
        ("Mon budget est de 500 €.", "Finalement c'est 800 €.", "Quel est mon budget ?"),
        ("I work at Airbus.", "I now work for Thales.", "Where do I work?"),
    ],
)
def test_latest_version_of_a_fact_wins(first, correction, question):
    assert correction in last_reply(first, correction, question)
    assert correction in last_reply(first, question, correction, question, question)


def test_knows_people_by_name_and_by_relation():
    facts = ("I'm Alice.", "I live in Lyon.", "My son Oscar is nine.", "Oscar plays the cello.")
    assert "Lyon" in last_reply(*facts, "Where does Alice live?")
    assert "cello" in last_reply(*facts, "Which instrument does my son play?")
    assert last_reply(*facts, "Which instrument do I play?") in NOT_FOUND


def test_correction_of_another_fact_changes_nothing():
    told_ = ("I live in Paris.", "My sister lives in Rome.", "Actually it's Milan.")
    assert "Paris" in last_reply(*told_, "Where do I live?")


def test_acknowledgement_does_not_keep_the_fact_alive():
    messages = chat("Je m'appelle Alice.")
    assert "Alice" not in messages[1]["content"]
    assert written([messages[1], user("Quel est mon prénom ?")]) in NOT_FOUND


def test_own_quotation_is_a_source_and_is_not_nested():
    answer = chat("Je m'appelle Alice.", "Quel est mon prénom ?")[-1]
    assert written([answer, user("Comment je m'appelle ?")]) == answer["content"]


def test_own_stock_lines_are_never_quoted():
    assert last_reply("Write a poem", "Who is Bob?", "Which messages can't you find?") in NOT_FOUND


@pytest.mark.parametrize(
    ("text", "key", "language"),
    [
        ("Bonjour !", "reader_greeting", "fr"),
        ("Salut, ça va ?", "reader_greeting", "fr"),
        ("Hi there", "reader_greeting", "en"),
        ("Merci beaucoup", "reader_welcome", "fr"),
        ("Great, thanks!", "reader_welcome", "en"),
        ("Au revoir", "reader_goodbye", "fr"),
        ("Write a poem", "reader_abilities", "en"),
        ("Peux-tu m'écrire un poème ?", "reader_abilities", "fr"),
        ("Tell me a joke", "reader_abilities", "en"),
        ("Hello, I'm Alice.", "reader_noted", "en"),
        ("When I was ten I lived in Rome.", "reader_noted", "en"),
        ("Merci, mon code postal est 69003.", "reader_noted", "fr"),
    ],
)
def test_replies_in_kind(text, key, language):
    assert last_reply(text) == say(key, language)


def test_falls_back_on_the_language_of_the_conversation():
    assert last_reply("Je suis à Lyon.", "42") == say("reader_noted", "fr")


@pytest.mark.parametrize("text", ["I'm Alice. What's my name?", "I'm Alice, what's my name?"])
def test_one_message_may_tell_and_ask(text):
    assert "I'm Alice" in last_reply(text)


@pytest.mark.parametrize(
    "question", ["What's my name? Where do I live?", "What's my name and where do I live?"]
)
def test_two_questions_get_two_answers(question):
    reply = last_reply("I'm Alice.", "I live in Lyon.", question)
    assert "Alice" in reply and "Lyon" in reply


@pytest.mark.parametrize(
    "source",
    [
        system("Be brief. The user lives in Lyon."),
        system(blocks.joined("Be brief.", blocks.block("summary", "I live in Lyon."))),
        system(blocks.block("summary", "The user is a nurse. She lives in Lyon.")),
        assistant("You told me that you live in Lyon."),
        {"role": "tool", "tool_call_id": "1", "content": '{"home_city": "Lyon"}'},
    ],
)
def test_reads_every_part_of_the_request(source):
    assert "Lyon" in written([source, user("Where do I live?")])


@pytest.mark.parametrize(
    "advice",
    ["If you live in Paris, take the metro.", "I live in Paris.", "Many people live in Paris."],
)
def test_an_assistant_talking_is_no_fact_about_the_user(advice):
    assert written([assistant(advice), user("Where do I live?")]) in NOT_FOUND


def test_recalled_messages_are_told_apart_by_speaker():
    earlier = [
        Message.from_json({"role": "user", "name": name, "content": text, "at": "2026-03-02"})
        for name, text in [("Ana", "I adopted a cat."), ("Ben", "I adopted a parrot.")]
    ]
    block = blocks.block("earlier", blocks.quoted(earlier))
    reply = written([user(blocks.joined(block, "When did Ana adopt her pet?"))])
    assert reply == say("reader_quote_of", source="Ana, 2026-03-02", quote="I adopted a cat.")


@pytest.mark.parametrize(
    "question", ["Quel est le plafond hôtel à Paris ?", "plafond hôtel Paris", "Et pour Berlin ?"]
)
def test_answers_from_the_first_passage(question):
    paris = Passage("4.2 Hôtels à Paris", "Réservez tôt. Le plafond est de 180 EUR la nuit.")
    reply = written([with_passages(question, paris, Passage("4.3", "Berlin : 140 EUR."))])
    assert "4.2 Hôtels à Paris" in reply and "180 EUR" in reply
    assert "140" not in reply and "Réservez" not in reply


def test_passages_do_not_hide_the_conversation():
    passage = Passage("Hotels", "Give your name at the desk in Paris.")
    messages = [*told(["My name is Alice."]), with_passages("What is my name?", passage)]
    assert "Alice" in written(messages)
    assert written([with_passages("Thanks!", passage)]) == say("reader_welcome")
    assert written([with_passages("I live in Paris.", passage)]) == say("reader_noted")


def test_rewrite_leaves_the_question_unchanged():
    assert written([system("Rewrite."), user("Et pour Berlin ?")], "rewrite") == "Et pour Berlin ?"


@pytest.mark.parametrize("fact", ["I'm Alice.", "My name is Alice.", "Je m'appelle Alice."])
def test_finds_an_old_fact_among_thousands_of_messages(fact):
    noise = [user(f"I'm tired today, and the name of file {n} is long.") for n in range(2000)]
    assert fact in written([user(fact), *noise, user("What is my name?")])


@pytest.mark.parametrize("unit", ["a", " ", ".", "1 ", "ok ", "my dog, ", "A. ", "Je "])
def test_a_huge_repetitive_message_gets_a_short_reply(unit):
    text = unit * 30_000
    assert 0 < len(written([user(text), user(text + " what is my dog's age?")])) < 1000


@given(st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), st.text())))
def test_any_request_gets_a_reply(pairs):
    messages = [{"role": role, "content": text} for role, text in pairs]
    assert written(messages).strip()
    assert written(messages, "summary").strip()


def test_going_by_train_is_no_name():
    assert last_reply("I would rather go by train.", "What is my first name?") in NOT_FOUND
    assert "Sam" in last_reply("I go by Sam.", "What is my first name?")
