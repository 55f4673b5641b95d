import pytest

from memoire import Reader
from memoire.words import LANGUAGES, say
from memoire.workshop import LESSONS
from memoire.workshop.depth import DEPTHS, recorded
from memoire.workshop.lesson import Setup
from tests.browser import App, Tab, expect
from tests.fakes import Scripted
from tests.pages import opened, press, words


def setup_of(name, language="en", model=None, **changes):
    return Setup(language, model or Reader(), LESSONS[name].defaults() | changes)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("name", "usual", "changes", "other"),
    [
        ("no-memory", "forgets", {"sent": 2}, "knows"),
        ("queue", "line_1", {"max_messages": 0}, "no_line"),
        ("tokens", "by_count", {"k": 2}, "by_size"),
        ("summary", "most_facts few_facts", {"max_tokens": 2000}, "all_facts"),
        ("saturation", "late", {"strategy": "window"}, "never"),
        ("retrieval", "rewritten", {"k": 0}, "neither"),
        ("choosing", "recall", {"turns": 2}, "full"),
        ("stores", "sqlite", {"restart": "no", "who": "employe-43"}, "both"),
    ],
)
def test_a_result_follows_its_settings(language, name, usual, changes, other):
    results = [LESSONS[name].run(setup_of(name, language, **each)) for each in ({}, changes)]
    assert results[0].outcome in usual.split()
    assert results[1].outcome == other


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", LESSONS)
def test_every_lesson_runs_to_its_end_and_opens_in_the_chat(name, language):
    app = opened("workshop", lesson=name, lang=language)
    assert not app.code
    press(app, say("run_experiment", language))
    assert "from memoire" in app.code[0].value
    press(app, say("open_in_chat", language))
    assert app.chat_input
    assert app.session_state["memory"].messages


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", LESSONS)
def test_each_lessons_code_runs(name, language, server, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.chdir(tmp_path)
    for library in ("memoire", "langchain"):
        if code := LESSONS[name].code(setup_of(name, language), library):
            exec(code, {})
            assert capsys.readouterr().out.strip()


def test_depth_and_wait_are_measured_on_a_connected_model():
    def reads_only_the_end(request):
        return " ".join(message["content"] for message in request.messages[-3:])[:300]

    setup = setup_of("saturation", model=Scripted(reply=reads_only_the_end), window=2048)
    measures = LESSONS["saturation"].run(setup).data.survey.measures
    assert {each.depth for each in measures if each.found} == {1.0}
    assert all(0.8 < each.tokens / each.size < 1.3 for each in measures)


def test_the_recording_is_labelled_with_its_model():
    assert len(recorded().measures) == len(DEPTHS) * len(recorded().waits())
    assert recorded().model in words(press(opened("workshop", lesson="5"), "Run the experiment"))


def test_a_hint_appears_when_full_passes_ten_turns():
    app = opened(strategy="full")
    for turn in range(11):
        assert "Past 10 turns" not in words(app.run())
        app.session_state["memory"].add("user", f"Turn {turn}")
    assert "Past 10 turns" in words(app.run())


def test_a_lesson_by_its_link_on_a_paid_model(browser, server):
    server.reply = lambda body: body["messages"][0]["content"]
    with (
        App(OPENAI_BASE_URL=server.url) as app,
        Tab(browser, f"{app.url}/workshop?lesson=no-memory") as tab,
    ):
        expect(tab.main).to_contain_text("About 3 calls")
        tab.main.get_by_text("It doesn't know").click()
        tab.settle()
        assert server.requests == []
        tab.click("Run the experiment")
        expect(tab.main).to_contain_text("Well predicted")
        tab.click("Next lesson")
        assert "lesson=queue" in tab.page.url
        assert len(server.requests) == 3
