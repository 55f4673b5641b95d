import ast
import sys
from dataclasses import replace

import pytest

import memoire
from memoire import OpenAIModel, Reader
from memoire.lab.round import Round
from memoire.prompt.record import Record
from memoire.strategies import name_of, settings_of
from memoire.words import LANGUAGES, say
from memoire.workshop import LESSONS, starter
from memoire.workshop.lesson import Setup
from tests.browser import App, Tab, expect
from tests.fakes import Scripted
from tests.lab.test_own_strategies import Latest
from tests.pages import opened, press, ran, words


def setup_of(name, language="en", model=None, **changes):
    return Setup(language, model or Reader(), LESSONS[name].defaults() | changes)


@pytest.mark.slow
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
        ("choosing", "summary recall", {"turns": 2}, "full"),
        ("stores", "sqlite", {"restart": "no", "who": "employe-43"}, "both"),
    ],
)
def test_a_result_follows_its_settings(language, name, usual, changes, other):
    results = [LESSONS[name].run(setup_of(name, language, **each)) for each in ({}, changes)]
    assert results[0].outcome in usual.split()
    assert results[1].outcome == other


def each_setting():
    """Each lesson as it opens, in both languages, then with each other value of each setting."""
    for name, lesson in LESSONS.items():
        for language in LANGUAGES:
            yield pytest.param(name, language, {}, id=f"{name}-{language}")
        others = [(k, v) for k, knob in lesson.knobs.items() for v in knob.options]
        for n, (knob, value) in enumerate(others):
            if value != lesson.knobs[knob].default:
                yield pytest.param(
                    name, LANGUAGES[n % 2], {knob: value}, id=f"{name}-{knob}-{value}"
                )


def attempt_of(app):
    return app.session_state["visit"].workshop.attempt


def after_a_run(name, language="en", /, **changes):
    app = opened("workshop", lesson=name, lang=language)
    assert not app.code
    vars(attempt_of(app).knobs).update(changes)
    return press(app, say("run_experiment", language))


def in_the_chat(app, language="en"):
    assert press(app, say("open_in_chat", language)).chat_input
    return app.session_state["memory"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "language", "changes"), list(each_setting()))
