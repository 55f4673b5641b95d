import html
import json
import re
import threading

import pytest

from memoire import Conversation, Reader, compare, example
from memoire.cli import main
from memoire.formats import native
from tests.browser import App, Tab, expect
from tests.cli.test_command import printed
from tests.fakes import chatter
from tests.outside import ROOT, shared
from tests.pages import opened, press, ran, say, words
from tests.recording_server import DONE, Response, chunk

TABS = ("One question", "Map of messages", "Tokens and cost", "What survives")


def on(app, page):
    return ran(app.switch_page(f"pages/{page}.py"))


def test_an_empty_chat_gives_an_example_or_says_what_to_do():
    app = opened("compare")
    assert "since the chat is empty" in words(app)
    assert "no user message" in words(ran(app.selectbox("source").set_value("chat")))


@pytest.mark.parametrize("language", ["en", "fr"])
def test_both_pages_open_on_an_example_where_forgetting_pays(language):
    app = opened("compare", lang=language)
    assert re.search(r"\d\d.?% (less than sending|de moins que tout)", words(app))
    press(app, {"en": "Ask", "fr": "Demander"}[language])
    asked = app.session_state["visit"].comparison.asked.answers.values()
    knows = {type(each.strategy).__name__: "Nadia" in each.reply.text for each in asked}
    assert knows == {"Full": True, "Window": False, "Summary": True, "Recall": True}
    assert re.match("Use|Choisissez", on(app, "advice").subheader[0].value)


def test_on_a_short_example_the_page_says_why_full_wins():
    app = ran(opened("compare").selectbox("source").set_value("trip"))
    assert re.search("(?s)Keep everything.*cache", words(app))


def test_a_short_chat_is_one_click_away_and_stays_picked():
    app = on(say(opened(), "Hello, my name is Alice."), "compare")
    assert "too short" in words(app) and "Moving the bakery" in words(app)
    assert "too little to cut" in words(press(app, "Use the chat's conversation"))
    assert "2 messages" in words(on(on(app, "advice"), "compare"))
    assert "Type a question first" in words(press(app, "Ask"))


def test_an_emptied_question_asks_the_one_that_is_offered():
    app = opened("compare")
    next(box for box in app.text_input if "A question" in box.label).set_value(" ")
    assert "Nadia" in words(press(app, "Ask"))


@pytest.mark.parametrize("budget", ["1200", "5"])
def test_a_single_message_gives_a_sensible_page(budget):
    app = opened(max_tokens=budget)
    app.session_state["memory"].add("user", "Hello, my name is Alice.")
    ran(on(app, "compare").selectbox("source").set_value("chat"))
    for name in TABS:
        app.session_state["compare_tab_en"] = name
        assert ("larger than the budget" in words(ran(app))) == (budget == "5")
    assert "Keep everything" in words(on(app, "advice"))


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["full", "window", "summary", "recall"])
def test_the_chat_sent_what_the_comparison_bills(strategy):
    app = opened(strategy=strategy, max_tokens="200")
    for message in example("trip", "en").messages[::2]:
        say(app, message.text)
    memory, visit = app.session_state["memory"], app.session_state["visit"]
    calls = [call for m in memory.messages[1::2] for call in m.record["calls"]]
    on(app, "compare")
    study, cases = (
        visit.comparison.replayer(Reader(), ""),
        visit.comparison.cases(visit.chat, "en"),
    )
    steps = study.get(cases[0], memory.strategy).steps
    assert [s.tokens for s in steps] == [
        c["input_tokens"] for c in calls if c["purpose"] == "answer"
    ]


def test_a_probe_with_no_answer_is_asked_for_one_and_keeps_its_question():
    app = opened("compare")
    app.session_state["compare_tab_en"] = "What survives"
    ran(app).text_input("probe_question").set_value("Where to?")
    app.session_state["compare_tab_en"] = "What survives"
    press(app, "Add this probe")
    assert "Give the answer" in app.toast[0].value
    assert app.session_state["probe_question"] == "Where to?"
    assert "Where to?" not in str(app.selectbox("probe_chosen").options)


def test_advice_is_applied_to_the_chat():
    app = opened("advice")
    ran(app.slider[0].set_value(75))
    assert ran(app.slider[1].set_value(90)).subheader[0].value == "Keep everything"
    ran(app.slider[1].set_value(5))
    verdict = app.subheader[0].value
    press(app, "Apply to the chat")
    strategy = app.session_state["memory"].strategy
    assert verdict == f"Use {type(strategy).__name__} · {strategy.max_tokens:,} tokens"
    assert app.chat_input


def test_recalled_messages_are_marked_in_the_chat():
    app = press(opened(strategy="recall", max_tokens="400"), "A week in Portugal")
    say(app, "What food allergy do I have?")
    assert "shellfish" in app.session_state["memory"].messages[-1].text
    assert "#28 (excerpt) " in words(app)
    app.button(key="to_earlier").click().run()
    assert "Recalled word for word for the last question" in words(app)
    say(app, "How much of the budget goes on beds?")
    app.button(key="to_earlier").click().run()
    assert "Recalled as an excerpt for the last question" in words(app)


