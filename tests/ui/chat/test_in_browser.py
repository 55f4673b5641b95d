import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.browser import App, Tab
from tests.local_model import NAME, local_model
from tests.outside import shared
from tests.recording_server import DONE, RecordingServer, Response, chunk, error


@pytest.fixture(scope="module")
def keyless():
    with App() as app:
        yield app.url


@pytest.fixture(scope="module")
def hosted():
    with (
        RecordingServer() as server,
        App(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="sk-host-secret") as app,
    ):
        yield app.url, server


def asked_again(tab):
    return tab.page.locator("[class*=st-key-asked_again]").last


def test_two_clicks_show_alice_remembered_then_forgotten(browser, keyless):
    with Tab(browser, keyless, locale="fr-FR") as tab:
        tab.click("Je m'appelle Alice")
        expect(tab.messages.last).to_contain_text("Alice")
        tab.click("Reposer avec une fenêtre")
        expect(asked_again(tab)).to_contain_text("Je ne trouve pas")
        expect(tab.messages.first).to_contain_text("oublié")
        expect(tab.main).to_contain_text("Le modèle lit à partir d’ici")
        expect(tab.messages).to_have_count(8)
        assert tab.page.url.endswith("?strategy=window&max_tokens=1200&k=2&lang=fr")
        tab.sidebar.get_by_text("English").click()
        expect(tab.messages.first).to_contain_text("forgotten")
        expect(tab.main).to_contain_text("The limit that cuts is k = 2")


def test_a_real_model_remembers_forgets_summarizes_and_overflows(browser):
    with (
        local_model(1024) as url,
        App(personal=True) as app,
        Tab(browser, f"{app.url}?strategy=full") as tab,
    ):
        tab.unfold("Model")
        tab.select("Who answers", "Another compatible server")
        tab.fill("Server address", url)
        tab.fill("Model name", NAME)
        tab.unfold("System prompt and options")
        tab.page.get_by_role("textbox", name="System prompt").fill("Answer in one short sentence.")
        tab.page.keyboard.press("Control+Enter")
        tab.settle()
        for text in ("My name is Alice.", "What is 2 plus 2?", "What is the capital of Italy?"):
            tab.say(text)
        expect(tab.say("What is my name?")).to_contain_text("Alice")
        expect(tab.gauge).to_contain_text("≈")

        answer = asked_again(tab).get_by_test_id("stMarkdown").nth(1)
        tab.choose("Window")
        tab.slide("k, in messages", "Home", "ArrowRight", "ArrowRight")
        tab.click("Ask again")
        expect(answer).to_be_visible()
        expect(answer).not_to_contain_text("Alice")
        tab.choose("Full")
        tab.click("Ask again")
        expect(answer).to_contain_text("Alice")
        expect(tab.messages).to_have_count(8)

        tab.choose("Summary")
        expect(tab.say("Thank you.")).to_contain_text("summary call")
        expect(tab.main).to_contain_text("Written by the model")

        tab.choose("Full")
        expect(tab.say("one two three " * 400)).to_contain_text(
            "overflows the model's context window"
        )


def test_a_long_file_is_chatted_with_under_each_strategy(browser, keyless):
    path = shared("data/locomo/26.json")
    with Tab(browser, keyless) as tab:
        tab.unfold("Examples and files")
        tab.upload(path)
        expect(tab.main).to_contain_text("of 419")
        missed = tab.say("Which country is Caroline's grandma from?")
        expect(missed).to_contain_text(re.compile("can't find.*Forgotten.*Sweden", re.DOTALL))
        tab.choose("Summary")
        expect(tab.main).to_contain_text("The reader's summary")
        expect(tab.say("What did Melanie paint?")).to_contain_text("simulated")
        assert tab.tokens() <= 1200
        tab.choose("Full")
        expect(tab.say("Where is Caroline's grandma from?")).to_contain_text("overflows")
        tab.click("Simulate")
        expect(tab.messages.last).to_contain_text("Sweden")
        saved = json.loads(tab.download("Download"))
    original = json.loads(path.read_bytes())
    assert saved["messages"][:419] == original["messages"]
    assert (len(saved["messages"]), saved["probes"]) == (425, original["probes"])


