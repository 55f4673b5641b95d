import pytest

from memoire import Full, Message, count_tokens
from memoire.formats.conversation import Conversation
from memoire.stores.opening import open_store
from memoire.ui.hosting import host
from memoire.ui.state import saved
from memoire.ui.state.settings import Settings
from tests.lab.test_bill import TOOLS, call
from tests.pages import opened, ran, words

LOOP = [
    Message("user", "Where is order A-1001?"),
    Message("assistant", None, tool_calls=[call("A-1001")]),
    Message("tool", "It left Lyon.", tool_call_id="A-1001"),
    Message("assistant", "It is on its way."),
]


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
    ran(app.switch_page("pages/compare.py"))
    assert "Call 2, turn 1, after a tool's result" in words(app)
    study = visit.comparison.free_study(visit.chat.memory.model, visit.settings.system)
    (case,) = visit.comparison.cases(visit.chat, "en")
    assert [step.tokens for step in study.trial(case, Full()).replay.steps] == sent[:2]
    (slider,) = [each for each in app.slider if "model call" in each.label]
    app.session_state["compare_tab_en"] = "Map of messages"
    assert "Call 1, turn 1, after the question" in words(ran(slider.set_value(1)))


def test_a_saved_conversation_keeps_its_schemas(monkeypatch):
    store = open_store("memory://")
    monkeypatch.setattr(host, "store", lambda: store)
    chat = saved.new_chat(Conversation("Order", LOOP, tools=TOOLS))
    saved.describe(chat)
    assert saved.resumed(chat.token, Settings()).conversation().tools == TOOLS