def test_a_long_conversation_in_the_browser_gives_the_commands_figures(browser, capsys):
    path = shared("data/locomo/41.json")
    with App() as app, Tab(browser, f"{app.url}/compare") as tab:
        tab.unfold("Load files")
        tab.upload(path)
        expected = printed(capsys, "compare", path)["strategies"]
        saved = json.loads(tab.download("Results as JSON"))["strategies"]
        for ours, theirs in zip(saved, expected, strict=True):
            for name in ("input_tokens", "peak_tokens", "summary_calls", "cost", "evidence_kept"):
                assert ours[name] == theirs[name]
            expect(tab.main.locator("table").first).to_contain_text(f"{ours['input_tokens']:,}")
        tab.click("Ask")
        answers = tab.main.get_by_role("tabpanel").get_by_test_id("stColumn")
        expect(answers).to_have_count(4)
        expect(answers.first).to_contain_text("overflows")
        tab.click("Request")
        expect(tab.page.get_by_role("dialog")).to_contain_text("<earlier>")
        tab.page.keyboard.press("Escape")
        for name, text in zip(TABS[1:], ("Turn ", "Cheaper than", "left the window"), strict=True):
            tab.open_tab(name)
            expect(tab.main).to_contain_text(text)
        tab.unfold("Add, correct")
        tab.main.get_by_role("textbox", name="Question").last.fill("Who is there?")
        tab.fill("The answer to look for", "Maria")
        expect(tab.main.locator("table").last).to_contain_text("yours")


def test_many_conversations_give_one_answer_and_the_worst_are_a_click_away(browser, tmp_path):
    lines = [Conversation(f"Ticket {n}", chatter(6, seed=n)) for n in range(30)]
    lines.append(Conversation("<img src=x> long", example("trip", "en").messages))
    path = tmp_path / "tickets.jsonl"
    path.write_text("\n".join(json.dumps(json.loads(native.write(c))) for c in lines))
    with App() as app, Tab(browser, f"{app.url}/compare") as tab:
        tab.unfold("Load files")
        tab.upload(path)
        expect(tab.main).to_contain_text("Full is enough")
        expect(tab.main).to_contain_text("Cost per 1,000")
        tab.click("31. <img src=x> long")
        expect(tab.main).to_contain_text("28 messages")


def test_a_real_model_runs_only_on_a_click_and_can_be_stopped(browser, server):
    go_on = threading.Event()
    with App(OPENAI_BASE_URL=server.url) as app, Tab(browser, f"{app.url}/compare") as tab:
        tab.select("Conversation", "Portugal")
        expect(tab.main).to_contain_text("Expected cost: $")
        expect(tab.main).to_contain_text("The summaries are the reader's")
        assert server.requests == []
        server.queue(Response([go_on, chunk("Alice", "stop"), DONE]))
        tab.page.get_by_role("button", name="Run on").click()
        tab.until(lambda: server.requests)
        tab.page.get_by_role("button", name="Stop").last.click()
        tab.page.wait_for_timeout(1500)
        go_on.set()
        expect(tab.main).to_contain_text("Stopped")
        assert len(server.requests) == 1
        tab.page.get_by_role("button", name="Run on").click()
        expect(tab.main.locator("table").first).to_contain_text("Answered")
        expect(tab.main).to_contain_text(f"{len(server.requests)} calls made")
        expect(tab.main).not_to_contain_text("The summaries are the reader's")


def test_columns_are_edited_and_the_answers_follow(browser):
    with App() as app, Tab(browser, f"{app.url}/compare", height=1300) as tab:
        tab.fill("A question for every", "Who is our landlord?")
        window = tab.main.get_by_role("tabpanel").get_by_test_id("stColumn").nth(1)
        expect(window).to_contain_text("can't find")
        tab.unfold("Columns")
        tab.unfold("Window")
        box = tab.sidebar.get_by_role("spinbutton", name="Max tokens").first
        box.fill("8000")
        box.press("Enter")
        expect(window).to_contain_text("Okafor")
        expect(box).to_be_visible()
        for _ in range(2):
            tab.click("Add a column")
        names = tab.main.locator("table tbody th").all_inner_texts()
        assert len(set(names)) == 6


@pytest.mark.parametrize("topic", ["trip", "move"])
def test_the_page_the_library_the_report_and_the_command_give_one_verdict(topic, capsys):
    result = compare(example(topic))
    decision = result.to_json()["decision"]
    app = ran(opened("compare").selectbox("source").set_value(topic))
    assert decision in words(app).replace("\\", "")
    assert decision in html.unescape(result.to_html())
    main(["compare", str(ROOT / f"memoire/data/examples/{topic}.en.json")])
    assert " ".join(decision.split()) in " ".join(capsys.readouterr().out.split())
