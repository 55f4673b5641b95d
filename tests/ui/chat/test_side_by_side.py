"""One message, answered in a column by each chosen strategy."""

import threading

import pytest

from memoire import Selection
from memoire.strategies import create
from memoire.ui.hosting import host
from tests.browser import App, Tab, expect
from tests.fakes import chatter
from tests.pages import opened, press, ran, say, settled, words
from tests.recording_server import DONE, Response, chunk


@pytest.fixture
def hosted(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    return server


def chat_of(app):
    return app.session_state["visit"].chat


def latest(app):
    rounds = chat_of(app).columns.rounds
    return (
        {name: answer.job for name, answer in rounds[max(rounds)].answers.items()} if rounds else {}
    )


def answered(app):
    assert all(job.done.wait(30) for job in latest(app).values())
    return ran(app)


def test_two_clicks_show_alice_remembered_in_one_column_and_forgotten_in_the_next(browser):
    with App() as app, Tab(browser, app.url, width=1280, height=720) as tab:
        assert tab.tokens() == 0
        expect(tab.page.get_by_role("button", name="New conversation")).to_be_in_viewport()
        expect(tab.sidebar.get_by_text("Français")).to_be_in_viewport()
        tab.main.get_by_text("Side by side").click()
        expect(tab.main.get_by_role("meter")).to_have_count(3)
        expect(tab.page.get_by_test_id("stChatInput")).to_be_in_viewport(ratio=1)
        tab.click("My name is Alice")
        full, window, summary = (
            tab.page.locator(f".st-key-said_{name}_7 .stMarkdown").first
            for name in ("full", "window", "summary")
        )
        expect(full).to_contain_text("Alice")
        expect(summary).to_contain_text("Alice")
        expect(tab.page.locator(".st-key-said_window_7")).to_contain_text("Forgotten.")
        expect(window).not_to_contain_text("Alice")
        expect(tab.page.get_by_test_id("stChatInput")).to_be_in_viewport()
        assert "side_by_side=1" in tab.page.url


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_readers_columns_follow_the_switch_and_the_settings(lang):
    app = answered(press(opened(lang=lang), "Alice"))
    assert chat_of(app).current is None or chat_of(app).current.stored.job.done.wait(30)
    assert not latest(app)
    app = answered(ran(app.toggle(f"side_by_side_{lang}").set_value(True)))
    remembers = {name: "Alice" in job.text for name, job in latest(app).items()}
    assert remembers == {"full": True, "window": False, "summary": True}
    chat_of(app).settings.k = None
    assert "Alice" in latest(answered(ran(app)))["window"].text
    assert [chat_of(app).columns.bill(name).replies for name in remembers] == [1, 1, 1]
    assert len(chat_of(app).memory.messages) == 8


def test_the_address_picks_the_columns_and_the_bill_outlasts_the_replies_shown():
    app = opened(side_by_side="1", sides="recall,nothing", strategy="full")
    for number in range(8):
        answered(say(app, f"Box {number} is red."))
    assert set(latest(app)) == {"full", "recall"}
    chat = chat_of(app)
    calls = [call for message in chat.memory.messages[1::2] for call in message.record["calls"]]
    bill = chat.columns.bill("full")
    assert bill.tokens == sum(call["input_tokens"] + call["output_tokens"] for call in calls)
    assert bill.replies == 8 > len(chat.columns.answers("full"))
    assert bill.cost > 0


def test_a_paid_model_is_called_once_a_column_and_never_for_a_setting(hosted):
    app = opened(side_by_side="1")
    assert "**3 calls**" in words(app)
    answered(say(app, "Hello"))
    ran(app.select_slider[0].set_value(600))
    assert len(hosted.requests) == 3
    assert len(chat_of(app).memory.messages) == 2


def test_a_summary_is_paid_for_once(hosted):
    app = opened(side_by_side="1", k="4")
    chat_of(app).memory.extend(chatter(12))
    answered(say(app, "Hello"))
    assert len(hosted.requests) == 4
    chat_of(app).ask_again(12)
    ran(app.radio[0].set_value("summary"))
    chat_of(app).asked_again.wait(30)
    assert len(hosted.requests) == 5


def test_a_failure_leaves_the_other_columns_and_they_are_not_paid_again(hosted):
    app = opened(side_by_side="1", strategy="full", k="2", sides="window", window="256")
    chat_of(app).memory.extend(chatter(60))
    jobs = latest(answered(say(app, "Hello")))
    assert jobs["full"].error.code == "context_overflow"
    assert jobs["window"].text in words(app)
    assert latest(answered(press(app, "Send again")))["window"] is jobs["window"]
    assert len(hosted.requests) == 1


def test_stop_ends_every_column(hosted):
    hosted.queue(*(Response([threading.Event(), chunk("Late", "stop"), DONE]) for _ in range(3)))
    app = opened(side_by_side="1")
    visit = app.session_state["visit"]
    visit.chat.send("Hello")
    visit.chat.advance(visit.assistant(), 0, lambda: None)
    visit.chat.stop()
    assert [job.error.code for job in latest(app).values()] == ["stopped"] * 3
    assert "Stopped" in words(ran(app))
    assert visit.chat.memory.messages == []


class Nothing:
    def select(self, turn):
        return Selection(kept=[])


class Broken:
    def select(self, turn):
        raise ValueError("oops")


def test_a_users_own_strategy_has_a_column_and_fails_alone(monkeypatch):
    monkeypatch.setattr(host, "strategies", (create(Nothing), create(Broken)))
    app = opened(side_by_side="1", sides="nothing,broken")
    for text in ("My name is Alice.", "What is my name?"):
        jobs = latest(answered(say(app, text)))
    assert "Alice" in jobs["window"].text
    assert "Alice" not in jobs["nothing"].text
    assert jobs["broken"].error
    assert "Forgotten" in words(app)


def test_the_cap_counts_every_column(hosted, monkeypatch):
    monkeypatch.setenv("MEMOIRE_VISITOR_CAP", "1")
    spent = []
    for on in ("0", "1"):
        app = answered(settled(say(opened(side_by_side=on), "Hello")))
        spent.append(app.session_state["visit"].choice.access.spending.dollars)
    assert spent[1] == 3 * spent[0] > 0


def test_a_stored_reply_shows_no_marks_in_the_other_columns():
    app = ran(press(opened(side_by_side="1"), "Portugal"))
    lines = "".join(each.proto.body for each in app.get("html"))
    assert "Bom dia" in lines
    assert "*Bom dia*" not in lines


ASK = "What is my name?"


def told(app, *texts):
    for text in texts:
        answered(settled(say(app, text)))
    return {name: "Alice" in job.text for name, job in latest(app).items()}


@pytest.mark.parametrize("stored", ["full", "window"])
def test_a_column_never_reads_what_another_has_repeated(stored):
    app = opened(side_by_side="1", strategy="full", k="2", sides="full,window")
    assert told(app, "My name is Alice.", "It rains.", ASK) == {"full": True, "window": False}
    ran(app.radio[0].set_value(stored))
    assert told(app, ASK) == {"full": True, "window": False}
    messages = chat_of(app).memory.messages
    assert len(messages) == 8 and "Alice" in messages[5].text
    assert ("Alice" in messages[7].text) == (stored == "full")


def test_each_column_sends_the_model_its_own_replies(hosted):
    hosted.reply = lambda body: f"I read {len(body['messages'])}."
    app = opened(side_by_side="1", strategy="full", k="2", sides="window")
    told(app, "One", "Two", "Three", "Four")
    sent = [[m["content"] for m in each.body["messages"]] for each in hosted.requests[-2:]]
    window, full = sorted(sent, key=len)
    assert window == ["Three", "I read 3.", "Four"] and full[-2] == "I read 5."


def test_a_reply_from_before_says_whose_it_is():
    app = opened(strategy="window", k="2")
    for text in ("My name is Alice.", "It rains.", ASK, "It snows."):
        settled(say(app, text))
    answered(ran(app.toggle("side_by_side_en").set_value(True)))
    cells = [each.proto.body for each in app.get("html") if "can&#x27;t find" in each.proto.body]
    assert len(cells) == 2 and all("written by Window" in cell for cell in cells)


def test_the_replies_and_bills_come_back_after_a_restart(hosted, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMOIRE_STORE", f"sqlite:///{tmp_path}/chats.db")
    hosted.reply = lambda body: f"I read {len(body['messages'])}."
    app = opened(side_by_side="1", strategy="window", k="2", sides="full")
    told(app, "One", "Two", "Three")
    again = opened(c=chat_of(app).token)
    assert chat_of(again) is not chat_of(app) and "I read 5." in words(again)
    assert chat_of(again).columns.bill("full") == chat_of(app).columns.bill("full")
    assert [m.text for m in chat_of(again).memory.messages][-1] == "I read 3."
    assert len(hosted.requests) == 6


def test_the_newest_answers_are_in_view_and_level(browser):
    with App() as app, Tab(browser, f"{app.url}?side_by_side=1&k=2", height=768) as tab:
        for turn in range(10):
            tab.type(f"Box {turn} is red. What colour is box 0?")
            cells = tab.page.locator(f"[class*=st-key-said_][class*=_{2 * turn + 1}] .stMarkdown")
            expect(cells.first).to_be_visible()
            tab.settle()
        row = [tab.page.locator(f".st-key-said_{n}_19") for n in ("full", "window", "summary")]
        expect(tab.main.get_by_text("Box 9 is red. What")).to_be_in_viewport()
        for cell in row:
            expect(cell).to_be_in_viewport(ratio=0.95)
        assert len({round(cell.bounding_box()["y"]) for cell in row}) == 1
        expect(tab.page.get_by_test_id("stChatInput")).to_be_in_viewport()


def test_a_columns_bill_is_the_same_whichever_strategy_is_stored():
    bills = []
    for stored in ("full", "summary"):
        app = opened(side_by_side="1", strategy=stored, k="2", sides="full,summary")
        told(app, "My name is Alice.", "It rains.", "I like tea.")
        chat = chat_of(app)
        bills.append(
            chat.columns.bill("summary", chat.memory.unbilled if stored == "summary" else ())
        )
    assert bills[0].tokens == bills[1].tokens
