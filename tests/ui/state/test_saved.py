import json
import re
import sqlite3
from contextlib import closing

import pytest

from memoire import Full, Message, Passage, Summary, open_store
from memoire.ui.hosting import host
from memoire.ui.state import saved, visit
from tests.browser import App, Tab, expect
from tests.outside import ROOT, free_port
from tests.pages import compared, opened, press, ran, say, settled, words
from tests.recording_server import error, streamed


@pytest.fixture
def shared_store(monkeypatch, tmp_path):
    url = f"sqlite:///{tmp_path}/shared.db"
    monkeypatch.setenv("MEMOIRE_STORE", url)
    with open_store(url) as store:
        yield store


def token_of(app):
    return re.search(r"\?c=(\S+)", "\n".join(code.value for code in app.code))[1]


def test_a_conversation_survives_a_reload_and_a_restart(browser, tmp_path):
    server = {"personal": True, "port": free_port(), "MEMOIRE_DATA": str(tmp_path)}
    with App(**server) as app, Tab(browser, app.url) as tab:
        tab.say("My name is Alice.")
        address = tab.page.url
        tab.page.reload()
        expect(tab.messages).to_have_count(2)
        tab.unfold("Saved conversations")
        tab.fill("title", "*Alice*")
        tab.click("New conversation")
        tab.say("I live in Lyon.")
    with App(**server) as app:
        with Tab(browser, address) as tab:
            expect(tab.say("What is my name?")).to_contain_text("Alice")
            tab.click("Request", tab.messages.nth(1))
            expect(tab.page.get_by_role("dialog")).to_contain_text("My name is Alice.")
        with Tab(browser, app.url) as tab:
            expect(tab.main).to_contain_text("*Alice* · 4 messages")
            tab.click("I live in Lyon.", tab.main)
            tab.unfold("Saved conversations")
            tab.click("Delete it")
            tab.click("Delete for good")
            expect(tab.main).to_contain_text("*Alice*")
            expect(tab.main).not_to_contain_text("Lyon")


def test_a_shared_app_resumes_by_a_private_link_that_the_address_never_keeps(shared_store):
    first = say(opened(), "My name is Alice.")
    token = token_of(first)
    assert token not in json.dumps(first.query_params)
    second = opened(c=token)
    assert "Alice" in words(second)
    assert "c" not in second.query_params
    assert "Alice" not in words(opened()) + "".join(b.label for b in opened().sidebar.button)


@pytest.mark.parametrize("name", ["employe-42", "e" * 32])
def test_a_link_cant_name_another_programs_conversation(shared_store, name):
    shared_store.history(name).add_message(Message("user", "A secret"))
    shown = words(opened(c=name))
    assert ("secret" in shown, "leads to no conversation" in shown) == (False, True)


def test_probes_and_title_come_back(shared_store):
    first = say(press(opened(), "A week in Portugal"), "And then?")
    chats = [app.session_state["visit"].chat for app in (first, opened(c=token_of(first)))]
    assert chats[0].conversation() == chats[1].conversation()


def test_a_store_that_is_down_leaves_a_working_chat_and_shows_no_password(monkeypatch):
    monkeypatch.setenv("MEMOIRE_STORE", f"redis://:hunter2@127.0.0.1:{free_port()}")
    app = say(opened(), "My name is Alice.")
    assert len(app.session_state["memory"].messages) == 2
    assert "not being saved" in words(app)
    assert "hunter2" not in words(app)


def test_a_shared_app_with_no_store_writes_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("MEMOIRE_DATA", str(tmp_path))
    assert not host.personal
    say(opened(), "Hello")
    assert list(tmp_path.iterdir()) == []


def test_two_app_processes_on_one_redis_serve_the_same_conversation(browser, servers):
    redis = servers("redis")
    with App(MEMOIRE_STORE=redis.url()) as one, App(MEMOIRE_STORE=redis.url()) as two:
        first = Tab(browser, one.url)
        first.say("My name is Alice.")
        first.unfold("Private link")
        link = first.sidebar.locator("code").last.inner_text()
        with first, Tab(browser, link.replace(one.url, two.url)) as second:
            assert "c=" not in first.page.url + second.page.url
            expect(second.say("What is my name?")).to_contain_text("Alice")
            first.choose("Full")
            expect(first.messages).to_have_count(4)

            redis.stop()
            first.type("Still there?")
            expect(first.main.get_by_role("alert")).to_be_visible()
            redis.start()
            first.click("Try again")
            expect(first.page.get_by_test_id("stChatInputTextArea")).to_have_value("Still there?")


def test_the_system_prompt_and_a_new_probe_come_back(shared_store):
    first = say(opened(), "I live in Lyon.")
    ran(first.text_area("system_en").set_value("Be a pirate."))
    token = token_of(first)
    first.session_state["compare_tab_en"] = "What survives"
    compared(first).text_input("probe_question").set_value("Where?")
    first.text_input("probe_answer").set_value("Lyon")
    first.session_state["compare_tab_en"] = "What survives"
    press(first, "Add this probe")
    chat = opened(c=token).session_state["visit"].chat
    assert (chat.memory.system, [p.question for p in chat.probes]) == ("Be a pirate.", ["Where?"])


