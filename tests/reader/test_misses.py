"""Facts as people type them, and what the page is told when the reader finds nothing."""

import pytest

from memoire import Assistant, Documents, Full, Memory, Summary, Window
from memoire.documents import policy
from memoire.prompt.record import Record
from memoire.reader.misses import explain
from tests.fakes import Scripted
from tests.reader.names import MORE_NAMES, NAMES, NO_NAMES, QUESTIONS

FILLER = "It rains."


def talk(strategy, *texts, documents=None, **options):
    """The last reply, and its explanation."""
    assistant = Assistant(Memory(strategy, **options), documents=documents)
    for text in texts:
        reply = assistant.ask(text).text
    messages = assistant.memory.messages
    return reply, explain(messages, len(messages) - 1, Record.read(messages[-1]), reply)


@pytest.mark.parametrize(("text", "name", "language"), NAMES)
def test_a_name_is_found_or_the_readers_limit_and_then_forgotten(text, name, language):
    reply, miss = talk(Full(), text, FILLER, QUESTIONS[language])
    assert miss is None if name in reply else miss.cause == "all_sent"
    _, miss = talk(Window(k=2), text, FILLER, QUESTIONS[language])
    assert miss.cause.endswith("forgotten") and miss.position == 0 and name in miss.sentence


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("Hi I'm Tom, how are you?", "What is my name?", "Tom"),
        ("Je m'appelle Marc et toi ?", "Quel est mon prénom ?", "Marc"),
        ("salut moi c'est karim", "comment je mappelle", "karim"),
        ("My name is Will", "What is my name?", "Will"),
        ("I'm Will", "What is my name?", "Will"),
        ("Prénom : Chen", "Quel est mon prénom ?", "Chen"),
        ("hi im emily", "whats my name", "emily"),
        ("i live in leeds what do you think?", "Where do I live?", "leeds"),
        ("Write a poem, my cat is called Miso", "What is my cat called?", "Miso"),
        ("The exam is on Monday, can you quiz me?", "When is the exam?", "Monday"),
        ("jai 41 ans est-ce que c'est tard ?", "Quel âge ai-je ?", "41"),
    ],
)
def test_takes_a_fact_told_in_the_same_breath(text, question, answer):
    reply, miss = talk(Full(), text, FILLER, question)
    assert answer in reply and miss is None


@pytest.mark.parametrize(
    "text", ["hi im tired", "I'm hungry.", "Thanks, Paris was great", "My name is Bob, right?"]
)
def test_what_gives_no_name_is_not_said_to_be_forgotten(text):
    assert talk(Full(), text, "What is my name?")[1].cause == "all_sent"
    miss = talk(Window(k=2), text, FILLER, "What is my name?")[1]
    assert (miss.cause, miss.unsent) == ("nowhere", 2)


def test_a_guess_at_a_name_does_not_replace_a_name():
    assert "Alice" in talk(Full(), "I'm Alice.", "hi im hungry", "What is my name?")[0]


def test_the_correction_is_the_message_that_is_named():
    told = ["I live in Paris.", "Actually I moved to Lyon.", FILLER]
    assert talk(Window(k=2), *told, "Where do I live?")[1].position == 2


def test_one_of_two_questions_may_be_forgotten():
    asked = "Where do I live? What is my name?"
    reply, miss = talk(Window(k=2), "I'm Alice.", "I live in Lyon.", asked)
    assert "Lyon" in reply and (miss.cause, miss.position) == ("forgotten", 0)


def test_a_summary_that_holds_the_answer_leaves_nothing_to_explain():
    reply, miss = talk(Summary(k=2), "hi im tom", *[FILLER] * 4, "What is my name?")
    assert "tom" in reply and miss is None


@pytest.mark.parametrize(
    ("strategy", "answer", "position"),
    [(Window(k=2), "No idea.", 0), (Window(k=2), "Alice!", None), (Full(), "No idea.", None)],
)
def test_with_a_real_model_only_an_unsent_answer_is_named(strategy, answer, position):
    model = Scripted("Fine.", "Fine.", answer)
    miss = talk(strategy, "I'm Alice.", FILLER, "What is my name?", model=model)[1]
    assert (miss and miss.position) == position
    assert len(model.requests) == 3


def test_a_follow_up_keeps_the_subject_of_a_how_much_question():
    asked = ["How much for a hotel in Paris?", "What about Berlin?"]
    assert "ceiling in Berlin is 150" in talk(Window(), *asked, documents=policy("en"))[0]


@pytest.mark.parametrize("in_document", [False, True])
@pytest.mark.parametrize("question", ["Meals in Lyon?", "meals in lyon?"])
@pytest.mark.parametrize("lyon", ["", "- Hotel in Lyon: 120 EUR\n", "- Meals in Lyon: 28 EUR\n"])
def test_a_list_by_place_gives_that_places_line_or_nothing(lyon, question, in_document):
    text = f"Ceilings:\n- Meals in Paris: 35 EUR\n{lyon}- Meals in New York: 60 USD"
    if in_document:
        documents = Documents.from_data([("ceilings.txt", text.encode())])
        reply, miss = talk(Full(), question, documents=documents)
    else:
        reply, miss = talk(Full(), text, question)
    assert "28 EUR" in reply if "28" in lyon else miss.cause == "all_sent"
    assert "60" not in reply and "35" not in reply


@pytest.mark.parametrize(("text", "name", "language"), NAMES + MORE_NAMES)
def test_a_name_is_found_however_it_is_given(text, name, language):
    assert name in talk(Full(), text, FILLER, QUESTIONS[language])[0]


@pytest.mark.parametrize(("text", "language"), NO_NAMES)
def test_what_gives_no_name_is_not_quoted_as_one(text, language):
    assert talk(Full(), text, FILLER, QUESTIONS[language])[1].cause == "all_sent"