def test_a_bad_file_is_explained_and_the_conversation_stays(browser, keyless, tmp_path):
    (tmp_path / "new.json").write_text('{"format": 99, "messages": []}')
    with Tab(browser, keyless) as tab:
        tab.say("I live in Lyon.")
        tab.unfold("Examples and files")
        tab.upload(tmp_path / "new.json")
        expect(tab.sidebar).to_contain_text("Upgrade")
        expect(tab.messages).to_have_count(2)


def test_a_control_moved_in_mid_reply_neither_loses_nor_doubles_it(browser, hosted):
    url, server = hosted
    go_on = threading.Event()
    with Tab(browser, url) as tab:
        before = len(server.requests)
        server.queue(Response([chunk("Half"), go_on, chunk(" and half.", "stop"), DONE]))
        tab.type("Slowly, please.")
        expect(tab.messages.last).to_contain_text("Half")
        tab.page.get_by_role("slider", name="Max tokens").press("ArrowLeft")
        expect(tab.gauge).to_contain_text("/ 1,000")
        tab.type("And then this.")
        expect(tab.messages.last).to_contain_text("Waiting")
        go_on.set()
        expect(tab.messages).to_have_text(
            [re.compile(x) for x in ("Slowly", "Half and half", "And then", "Noted")]
        )
        tab.settle()
        assert len(server.requests) == before + 2


def test_a_failed_turn_is_sent_again_without_retyping(browser, hosted):
    url, server = hosted
    with Tab(browser, url) as tab:
        server.queue(error(401, "Incorrect API key: sk-host-secret"))
        expect(tab.say("Hello there").get_by_role("alert")).to_contain_text("ask the host")
        assert "sk-host" not in tab.page.content()
        tab.click("Send again")
        expect(tab.messages).to_have_text([re.compile("Hello there"), re.compile(r"Noted.*\d+ in")])
        tab.click("Request")
        expect(tab.page.get_by_role("dialog")).to_contain_text("Hello there")


def test_two_visitors_never_meet(browser, hosted):
    url, server = hosted
    with Tab(browser, url) as first, Tab(browser, url) as second:
        before = len(server.requests)
        for turn in range(2):
            first.type(f"apple {turn}")
            second.say(f"pear {turn}")
            first.settle()
        expect(first.main).not_to_contain_text("pear")
        expect(second.main).not_to_contain_text("apple")
    sent = [json.dumps(request.body) for request in server.requests[before:]]
    assert len(sent) == 4
    assert not any("apple" in body and "pear" in body for body in sent)


def test_messages_and_replies_stay_text(browser, hosted):
    url, server = hosted
    image = f"{server.url}/image.png"
    lines = [
        "It costs 5$ or 10$, $$x$$ and $y$.",
        f"![a]({image}) <img src={image}> <b>bold</b> &amp;",
        ":red[x] :material/home: :tada: :streamlit: a -> b snake_case_name 2*3*4",
        f"`` `![a]({image})` \\![a]({image}) **![a]({image})**",
    ]
    with Tab(browser, url) as tab:
        for line in lines:
            server.queue(f"{line}\n\n- **one**\n- `two`\n\n```mermaid\ngraph TD; A-->B\n```")
            reply = tab.say(line)
            as_code = line.replace(f"`![a]({image})`", f"![a]({image})")
            assert as_code.replace("**", "") in reply.inner_text()
            expect(reply.locator("li strong")).to_have_text("one")
            expect(reply.locator("pre")).to_contain_text("graph TD")
        expect(tab.messages.locator("img, .katex, b")).to_have_count(0)
        assert [at for at in tab.requested if not at.startswith((url, "data:", "blob:"))] == []
