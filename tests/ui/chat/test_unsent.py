"""A typed message is stored or on offer, whatever the server does."""

import re
import threading

import pytest

from tests.browser import App, Tab, expect
from tests.outside import free_port
from tests.pages import opened, press, ran, say, settled, words
from tests.recording_server import DONE, RecordingServer, Response, chunk, error


def held(go_on=None):
    """A reply that waits for `go_on`, or for ever."""
    return Response([go_on or threading.Event(), chunk("At last.", "stop"), DONE])


def stored(app):
    return [m.text for m in app.session_state["memory"].messages if m.role == "user"]


def test_a_failed_message_stays_when_another_is_typed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.queue(error(400), error(400))
    app = opened()
    for text in ("First", "Second", "Third"):
        settled(say(app, text))
    assert stored(app) == ["Third"]
    assert [text.value for text in app.text] == ["Third", "First", "Second"]
    settled(press(press(app, "Discard"), "Send again"))
    assert stored(app) == [text.value for text in app.text] == ["Third", "First"]


def test_editing_a_second_message_puts_the_first_back_on_offer(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.queue(error(400), error(400))
    app = settled(say(settled(say(opened(), "First")), "Second"))
    settled(say(press(press(app, "Edit"), "Edit"), "First, mended"))
    assert [text.value for text in app.text] == ["First, mended", "Second"]


def test_a_conversation_with_only_a_failed_message_stays_within_reach(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.queue(error(400))
    app = settled(say(opened(), "Keep me"))
    for text in ("One", "Two"):
        settled(say(press(app, "New conversation"), text))
    settled(press(press(app, "Keep me · 1 message unanswered"), "Send again"))
    assert stored(app) == ["Keep me"]
    assert "unanswered" not in words(ran(app))


@pytest.fixture(scope="module", params=["personal", "shared"])
def hosted(request):
    with (
        RecordingServer() as server,
        App(personal=request.param == "personal", OPENAI_BASE_URL=server.url) as app,
    ):
        yield app.url, server


def test_a_reload_shows_the_question_then_its_reply(browser, hosted):
    url, server = hosted
    go_on, before = threading.Event(), len(server.requests)
    with Tab(browser, url) as tab:
        server.queue(held(go_on), error(400))
        for text in ("Slowly.", "Refused.", "Queued."):
            tab.type(text)
            expect(tab.main).to_contain_text(text)
        for _ in range(2):
            tab.page.reload()
            expect(tab.messages).to_contain_text(["Slowly.", "Stop", "Refused.", "Queued."])
            expect(tab.page.get_by_test_id("stChatInputTextArea")).to_have_count(1)
        with Tab(browser, url) as stranger:
            expect(stranger.messages).to_have_count(0)
        go_on.set()
        expect(tab.messages).to_contain_text(["Slowly.", "At last.", "Refused.", "Queued."])
        expect(tab.page.get_by_role("button", name="Send again")).to_have_count(2)
        tab.settle()
        tab.click("Send again")
        expect(tab.messages).to_contain_text(["At last.", "Queued.", "Noted", "Refused."])
    assert len(server.requests) == before + 3


def test_a_reply_goes_on_in_a_conversation_that_is_left(browser, hosted):
    url, server = hosted
    go_on, before = threading.Event(), len(server.requests)
    with Tab(browser, url) as tab:
        server.queue(held(go_on))
        tab.type("Slowly.")
        expect(tab.messages).to_have_count(2)
        tab.click("New conversation")
        go_on.set()
        tab.click("Back to")
        expect(tab.messages).to_contain_text(["Slowly.", "At last."])
    assert len(server.requests) == before + 1


def test_a_server_that_hangs_under_summary_never_holds_the_page(browser):
    with (
        RecordingServer(lambda body: held()) as server,
        App(OPENAI_BASE_URL=server.url) as app,
        Tab(browser, f"{app.url}?strategy=summary&max_tokens=400") as tab,
    ):
        tab.click("A week in Portugal", tab.main)
        tab.page.get_by_role("button", name="Ask again").last.click()
        tab.click("Stop")
        expect(tab.main).to_contain_text("Stopped")
        tab.type("Where do I go?")
        expect(tab.messages.last).to_contain_text(re.compile(r"Summarizing.*\d\ss"))
        tab.click("Stop")
        tab.page.get_by_role("button", name="Send again").click()
        expect(tab.messages.last).to_contain_text("Summarizing")
        tab.page.locator("summary").filter(has_text="Model").last.click()
        tab.select("Who answers", "The reader")
        expect(tab.messages.last).to_contain_text("simulated")
        expect(tab.messages.filter(has_text="Where do I go?")).to_have_count(1)


def test_a_page_that_the_server_forgot_says_so_and_keeps_the_message(browser):
    port = free_port()
    with App(port=port) as app:
        tab = Tab(browser, app.url)
        tab.say("My name is Alice.")
    with tab, App(port=port):
        tab.type_once_connected("Still there?")
        expect(tab.main).to_contain_text("more than 30 minutes")
        expect(tab.messages.first).to_contain_text("Still there?")


def test_a_laptop_that_slept_finds_its_conversation(browser, tmp_path):
    server = {"port": free_port(), "MEMOIRE_STORE": f"sqlite:///{tmp_path}/shared.db"}
    with App(**server) as app:
        tab = Tab(browser, app.url)
        tab.say("My name is Alice.")
    with tab, App(**server):
        tab.type_once_connected("What is my name?")
        expect(tab.messages).to_contain_text(["Alice", "", "What is my name?", "Alice"])
