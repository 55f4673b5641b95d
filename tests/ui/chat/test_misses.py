"""The line under a reply that found nothing."""

import re

from playwright.sync_api import expect

from memoire.ui.widgets import answer
from tests.browser import App, Tab
from tests.pages import opened, ran, say
from tests.reader.names import NAMES, QUESTIONS

FORGOTTEN = re.compile(r"Forgotten.* message 1\b")


def last_reply(tab, *texts):
    for number, text in enumerate(texts, 1):
        tab.type(text)
        expect(tab.page.locator(f".st-key-request_{2 * number - 1}")).to_be_attached()
    return tab.messages.last


def start_again(tab):
    tab.page.get_by_role("button", name="New conversation").last.click()
    expect(tab.messages).to_have_count(0)


def test_twenty_names_are_found_or_the_readers_limit_and_then_forgotten(browser):
    with (
        App() as app,
        Tab(browser, f"{app.url}?strategy=full") as full,
        Tab(browser, f"{app.url}?strategy=window&k=2") as window,
    ):
        for number, (text, name, language) in enumerate(NAMES):
            if number:
                start_again(full)
                start_again(window)
            reply = last_reply(full, text, QUESTIONS[language])
            expect(reply).to_contain_text(re.compile(f"{name}|the reader's limit"))
            reply = last_reply(window, text, "It rains.", QUESTIONS[language])
            expect(reply).to_contain_text(FORGOTTEN)

        window.page.reload()
        expect(window.messages.last).to_contain_text(FORGOTTEN)
        window.click("Ask again")
        expect(window.page.locator("[class*=st-key-asked_again]")).to_contain_text(FORGOTTEN)
        window.page.get_by_role("link", name="Compare").first.click()
        window.click("Use the chat's conversation")
        window.open_tab("One question")
        window.fill("A question for every strategy", "What is my name?")
        expect(window.main.get_by_test_id("stColumn").filter(has_text=FORGOTTEN)).not_to_have_count(
            0
        )


def test_a_miss_is_worked_out_once(monkeypatch):
    calls, explain = [], answer.explain
    monkeypatch.setattr(answer, "explain", lambda *a: calls.append(a[1]) or explain(*a))
    ran(ran(say(say(opened(), "It rains."), "What is my name?")))
    assert calls == [1, 3]