@pytest.fixture
def personal(monkeypatch, tmp_path):
    monkeypatch.setattr(host, "personal", True)
    monkeypatch.setenv("MEMOIRE_DATA", str(tmp_path))


def restarted(**address):
    """A page that can only go by what the store has."""
    visit._personal_chats.clear()
    return opened(**address)


def visit_of(app):
    return app.session_state["visit"]


def test_each_conversation_keeps_its_system_prompt_and_strategy(shared_store):
    app = opened()
    for system, strategy in (("Be a pirate.", "summary"), ("Be a judge.", "full")):
        ran(press(app, "New conversation").text_area("system_en").set_value(system))
        say(ran(app.radio[0].set_value(strategy)), "Hello")
    for system, strategy in (("Be a pirate.", "summary"), ("Be a judge.", "full")):
        for page in (press(app, "Back to"), opened(c=token_of(app))):
            assert (page.text_area("system_en").value, page.radio[0].value) == (system, strategy)


def test_settings_documents_and_server_come_back_without_the_key(personal, server, tmp_path):
    first = opened(strategy="summary", k="6", max_tokens="600", lang="fr", rewrite="false")
    before = visit_of(first)
    before.choice.provider, before.choice.typed_address = "typed", server.url
    before.choice.name, before.choice.key = "small", "sk-secret-key"
    before.chat.keep_documents({"rules.md": (Passage("Meals", "Lunch is 20 euros."),)})
    before.settings.documents = "own"
    settled(say(ran(first), "Lunch?"))
    for app in (restarted(c=before.chat.token), press(restarted(), "Lunch?")):
        after = visit_of(app)
        assert after.settings == before.settings
        assert after.documents().passages == before.documents().passages
        assert (after.choice.address, after.choice.name) == (server.url, "small")
        assert any(note.code == "key_not_kept" for note in after.chat.notices)
    assert b"sk-secret" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert visit_of(restarted(c=before.chat.token, k="2")).chat.memory.strategy == Summary(
        k=2, max_tokens=600
    )


def test_a_shared_host_names_what_it_cant_bring_back(shared_store, server):
    first = opened()
    visit_of(first).chat.keep_documents({"rules.md": (Passage("Meals", "Lunch is 20 euros."),)})
    token = token_of(say(first, "Hello"))
    notes = shared_store.notes(f"app:{token}")
    assert "euros" not in json.dumps(notes)
    notes["model"] = {"provider": "typed", "address": server.url, "name": "small"}
    notes["settings"]["strategy"] = "theirs"
    shared_store.set_notes(f"app:{token}", notes)
    app = opened(c=token)
    assert all(part in words(app) for part in ("rules.md", "theirs", "server that is not offered"))
    settled(say(app, "Hello again"))
    assert server.requests == []


def test_an_unsent_message_and_a_cut_reply_come_back(shared_store, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.queue(streamed("Once upon a", finish_reason="length"), error(400))
    first = settled(say(settled(say(opened(), "A story")), "Go on"))
    app = opened(c=token_of(first))
    assert [words(each).count("This reply is cut") for each in (first, app)] == [1, 1]
    settled(press(app, "Send again"))
    assert [text.value for text in opened(c=token_of(first)).text] == ["A story", "Go on"]
    assert len(server.requests) == 3


def test_a_deleted_conversation_stays_dead(shared_store):
    first = say(opened(), "My name is Alice.")
    token = token_of(first)
    second = opened(c=token)
    press(first, "Delete for good")
    assert "deleted in another window" in words(say(second, "Still there?"))
    assert token_of(press(second, "Send again")) != token
    assert "leads to no conversation" in words(opened(c=token))


def test_an_example_is_saved_once_it_is_added_to_and_the_list_has_dates(personal):
    app = opened()
    for _ in range(3):
        press(app, "Example: A week in Portugal")
    assert saved.listed() == {}
    length = len(app.session_state["memory"].messages)
    say(app, "And then?")
    [listing] = saved.listed().values()
    assert listing.messages == length + 2
    labels = " ".join(button.label for button in app.button).replace("\\", "")
    assert f"{listing.updated:%Y-%m-%d %H:%M}" in labels.replace("\u2060", "")


def test_a_conversation_stored_by_the_first_release_opens_unchanged(personal, tmp_path):
    with closing(sqlite3.connect(tmp_path / "conversations.db")) as database:
        database.executescript((ROOT / "tests/data/stores/app-1.sql").read_text(encoding="utf-8"))
    app = press(opened(strategy="full"), "4 messages")
    chat = visit_of(app).chat
    assert (chat.memory.system, chat.memory.strategy, chat.notices) == ("Be brief.", Full(), [])
    assert [probe.answer for probe in chat.probes] == ["Alice"]
    assert [m.text for m in chat.memory.messages[::2]] == ["My name is Alice.", "I live in Lyon."]
    assert "Alice" in visit_of(say(app, "What is my name?")).chat.memory.messages[5].text
