import pytest

from memoire import Conversation, Full, Message, Reader, compare, count_tokens, example, open_store
from memoire.ui.hosting import host
from memoire.ui.state import saved
from memoire.ui.state.settings import Settings
from memoire.ui.widgets.tool_steps import laid_out
from tests.lab.test_bill import TOOLS, call
from tests.pages import compared, opened, press, ran, words

LOOP = [
    Message("user", "Where is order A-1001?"),
    Message("assistant", None, tool_calls=[call("A-1001")]),
    Message("tool", "It left Lyon.", tool_call_id="A-1001"),
    Message("assistant", "It is on its way."),
]


@pytest.mark.slow
@pytest.mark.parametrize("tools", [TOOLS, None])
def test_the_gauge_the_chart_and_the_map_count_the_same_calls(tools):
    app = opened(strategy="full")
    visit = app.session_state["visit"]
    visit.chat = saved.new_chat(Conversation("Order", LOOP, tools=tools))
    app.session_state["memory"] = visit.chat.memory
    system = [Message("system", visit.settings.system)] * bool(visit.settings.system)
    sent = [count_tokens([*system, *LOOP[:end]], tools=tools) for end in (1, 3, 4)]

    assert ("has no tool schemas" in words(ran(app))) == (tools is None)
    assert f"{sent[2]} tokens" in app.metric[0].value
    (curve,) = visit.chat.curves.values()
    assert curve.points(LOOP) == [(1, sent[0]), (2, sent[1])]

    app.session_state["compare_tab_en"] = "Map of messages"
    compared(app)
    assert "Call 2, turn 1, after a tool's result" in words(app)
    study = visit.comparison.replayer(Reader(), visit.settings.system)
    (case,) = visit.comparison.cases(visit.chat, "en")
    assert [step.tokens for step in study.get(case, Full()).steps] == sent[:2]
    (slider,) = [each for each in app.slider if "model call" in each.label]
    app.session_state["compare_tab_en"] = "Map of messages"
    assert "Call 1, turn 1, after the question" in words(ran(slider.set_value(1)))


def test_a_saved_conversation_keeps_its_schemas(monkeypatch):
    store = open_store("memory://")
    monkeypatch.setattr(host, "store", lambda: store)
    chat = saved.new_chat(Conversation("Order", LOOP, tools=TOOLS))
    saved.describe(chat)
    assert saved.resumed(chat.token, Settings()).conversation().tools == TOOLS


def offered(app):
    return app.sidebar.radio[0].options


def columns(app):
    ran(app.switch_page("pages/compare.py"))
    return [column.strategy for column in app.session_state["visit"].comparison.columns]


def test_a_plain_chat_offers_prune_only_when_asked():
    app = opened()
    assert offered(app) == ["Full", "Window", "Summary", "Recall"]
    press(app, "Try Prune")
    assert app.session_state["visit"].settings.strategy == "prune"
    assert "Prune" in offered(ran(app.sidebar.radio[0].set_value("window")))
    assert "prune" not in columns(app)

    linked = opened(strategy="prune")
    assert linked.sidebar.radio[0].value == "prune"
    assert "prune" in columns(linked)


def test_prunes_column_comes_and_goes_with_the_tool_calls_unless_it_is_removed():
    app = opened("compare")
    for source, expected in (("agent", 1), ("trip", 0), ("agent", 1)):
        ran(app.selectbox(key="source").set_value(source))
        assert columns(app).count("prune") == expected
    ran(app.button(key="remove_4").click())
    assert "prune" not in columns(app)


@pytest.mark.parametrize(("topic", "more"), [("trip", []), ("agent", ["prune"])])
def test_compare_adds_prune_only_for_tool_calls(topic, more):
    rows = compare(example(topic, "en")).to_json()["strategies"]
    assert [row["name"] for row in rows] == ["full", "window", "summary", "recall", *more]


def test_json_is_laid_out_with_its_values_as_written():
    text = r"""{"a":1.10,"a":[1e400,{}],"b":"x, {\"y\": \u00e9"}"""
    assert laid_out(text).splitlines() == [
        "{",
        '  "a": 1.10,',
        '  "a": [',
        "    1e400,",
        "    {}",
        "  ],",
        r'''  "b": "x, {\"y\": \u00e9"''',
        "}",
    ]
    assert laid_out("{not JSON") is laid_out("12") is laid_out("[" * 100_000) is None


def test_odd_tool_steps_stay_text():
    markup = "![x](http://localhost/x.png) **b**"
    made = {"id": "1", "type": "function", "function": {"name": markup, "arguments": markup}}
    messages = [
        Message("user", "Go"),
        Message("assistant", "Looking.", tool_calls=[made]),
        Message("tool", markup, tool_call_id="1"),
        Message("tool", "", tool_call_id="of no call"),
    ]
    app = opened(strategy="prune")
    app.session_state["visit"].chat = chat = saved.new_chat(Conversation("Odd", messages))
    app.session_state["memory"] = chat.memory
    ran(app)
    assert [each.value for each in app.code].count(markup) == 2
    assert not any("![x](" in each.value for each in (*app.markdown, *app.caption))
    assert "A tool’s result" in words(app)


def test_the_sidebar_offers_the_conversations_tools_to_keep():
    app = press(opened(strategy="prune"), example("agent").title[:6])
    (control,) = [each for each in app.sidebar.multiselect if each.label == "Tools kept whole"]
    assert "find_order" in control.options
    ran(control.set_value(["find_order"]))
    assert app.session_state["memory"].strategy.keep_tools == ("find_order",)
