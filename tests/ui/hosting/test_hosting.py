"""The host's key on a shared server: where it goes, and how much it may spend."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from memoire import (
    Assistant,
    MemoireError,
    Memory,
    OpenAIModel,
    Request,
    Window,
    count_tokens,
    open_store,
)
from memoire.models.caps import Cap, Caps, Spending, capped_price
from memoire.models.client import Client
from memoire.models.prices import price_of
from memoire.text.tokens import DEFAULT_MODEL
from memoire.ui.hosting import caps
from memoire.ui.state import providers
from tests.browser import App, Tab, expect
from tests.fakes import chatter
from tests.outside import free_port
from tests.pages import compared, opened, press, ran, say, words
from tests.recording_server import RecordingServer, broken, error
from tests.wire import Visitor

KEY = "sk-host-0123456789"
HELLO = Request([{"role": "user", "content": "Hello"}])
LONG_REPLY = "word " * 99 + "word"


@pytest.fixture
def hosting(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    caps._in_process.cache_clear()
    caps._wrong_codes.clear()
    return server


def capped(server, counters=None, name=DEFAULT_MODEL, **caps):
    model = OpenAIModel(name, base_url=server.url, api_key=KEY)
    cap = Cap(Caps(**caps), Spending(), counters or open_store("memory://"), capped_price(model))
    return Client(model, cap=cap)


def billed(server):
    price, reply = price_of(DEFAULT_MODEL), count_tokens(LONG_REPLY)
    return sum(price.of(count_tokens(r.body["messages"]), reply) for r in server.requests)


def settled(app):
    chat = app.session_state["visit"].chat
    assert chat.current is None or chat.current.stored.job.done.wait(30)
    return ran(app)


@pytest.mark.parametrize("cap", ["visitor", "day"])
def test_a_cap_holds_under_parallel_requests(server, cap):
    server.reply, server.delay = lambda body: LONG_REPLY, 0.001
    counters = open_store("memory://")
    models = [capped(server, counters, reply=100, **{cap: 0.0005}) for _ in range(24)]

    def call(model):
        with suppress(MemoireError):
            list(model.stream(HELLO))

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(call, models if cap == "day" else models[:1] * 24))
    assert 0.0004 < billed(server) <= 0.0005
    assert all(request.body["max_tokens"] == 100 for request in server.requests)


def test_a_refused_call_is_free_and_an_abandoned_or_broken_one_is_not(server):
    model = capped(server)
    server.queue(error(429), error(503), broken("Half"))
    spent = []
    for _ in range(3):
        with pytest.raises(MemoireError):
            list(model.stream(HELLO))
        spent.append(model.cap.spending.dollars)
    stream = Assistant(Memory(Window(), model=model)).stream("Hello")
    next(stream)
    stream.close()
    assert spent[1] == 0 < spent[2] < model.cap.spending.dollars


def test_a_model_with_no_known_price_is_capped_too(server):
    with pytest.raises(MemoireError, match="cap"):
        list(capped(server, name="unheard-of", visitor=0.01).stream(HELLO))
    assert server.requests == []


def test_nothing_is_spent_while_the_count_cant_be_kept(server):
    counters = open_store("memory://")
    counters.close()
    with pytest.raises(MemoireError, match="store"):
        list(capped(server, counters).stream(HELLO))
    assert server.requests == []


def test_at_the_cap_the_app_says_so_and_the_reader_goes_on(hosting, monkeypatch):
    monkeypatch.setenv("MEMOIRE_VISITOR_CAP", "0.0002")
    monkeypatch.setenv("MEMOIRE_REPLY_TOKENS", "100")
    hosting.reply = lambda body: LONG_REPLY
    app = settled(say(opened(), "My name is Alice."))
    settled(say(app, "What is my name?"))
    assert "spending cap" in words(app)
    assert "Alice" in app.session_state["memory"].messages[3].text
    assert len(hosting.requests) == 1


@pytest.mark.usefixtures("any_summary")
def test_comparisons_count_against_the_cap(hosting, monkeypatch):
    # Above the forecast, which expects short replies.
    monkeypatch.setenv("MEMOIRE_VISITOR_CAP", "0.018")
    hosting.reply = lambda body: LONG_REPLY
    app = press(compared(opened(), "trip"), "Run on")
    assert app.session_state["visit"].comparison.job.done.wait(60)
    assert "spending cap" in words(ran(app))
    assert 0 < billed(hosting) <= 0.018


@pytest.mark.slow
def test_the_days_cap_holds_over_reloads_and_restarts(server, tmp_path):
    server.reply = lambda body: LONG_REPLY
    settings = {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": KEY,
        "MEMOIRE_DAILY_CAP": "0.0004",
        "MEMOIRE_REPLY_TOKENS": "100",
        "MEMOIRE_STORE": f"sqlite:///{tmp_path}/store.db",
    }
    for visitors in (5, 1):
        with App(**settings) as app:
            for _ in range(visitors):
                with Visitor(app.url) as visitor:
                    visitor.say("Hello")
                    assert KEY not in str(visitor.elements)
            assert "today" in visitor.text()
            assert KEY not in app.log
    assert len(server.requests) == 3
    assert KEY.encode() not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_the_class_code_unlocks_the_hosts_model(hosting, monkeypatch):
    monkeypatch.setenv("MEMOIRE_CLASS_CODE", "Blue Whale")
    app = say(opened(), "Hello")
    for code in ("red", "blue whale "):
        assert hosting.requests == []
        assert "needs the class code" in words(app)
        app.text_input("class_code").set_value(code)
        settled(say(press(app, "Check the code"), "Hello"))
    assert len(hosting.requests) == 1


def test_guessing_the_code_is_slowed_over_all_visitors(hosting, monkeypatch):
    monkeypatch.setenv("MEMOIRE_CLASS_CODE", "1234")
    guesses = [caps.Access() for _ in range(2000)]
    for number, guess in enumerate(guesses):
        guess.try_code(str(number))
    assert all(guess.locked for guess in guesses)


def test_each_key_reaches_only_its_own_address(hosting, monkeypatch):
    with RecordingServer() as other:
        monkeypatch.setitem(providers.PRESETS, "mistral", providers.Preset("M", other.url, "m"))
        app = settled(say(opened(), "One"))
        ran(app.selectbox("provider_en").set_value("mistral"))
        settled(say(app, "Two"))
        ran(next(box for box in app.text_input if box.label == "API key").set_value("sk-mine"))
        settled(say(app, "Three"))
        ran(app.selectbox("provider_en").set_value("host"))
        settled(say(app, "Four"))
    assert [r.headers["Authorization"] for r in hosting.requests] == [f"Bearer {KEY}"] * 2
    assert [r.headers["Authorization"] for r in other.requests] == [
        "Bearer no-key",
        "Bearer sk-mine",
    ]
    stored = json.dumps([m.to_json() for m in app.session_state["memory"].messages])
    assert "sk-" not in stored + json.dumps(app.query_params)


def test_a_visitor_can_choose_neither_an_address_nor_the_hosts_model(hosting):
    app = opened(model="gpt-5", base_url="http://127.0.0.1:1/v1")
    assert not {"Another compatible server", "Ollama"} & set(app.selectbox("provider_en").options)
    choice = app.session_state["visit"].choice
    choice.name = "gpt-5"
    settled(say(app, "Hello"))
    assert [request.body["model"] for request in hosting.requests] == [DEFAULT_MODEL]
    choice.provider, choice.typed_address = "typed", hosting.url
    assert choice.model(None).name == "reader"


@pytest.mark.slow
@pytest.mark.parametrize("status", [401, 402, 404, 429, 500])
def test_when_the_hosts_model_fails_only_the_log_has_the_detail(hosting, caplog, status):
    hosting.queue(*[error(status)] * 5)
    shown = words(settled(say(opened(), "Hello")))
    assert ("Wait a moment" if status == 429 else "ask the host") in shown
    assert "127.0.0.1" not in shown
    assert caplog.text.count(hosting.url) == 1
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    ("name", "value", "detail"),
    [
        ("MEMOIRE_STORE", "redis://127.0.0.1:PORT", "127.0.0.1"),
        ("MEMOIRE_STORE", "postgresql://127.0.0.1:PORT/chat?pgbouncer=true", "pgbouncer"),
        ("OPENAI_BASE_URL", "127.0.0.1:PORT", "base_url"),
    ],
)
def test_when_the_hosts_set_up_fails_only_the_log_has_the_detail(
    monkeypatch, caplog, name, value, detail
):
    monkeypatch.setenv(name, value.replace("PORT", str(free_port())))
    app = opened()
    shown = words(say(app, "Hello") if app.chat_input else app)
    assert "ask the host" in shown.lower()
    assert detail in caplog.text and detail not in shown


def test_a_visitor_reads_the_failure_of_their_own_key(hosting, monkeypatch):
    monkeypatch.setitem(providers.PRESETS, "mistral", providers.Preset("M", hosting.url, "m"))
    hosting.queue(error(401))
    app = ran(opened().selectbox("provider_en").set_value("mistral"))
    ran(next(box for box in app.text_input if box.label == "API key").set_value("sk-mine"))
    assert "refused the API key" in words(settled(say(app, "Hello")))


def test_the_personal_app_refuses_another_host_name():
    with App(personal=True) as app:

        def opened_as(name):
            link = socket.create_connection(("127.0.0.1", app.port))
            place = f"{name}:{app.port}"
            url = f"ws://{place}/_stcore/stream"
            with link, connect(url, sock=link, origin=f"http://{place}", open_timeout=120):
                return True

        assert opened_as("localhost") and opened_as("127.0.0.1")
        with pytest.raises(InvalidStatus, match="403"):
            opened_as("elsewhere.example")


def test_a_full_conversation_refuses_more():
    app = opened()
    app.session_state["memory"].extend(chatter(10_002, words=2))
    assert "10,000 messages" in words(say(app, "One more"))
    assert len(app.session_state["memory"].messages) == 10_002


def test_a_long_message_is_refused_and_given_back(browser):
    with App() as app, Tab(browser, app.url) as tab:
        tab.type("x " * 10_001 + "end")
        expect(tab.main.get_by_role("alert")).to_contain_text("limit is 20,000")
        expect(tab.page.get_by_test_id("stChatInputTextArea")).to_have_value("x " * 10_001 + "end")


@pytest.mark.parametrize("page", ["compare", "advice", "workshop"])
def test_a_link_straight_to_a_page_works_on_a_cold_server(browser, page):
    with App() as app, Tab(browser, f"{app.url}/{page}?lang=fr&max_tokens=600") as tab:
        expect(tab.page.get_by_role("link", name="Discussion")).to_be_visible()
        first = {"compare": "Demander", "advice": "Appliquer", "workshop": "Lancer"}[page]
        after = {"compare": "Requête", "advice": "Prochaine requête", "workshop": "Le code"}[page]
        tab.click(first)
        expect(tab.main).to_contain_text(after)


def test_titles_and_tooltips_stay_text(browser, server, tmp_path):
    markup = f'<img src="{server.url}/a.png"> ![a]({server.url}/b.png) 5$ or 10$'
    messages = [{"role": role, "content": markup, "name": markup} for role in ("user", "assistant")]
    path = tmp_path / "<img src=x>.json"
    path.write_text(json.dumps({"title": markup, "messages": messages[:1]}))
    with App() as app, Tab(browser, f"{app.url}/compare", height=1200) as tab:
        tab.unfold("Load files")
        tab.upload(path)
        tab.open_tab("Map of messages")
        tab.main.locator("canvas").last.hover()
        expect(tab.main.get_by_test_id("stEChartsChart")).to_contain_text(markup)
        expect(tab.main.locator("img, .katex")).to_have_count(0)
        assert [at for at in tab.requested if at.startswith(server.url)] == []
