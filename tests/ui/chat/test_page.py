import pytest

from memoire import Full, Memory, Summary, Window, example
from memoire import words as catalogue
from memoire.lab.curve import Curve
from memoire.lab.examples import TOPICS
from memoire.ui.hosting import host
from memoire.ui.state import providers
from tests.fakes import Scripted, chatter
from tests.pages import opened, press, ran, say, words
from tests.recording_server import error


@pytest.fixture
def hosted(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    return server


def memory_of(app):
    return app.session_state["memory"]


def test_settings_come_from_the_address():
    app = opened(strategy="summary", max_tokens="777", k="13", lang="fr")
    assert memory_of(app).strategy == Summary(k=13, max_tokens=777)
    assert app.radio[0].label == "Stratégie"


@pytest.mark.slow
@pytest.mark.parametrize("wrong", ["", "x", "-1", "1e3", "9" * 5000, "<b>", "²"])
def test_a_wrong_value_in_the_address_gives_the_default(wrong):
    app = opened(strategy=wrong, max_tokens=wrong, k=wrong, lang=wrong, window=wrong)
    assert memory_of(app).strategy == Window()


@pytest.mark.parametrize(
    ("strategy", "sliders"), [("full", 0), ("summary", 2), ("window", 4), ("prune", 2)]
)
def test_a_control_shows_only_for_a_strategy_that_has_the_setting(strategy, sliders):
    assert len(opened(strategy=strategy).select_slider) == sliders


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("topic", TOPICS)
def test_each_slider_changes_what_an_example_sends(topic, language):
    app = press(opened(lang=language), example(topic, language).title[:6])
    first = app.metric[0].value
    for slider, value, back in [(0, 600, 1200), (1, 4, 50)]:
        assert ran(app.select_slider[slider].set_value(value)).metric[0].value[:4] != first[:4]
        assert ran(app.select_slider[slider].set_value(back)).metric[0].value == first
    assert memory_of(app).messages == example(topic, language).messages


def test_a_change_of_settings_calls_no_server(hosted):
    app = press(opened(), "Example")
    ran(app.radio[0].set_value("summary"))
    ran(app.select_slider[0].set_value(600))
    assert "counted at its cap" in words(app)
    assert hosted.requests == []


def test_a_strict_server_gets_an_offer_of_whole_turns(hosted):
    app = press(opened(k="3"), "Example")
    hosted.queue(error(400, "Conversation roles must alternate user/assistant/user/assistant"))
    press(say(app, "And?"), "Send with whole turns")
    assert hosted.requests[-1].body["messages"][0]["role"] == "user"
    assert memory_of(app).messages[-2].content == "And?"


def test_a_replaced_conversation_can_be_had_back():
    app = press(say(opened(), "I live in Lyon."), "New conversation")
    assert memory_of(app).messages == []
    assert memory_of(press(app, "Back to")).messages[0].content == "I live in Lyon."


def test_older_messages_stay_within_reach():
    app = opened()
    memory_of(app).extend(chatter(200))
    assert "#0#" not in words(ran(app))
    assert "#0#" in words(press(app, "First"))
    assert "#199#" in words(press(app, "To the latest"))


def test_only_the_personal_app_offers_local_and_typed_addresses(monkeypatch):
    assert {"typed", "ollama"}.isdisjoint(providers.offered())
    monkeypatch.setattr(host, "personal", True)
    assert {"typed", "ollama"} < set(providers.offered())


def test_a_typed_key_does_not_follow_to_another_address(monkeypatch, server):
    monkeypatch.setattr(host, "personal", True)
    choice = providers.ModelChoice("typed", "http://127.0.0.1:1/v1")
    choice.key = "sk-first"
    choice.typed_address = server.url
    assert choice.key == ""


@pytest.mark.parametrize("strategy", [Full(), Window(max_tokens=300), Summary(max_tokens=400)])
@pytest.mark.usefixtures("any_summary")
def test_the_chart_shows_what_a_chat_would_have_sent(strategy):
    memory = Memory(strategy, model=Scripted(reply=lambda request: "and " * request.max_tokens))
    curve, sent = Curve(strategy, "", memory.model), []
    for message in chatter(60):
        sent += [memory.context(message.content).tokens] if message.role == "user" else []
        memory.extend([message])
        points = curve.points(memory.messages)
    assert points == list(enumerate(sent, start=1))


@pytest.mark.parametrize("lang", ["en", "fr"])
def test_the_demonstration_forgets_in_both_languages(lang):
    app = press(press(opened(lang=lang), "Alice"), "k = 2")
    [again] = app.session_state["visit"].chat.asked_again.answers.values()
    assert again.job.done.wait(30)
    assert again.job.text == catalogue.say("reader_not_found", lang)
