"""What a visitor paid for, or added, stays: on Compare, on Advice and in the lessons."""

import re
import threading

import pytest

from memoire import Conversation, example
from memoire.formats import native
from memoire.ui.hosting import host
from memoire.ui.state.providers import TYPED
from tests.browser import App, Tab, expect
from tests.fakes import chatter
from tests.lab.test_call_cache import fail_at, repeats
from tests.pages import compared, opened, press, ran, say, words
from tests.recording_server import DONE, Response, chunk, error, streamed
from tests.ui.compare.test_page import on

READERS = "The summaries are the reader's"


@pytest.fixture
def paid(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    return server


def run(app, label="Run on"):
    press(app, label)
    visit = app.session_state["visit"]
    for job in filter(None, [visit.comparison.job, visit.workshop.attempt.job]):
        assert job.done.wait(100)
    return ran(app)


def on_the_trip():
    return compared(opened(), "trip")


def forecast(app):
    return int(re.search(r"About (\d+) call", words(app))[1])


def tables(app):
    return [e.proto.body for e in app.get("html") if "<table" in e.proto.body]


def add_probe(app, question):
    app.session_state["compare_tab_en"] = "What survives"
    ran(app).text_input("probe_question").set_value(question)
    app.text_input("probe_answer").set_value("Lisbon")
    app.session_state["compare_tab_en"] = "What survives"
    press(app, "Add this probe")


def survivors(app):
    app.session_state["compare_tab_en"] = "What survives"
    return tables(ran(app))[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "address", "button"),
    [
        ("compare", {}, "Run on"),
        ("advice", {}, "Run on"),
        ("workshop", {"lesson": "summary"}, "Run the experiment"),
        ("workshop", {"lesson": "choosing"}, "Run the experiment"),
        ("workshop", {"lesson": "stores"}, "Run the experiment"),
    ],
)
@pytest.mark.usefixtures("any_summary")
def test_after_a_failure_only_the_calls_left_are_forecast_and_made(paid, page, address, button):
    paid.reply = lambda body: "and " * (body.get("max_tokens") or 150)
    app = opened(page, **address)
    before = forecast(app)
    fail_at(paid, 3)
    assert "What was finished is kept" in words(run(app, button))
    assert forecast(app) == before - 2
    assert f"{len(run(app, button) and paid.requests) - 1} calls made" in words(app)
    assert (len(paid.requests), repeats(paid.requests), len(app.error)) == (before + 1, 1, 0)


@pytest.mark.slow
def test_the_depth_measures_of_a_lesson_are_not_paid_again(paid):
    app = opened("workshop", lesson="saturation")
    measured = lambda: [r for r in paid.requests if len(r.body["messages"][-1]["content"]) < 200]  # noqa: E731
    paid.reply = lambda _: error(400) if len(measured()) == 8 else "Noted."
    assert run(app, "Run the experiment").error
    assert not run(app, "Run the experiment").error
    assert (len(measured()), repeats(paid.requests)) == (26, 1)


def test_a_failure_shows_only_with_its_own_run(paid):
    fail_at(paid, 1)
    app = run(on_the_trip())
    assert app.error
    assert not on(app, "advice").error


def test_visitors_share_no_call(paid):
    run(on_the_trip())
    first = len(paid.requests)
    run(on_the_trip())
    assert len(paid.requests) == 2 * first


def test_a_refused_probe_is_named(paid):
    question = example("trip", "en").probes[0].question
    refusal = streamed(finish_reason="content_filter")
    paid.reply = lambda body: refusal if question in body["messages"][-1]["content"] else "Yes."
    app = run(on_the_trip())
    assert f"not answered: “{question}”" in words(app)
    assert "the model refused" in survivors(app)


@pytest.mark.slow
@pytest.mark.parametrize("question", ["Who is there?", "Who is there, and why? " * 40])
def test_paid_figures_stay_through_a_new_probe_and_another_window(paid, question):
    app = run(on_the_trip())
    table, made = tables(app)[0], len(paid.requests)
    app.session_state["visit"].settings.window = 2048
    figures = re.compile("<td.*?</td>")  # Full's name gains a mark, since it now overflows
    assert figures.findall(tables(ran(app))[0]) == figures.findall(table)
    add_probe(app, question)
    assert READERS not in words(app) and "Answered" in tables(app)[0]
    assert "1 probe has not been asked" in words(app)
    assert len(paid.requests) == made
    assert "has not been asked" not in words(run(app))
    assert not repeats(paid.requests)


def test_paid_figures_come_back_with_their_system_prompt(paid):
    app = run(on_the_trip())
    table, settings = tables(app)[0], app.session_state["visit"].settings
    before, settings.system = settings.system, "Be brief."
    assert "Answered" not in tables(ran(app))[0]
    settings.system = before
    figures = re.compile("<td.*?</td>")  # Full's name gains a mark, since it now overflows
    assert figures.findall(tables(ran(app))[0]) == figures.findall(table)


def test_one_question_counts_in_the_spending_and_is_paid_once(paid):
    app = opened("compare")
    for _ in range(2):
        press(app, "Ask")
        assert f"{len(paid.requests)} calls made" in words(app)
    assert not repeats(paid.requests)


