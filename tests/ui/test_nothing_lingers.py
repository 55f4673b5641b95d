"""What a visitor removes is gone, what they give again is used, and what they paid for stays."""

import threading
from dataclasses import replace

import pytest

from memoire import Conversation, MemoireError, Memory, Message, Passage, Probe, Selection, example
from memoire.formats import native
from memoire.lab.job import Job
from memoire.models.base import Request
from memoire.models.call_cache import CallCache
from memoire.models.client import Client
from memoire.models.openai import OpenAIModel
from memoire.ui.hosting import host
from tests.fakes import chatter
from tests.pages import opened, press, ran, say, settled, words
from tests.recording_server import DONE, Response, chunk, error

TALK = Conversation("Talk", [Message("system", "Be brief. " * 200), *chatter(8)])
HELLO = Request([{"role": "user", "content": "Hello"}])


def visit_of(app):
    return app.session_state["visit"]


def uploaded(app, conversation):
    file = "talk.json", native.write(conversation), "application/json"
    return ran(app.file_uploader[0].set_value([file]))


def bills(app):
    return next(each.proto.body for each in app.get("html") if "<table" in each.proto.body)


def test_a_file_given_again_with_new_probes_takes_its_place():
    app = uploaded(opened("compare"), TALK)
    again = replace(TALK, probes=[Probe("First?", "#0#", [1])])
    [file] = visit_of(uploaded(app, again)).comparison.files
    assert file.probes == again.probes


def test_a_corrected_paste_is_one_conversation_and_another_is_two():
    app, counts = opened("compare"), []
    for text in (
        "User: Hi\nAssistant: Helo",
        "User: Hi\nAssistant: Hello",
        "User: A\nAssistant: B",
    ):
        app.text_area("pasted").set_value(text)
        counts.append(len(visit_of(press(app, "Read")).comparison.files))
    assert counts == [1, 1, 2]


def test_a_transcript_keeps_its_own_system_prompt_unless_asked():
    app = uploaded(opened("compare"), TALK)
    own = bills(app)
    visit_of(app).settings.system = "Be kind."
    assert bills(ran(app)) == own
    assert bills(ran(app.toggle("chat_system_en").set_value(True))) != own


def test_the_schemas_count_in_one_question_and_leave_with_the_files():
    app = uploaded(opened("compare"), TALK)
    comparison = visit_of(app).comparison
    comparison.tools = example("agent").tools
    press(ran(app.text_input[0].set_value("Why?")), "Ask")
    assert all(each.context.parts["tools"] for each in comparison.asked.answers.values())
    press(app, "Remove your files")
    assert comparison.tools is None


@pytest.fixture
def stored(monkeypatch, tmp_path):
    monkeypatch.setenv("MEMOIRE_STORE", f"sqlite:///{tmp_path}/chats.db")


def test_a_first_message_that_failed_is_still_offered_after_a_restart(server, stored, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.queue(error(400, "No."))
    token = visit_of(settled(say(opened(), "My first words"))).chat.token
    again = opened(c=token)
    assert "My first words" in words(again) and "leads to no" not in words(again)
    settled(press(again, "Send again"))
    assert [each.messages for each in host.store().conversations()] == [2]
    assert "saved on the server" in words(again)


def test_deleting_a_conversation_deletes_its_documents(stored):
    app = settled(say(opened(), "Hello"))
    visit_of(app).chat.keep_documents({"secret.txt": (Passage("Pay", "Ana earns 3."),)})
    chat = visit_of(press(ran(app), "Delete for good")).chat
    assert not chat.document_files and chat.uploaded is None


def test_the_page_says_why_summary_sends_fewer_than_k():
    app = opened(strategy="summary", k="6")
    visit_of(app).chat.memory.extend(chatter(8))
    assert "**2** messages go word for word" in words(ran(app))


def test_a_stopped_run_keeps_the_call_under_way_and_starts_no_other(server):
    late = threading.Event()
    server.queue(Response([chunk("Paid "), late, chunk("for", "stop"), DONE]))
    client = Client(OpenAIModel("m", base_url=server.url), cache=CallCache())
    started = threading.Event()

    def work(_):
        for _ in client.call(HELLO):
            started.set()
        client.call(replace(HELLO, max_tokens=9)).finish()

    job = Job(work)
    assert started.wait(30)
    job.stop()
    assert not job.running and job.error.code == "stopped"
    late.set()
    assert client.call(HELLO).finish() == "Paid for" and len(server.requests) == 1


def test_an_empty_reply_is_asked_again(server):
    server.queue(Response([chunk("", "stop"), DONE]))
    client = Client(OpenAIModel("m", base_url=server.url), cache=CallCache())
    with pytest.raises(MemoireError):
        client.call(HELLO).finish()
    assert client.call(HELLO).finish()


@pytest.mark.parametrize(
    ("kept", "count", "said"),
    [
        ([0, 1], 0, "at the first turn"),
        ([0, range(2, 4)], 4, r"Put a \* before it"),
        ([True, False], 4, "not a True or False"),
        ([7], 4, "only hold 0 to 3"),
    ],
)
def test_a_beginners_selection_is_told_in_their_words(kept, count, said):
    memory = Memory(type("Mine", (), {"select": lambda self, turn: Selection(kept=kept)})())
    memory.extend(chatter(count))
    with pytest.raises(MemoireError, match=said):
        memory.context("Hello")