def test_the_page_the_code_and_the_chat_agree(name, language, changes, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", starter)  # the file that the lesson gives to download
    app = after_a_run(name, language, **changes)
    result, printed = attempt_of(app).result, []
    [code] = [each.value for each in app.code if each.value == shown_code(app, name)]
    exec(code, {"print": printed.append, "__name__": __name__})
    assert printed == list(result.printed)
    assert printed or not result.data

    memory = in_the_chat(app, language)
    assert memory.messages == list(result.conversation.messages)
    in_force = settings_of(memory.strategy) | {"strategy": name_of(memory.strategy)}
    assert (vars(app.session_state["visit"].settings) | in_force).items() >= result.settings.items()
    # Each reply of the experiment is the one that this chat would give at that point.
    assistant = app.session_state["visit"].assistant()
    for position, message in enumerate(memory.messages):
        if message.record:
            asked = Round(memory.messages[position - 1].text, position - 1)
            again = asked.ask("again", assistant).job.wait()
            assert (again.text, again.usage) == (message.text, Record.read(message).usage)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lessons_code_imports_public_names_only(name):
    tree = ast.parse(LESSONS[name].code(setup_of(name)))
    ours = [n for n in ast.walk(tree) if isinstance(n, ast.ImportFrom) and "memoire" in n.module]
    assert {node.module for node in ours} == {"memoire"}
    assert {alias.name for node in ours for alias in node.names} <= set(memoire.__all__)


def shown_code(app, name):
    return LESSONS[name].code(attempt_of(app).setup).strip()


def test_lesson_one_opens_on_the_reply_that_lacks_the_name():
    app = after_a_run("no-memory")
    app.session_state["visit"].settings.system = "The user is Alice."
    memory = in_the_chat(app)
    assert (memory.strategy.k, memory.system) == (0, "")
    assert "Alice" not in memory.messages[-1].text


@pytest.mark.slow
@pytest.mark.parametrize("size", LESSONS["queue"].knobs["max_messages"].options)
def test_the_chat_sends_what_the_queue_holds(size):
    app = after_a_run("queue", max_messages=size, steps=6)
    held = attempt_of(app).result.data[-1]
    assert [m["content"] for m in in_the_chat(app).context("Why?").messages[:-1]] == held


def test_the_chat_counts_the_tokens_that_the_lesson_counted():
    app = after_a_run("tokens")
    _, by_size = attempt_of(app).result.data
    assert in_the_chat(app).preview().tokens == by_size.tokens


def test_the_chat_opens_with_the_lessons_summary():
    app = after_a_run("summary")
    last = attempt_of(app).result.data[-1]
    context = in_the_chat(app).as_of(2 * last.turn - 1).preview(None)
    assert context.summary == last.summary


def test_the_choosing_lessons_code_tries_the_users_strategy_too():
    setup = replace(setup_of("choosing", keep=0), own=[Latest()])
    result, printed = LESSONS["choosing"].run(setup), []
    exec(LESSONS["choosing"].code(setup), {"print": printed.append})
    assert result.outcome == "latest"
    assert printed == [result.data.verdict.best.strategy]


def test_a_prediction_is_judged_once():
    app = opened("workshop", lesson="no-memory")
    ran(app.main.radio[0].set_value("forgets"))
    assert "Well predicted" in words(ran(press(app, "Run the experiment")))
    assert app.main.radio[0].disabled
    for sent in (2, 0):
        attempt_of(app).knobs.sent = sent
        assert "predicted" not in words(ran(app))
        assert app.main.radio[0].value is None


def test_the_workshop_offers_no_simulated_window():
    label = say("simulated_window", "en")
    assert label in [each.label for each in opened().selectbox]
    assert label not in [each.label for each in opened("workshop").selectbox]


@pytest.mark.slow
def test_released_addresses_open_the_same_lessons():
    released = "no-memory queue tokens summary saturation retrieval choosing stores".split()
    for number, name in enumerate(released, start=1):
        for given in (name, str(number)):
            assert opened("workshop", lesson=given).session_state["visit"].workshop.lesson == name


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("name", LESSONS)
def test_each_lessons_code_runs_on_a_server(name, language, server, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "mine", starter)
    setup = setup_of(name, language, OpenAIModel("gpt-4o-mini"))
    for library in ("memoire", "langchain"):
        if code := LESSONS[name].code(setup, library):
            assert server.url not in code
            exec(code, {"__name__": __name__})
            assert capsys.readouterr().out.strip()


def test_depth_and_wait_are_measured_on_a_connected_model():
    def reads_only_the_end(request):
        return " ".join(message["content"] for message in request.messages[-3:])[:300]

    setup = setup_of("saturation", model=Scripted(reply=reads_only_the_end), window=2048)
    measures = LESSONS["saturation"].run(setup).data.survey.measures
    assert {each.depth for each in measures if each.found} == {1.0}
    assert all(0.8 < each.tokens / each.size < 1.3 for each in measures)


def test_with_no_model_no_depth_is_shown():
    shown = words(after_a_run("saturation"))
    assert say("survey_needs_model", "en") in shown
    assert say("chart_depth", "en") not in shown


def test_a_hint_appears_when_full_passes_ten_turns():
    app = opened(strategy="full")
    for turn in range(11):
        assert "Past 10 turns" not in words(app.run())
        app.session_state["memory"].add("user", f"Turn {turn}")
    assert "Past 10 turns" in words(app.run())


def test_the_replies_and_the_language_are_in_view_on_a_projector(browser):
    with (
        App() as app,
        Tab(browser, f"{app.url}/workshop", locale="fr-FR", width=1280, height=720) as tab,
    ):
        for key in ("no_memory", "retrieval"):
            tab.sidebar.get_by_text(say(f"{key}_title", "fr")).click()
            tab.settle()
            tab.click(say("run_experiment", "fr"))
            expect(tab.messages).to_have_count(2)
            for shown in (*tab.messages.all(), tab.sidebar.get_by_text("English")):
                box = shown.bounding_box()
                assert box["y"] + box["height"] <= 720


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
