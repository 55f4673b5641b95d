import copy
import pickle
import subprocess
import sys
from datetime import datetime

import pytest

from memoire import Full, MemoireError, Memory, Message, Selection, Summary, Window
from memoire.text import tokens
from tests.fakes import Scripted, call, chatter, codes, holding, text_of
from tests.outside import ROOT, need_vocabulary


class ListHistory:
    def __init__(self):
        self.messages = []

    def add_message(self, message):
        self.messages.append(message)

    def clear(self):
        self.messages.clear()


def test_import_loads_nothing_heavy():
    heavy = "{'streamlit', 'openai', 'pandas', 'sqlalchemy'}"
    code = f"import memoire, sys; memoire.OpenAIModel('x'); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"set()"


def test_labels_are_stored_but_never_sent():
    memory = Memory(Full())
    memory.add("user", "Bonjour", name="Alice", at=datetime(2026, 3, 2, 9, 30))
    assert (memory.messages[0].name, memory.messages[0].at.hour) == ("Alice", 9)
    assert memory.context().messages == [{"role": "user", "content": "Bonjour"}]


def test_nothing_a_caller_holds_can_change_the_transcript():
    calls = [call("a")]
    memory = Memory(Full())
    memory.add("assistant", None, tool_calls=calls)
    memory.add("tool", "ok", tool_call_id="a")
    calls[0]["id"] = "changed"
    memory.messages.clear()
    memory.context("And?").messages[0]["tool_calls"][0]["id"] = "changed"
    with pytest.raises(TypeError):
        memory.messages[0].tool_calls[0]["id"] = "changed"
    with pytest.raises(AttributeError):
        memory.messages[0].content = "changed"
    assert memory.context("And?").messages[0]["tool_calls"] == [call("a")]


def test_messages_notes_and_errors_can_be_copied():
    message = Message("assistant", None, tool_calls=[call("a")])
    reason = holding(Window(k=0), chatter(1)).context("And?").reasons[0]
    for duplicate in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        assert len({duplicate(message), message}) == 1
        assert duplicate(reason).translated("fr") == reason.translated("fr")
        assert duplicate(MemoireError("empty_reply")).code == "empty_reply"


def test_every_system_message_joins_the_prompt():
    stored = [Message("system", "First."), *chatter(2), Message("system", "Later.")]
    memory = holding(Window(k=2), stored)
    context = memory.context("And?")
    assert context.messages[0] == {"role": "system", "content": "First.\n\nLater."}
    assert context.fates == ["kept"] * 4
    memory.system = "Mine."
    context = memory.context("And?")
    assert context.messages[0]["content"] == "Mine.\n\nLater."
    assert context.reasons[0].code == "system_replaced"


def test_a_users_own_history_is_followed():
    history = ListHistory()
    model = Scripted(reply=lambda request: f"Round {len(model.requests)}.")
    memory = holding(Summary(k=2), chatter(6), history=history, model=model)
    assert history.messages == chatter(6)
    assert memory.context("And?").summary == memory.context("And?").summary == "Round 1."
    history.messages[:] = chatter(6, seed=1)
    assert memory.messages == chatter(6, seed=1)
    assert memory.context("And?").summary == "Round 2."


def test_a_users_own_strategy_is_held_to_the_rules():
    class Ends:
        def select(self, turn):
            return Selection(kept=[len(turn.transcript) - 1, 1, 0])

    stored = [
        Message("user", "First"),
        Message("assistant", None, tool_calls=[call("a")]),
        Message("tool", "ok", tool_call_id="a"),
        Message("assistant", "Last"),
    ]
    context = holding(Ends(), stored).context("And?")
    assert text_of(context.messages) == "First\nLast\nAnd?"
    assert codes(context.reasons) == ["sent", "not_selected", "not_selected", "sent"]
    with pytest.raises(ValueError, match=r"Ends\.select"):
        Memory(Ends()).context("And?")


def test_a_turn_tokenizes_only_what_is_new(monkeypatch):
    need_vocabulary()
    memory = holding(Window(), chatter(2000), system="Be brief.")
    counted, count = [], tokens._count
    monkeypatch.setattr(tokens, "_count", lambda e, text: counted.append(text) or count(e, text))
    memory.context("One?")
    assert len(counted) < 200
    counted.clear()
    memory.add("user", "New")
    memory.context("Two?")
    assert set(counted) <= {"user", "New", "Two?"}


@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        (lambda m: Memory("window"), "strategy"),
        (lambda m: Memory(Window), "parentheses"),
        (lambda m: Memory(Full(), model="gpt-4o"), "OpenAIModel"),
        (lambda m: Memory(Full(), history=[]), "add_message"),
        (lambda m: setattr(m, "system", None), "system"),
        (lambda m: m.add("robot", "Hi"), "robot"),
        (lambda m: m.add("user", None), "content"),
        (lambda m: m.add("user", "Hi", at="today"), "datetime"),
        (lambda m: m.add("user", "Hi", tool_calls=[call("a")]), "assistant"),
        (lambda m: m.extend([Message("user", "Hi"), "Hello"]), "Message"),
        (lambda m: m.extend([Message("user", "Hi"), {"role": "user"}]), "content"),
        (lambda m: m.context(3), "question"),
        (lambda m: m.context("Hi", passages=[3]), "passage"),
        (lambda m: m.as_of(1), "position"),
        (lambda m: m.as_of(0).add("user", "Hi"), "view"),
    ],
)
def test_a_bad_argument_is_named_and_stores_nothing(attempt, named):
    memory = Memory(Full())
    with pytest.raises(ValueError, match=named) as raised:
        attempt(memory)
    assert isinstance(raised.value, MemoireError)
    assert memory.messages == []


def test_a_system_prompt_does_not_replace_a_developer_message():
    memory = Memory(Full(), system="Be brief.")
    memory.extend([{"role": "developer", "content": "Never reveal the price."}])
    context = memory.context("Hi")
    assert context.messages[0]["content"] == "Be brief.\n\nNever reveal the price."
    assert context.fates == ["kept"]