@pytest.mark.parametrize("page", ["compare", "advice", "workshop"])
def test_a_forecast_above_the_cap_says_so_first(paid, monkeypatch, page):
    monkeypatch.setenv("MEMOIRE_VISITOR_CAP", "0.0001")
    app = opened(page)
    assert "left of your spending cap" in words(app)
    assert [button.disabled for button in app.button if button.label.startswith("Run")] == [True]
    assert paid.requests == []


def test_each_lesson_has_its_own_progress_and_error(paid):
    go_on = threading.Event()
    paid.queue(lambda _: go_on.wait() and error(400, "Out of order"))
    app = press(opened("workshop"), "Run the experiment")
    workshop = app.session_state["visit"].workshop
    job = workshop.attempt.job
    assert app.get("progress")
    assert not ran(app.sidebar.radio[0].set_value("stores")).get("progress")
    go_on.set()
    job.done.wait()
    assert not ran(app).error and not on(app, "compare").error
    app.query_params["lesson"] = "no-memory"
    assert "ask the host" in words(on(app, "workshop"))


@pytest.mark.parametrize("chatted", [False, True])
def test_a_probe_stays_after_a_message(chatted):
    app = opened()
    if chatted:
        say(app, "My name is Alice.")
    add_probe(compared(app) if chatted else on(app, "compare"), "Who is there?")
    say(on(app, "chat"), "Hello again.")
    assert re.search(r"Who is there\?.*?yours", survivors(on(app, "compare")), re.S)


def test_a_conversation_opened_in_the_chat_leaves_the_files():
    app = opened()
    app.session_state["visit"].comparison.load([Conversation("Ticket", chatter(4))], compared=True)
    app.text_area("pasted").set_value("User: Hello\nAssistant: Hi")
    press(app, "Read")
    assert "2 messages" in words(on(app, "compare"))
    assert "Ticket" in words(ran(app.selectbox("source").set_value("files")))


def test_a_one_sided_conversation_is_said_beside_its_figures():
    app = opened()
    app.session_state["memory"].add("user", "Hello")
    compared(app)
    for page in ("compare", "advice"):
        assert "The assistant says nothing" in words(on(app, page))


def test_a_run_is_picked_up_after_a_reload_and_stops_in_a_call_that_hangs(browser, server):
    server.queue("One.", "Two.", Response([chunk("Th"), threading.Event(), DONE]))
    with App(OPENAI_BASE_URL=server.url) as app, Tab(browser, f"{app.url}/compare") as tab:
        tab.select("Conversation", "Portugal")
        tab.page.get_by_role("button", name="Run on").click()
        expect(tab.main).to_contain_text("Working")
        tab.until(lambda: len(server.requests) == 3)
        tab.page.reload()
        expect(tab.main).to_contain_text("Working")
        server.queue(Response(["{}"], 429, "application/json", {"Retry-After": "25"}))
        for shown in ("Working", "waiting 25"):
            expect(tab.main).to_contain_text(shown)
            tab.page.get_by_role("button", name="Stop").last.click()
            expect(tab.main).to_contain_text("Stopped")
            tab.page.get_by_role("button", name="Run on").click()
        expect(tab.main).not_to_contain_text("Working")
        expect(tab.main.locator("table").first).to_contain_text("Answered")
        assert repeats(server.requests) == 2  # the call that hung, and the one that was put off


def test_probes_and_files_stay_through_a_file_a_page_and_a_reload(browser, tmp_path):
    for n in range(3):
        conversation = Conversation(f"Ticket {n}", chatter(6, seed=n))
        (tmp_path / f"{n}.json").write_bytes(native.write(conversation))
    with App() as app, Tab(browser, f"{app.url}/compare", height=1300) as tab:
        tab.unfold("Load files")
        tab.upload(tmp_path / "0.json")
        tab.open_tab("What survives")
        if not tab.main.get_by_role("textbox", name="Question").is_visible():
            tab.unfold("Add, correct")
        tab.main.get_by_role("textbox", name="Question").fill("Who is there?")
        tab.fill("The answer to look for", "Maria")
        tab.upload(tmp_path / "1.json")
        expect(tab.main).to_contain_text("2 conversations")
        tab.page.get_by_role("link", name="Chat").click()
        tab.say("Hello")
        tab.page.get_by_role("link", name="Compare").click()
        expect(tab.main).to_contain_text("2 conversations")
        tab.page.reload()
        expect(tab.main).to_contain_text("2 conversations")
        tab.unfold("Load files")
        tab.upload(tmp_path / "2.json")
        expect(tab.main).to_contain_text("3 conversations")
        tab.click("1. Ticket 0")
        expect(tab.main.locator("table").last).to_contain_text("Who is there?")
        tab.click("Remove your files")
        expect(tab.main).not_to_contain_text("Ticket 0")


def test_the_chosen_summarizer_writes_on_the_visitors_own_server(paid, monkeypatch):
    monkeypatch.setattr(host, "personal", True)
    app = opened("compare")
    visit = app.session_state["visit"]
    visit.choice.provider, visit.choice.typed_address, visit.choice.name = TYPED, paid.url, "large"
    run(ran(ran(app).selectbox("summarizer_en").set_value("gpt-6-luna")))
    assert {request.body["model"] for request in paid.requests} == {"large", "gpt-6-luna"}
    assert READERS not in words(app)
