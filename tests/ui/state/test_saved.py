import json
import re

import pytest

from memoire import Message, open_store
from memoire.ui.hosting import host
from tests.browser import App, Tab, expect
from tests.outside import free_port
from tests.pages import opened, press, ran, say, words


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
    first = press(opened(), "A week in Portugal")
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
    ran(first.switch_page("pages/compare.py")).text_input("probe_question").set_value("Where?")
    first.session_state["compare_tab_en"] = "What survives"
    press(first, "Add this probe")
    chat = opened(c=token).session_state["visit"].chat
    assert (chat.memory.system, [p.question for p in chat.probes]) == ("Be a pirate.", ["Where?"])
