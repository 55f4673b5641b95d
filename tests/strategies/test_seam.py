"""A user's own strategy: any object with `select`."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoire import (
    Assistant,
    MemoireError,
    Memory,
    Message,
    Selection,
    Setting,
    Window,
    count_tokens,
    fold,
    recall,
)
from memoire.prompt.record import Record
from memoire.strategies import create, key_of, settings_for, settings_of
from memoire.strategies.failures import strategy_errors
from memoire.strategies.loading import load


@dataclass
class Fixed:
    selection: Selection
    max_tokens: int | None = None

    def select(self, turn):
        self.turn = turn
        return self.selection


def chat(strategy, length=8):
    memory = Memory(strategy)
    memory.extend(Message(("user", "assistant")[i % 2], f"message {i}") for i in range(length))
    return memory


def loop(strategy, steps=3):
    memory = chat(strategy, 3)
    for n in range(steps):
        call = {"id": f"c{n}", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        memory.add("assistant", None, tool_calls=[call])
        memory.add("tool", f"result {n} " * 30, tool_call_id=f"c{n}")
    return memory


@pytest.mark.parametrize(
    ("kept", "lines"),
    [([0, 1, 6, 7], [6]), ([7, 0, 3], [3, 7]), ([0, 1], [8]), (range(8), []), (range(5, 8), [5])],
)
def test_the_model_reads_on_after_each_gap(kept, lines):
    context = chat(Fixed(Selection(kept=kept))).context("?")
    assert context.reading_lines == lines
    assert [m["content"] for m in context.messages[:-1]] == [f"message {i}" for i in sorted(kept)]


def test_a_reason_names_the_strategys_own_setting_or_gives_its_sentence():
    strategy = Fixed(Selection(kept=[0], limit="tail"))
    strategy.tail = 4
    assert chat(strategy).context("?").reasons[1] == "Left out by the setting tail = 4."
    assert chat(Fixed(Selection(reason="Too dull."))).context("?").reasons[1] == "Too dull."


def test_a_message_newer_than_those_kept_is_not_called_older():
    context = chat(Fixed(Selection(kept=[0, 1], limit="max_tokens"), 100)).context("?")
    assert context.reasons[5].code == "beyond_setting"


def test_a_shortened_message_is_sent_short_and_stored_whole():
    memory = chat(Fixed(Selection(kept=[7], shortened={2: "two"})))
    reply = Assistant(memory).ask("And now?")
    assert [m["content"] for m in reply.context.messages] == ["two", "message 7", "And now?"]
    assert reply.context.fates[1:4] == ["dropped", "shortened", "dropped"]
    stored = memory.messages
    assert stored[2].content == "message 2"
    assert Record.read(stored[-1]).request(stored, 9) == reply.context.messages


def test_a_recalled_message_may_be_quoted_short():
    context = chat(Fixed(Selection(recalled=[2], shortened={2: "two"}))).context("?")
    assert "[user] two\n" in context.messages[0]["content"]
    assert (context.fates[2], context.tokens) == ("recalled", count_tokens(context.messages))


def test_steps_go_whole_unless_the_strategy_chooses_among_them():
    strategy = Fixed(Selection(), 1000)
    memory = loop(strategy)
    assert len(memory.context().messages) == 7
    turn = strategy.turn
    assert (turn.steps, turn.whole[4].role) == (range(3, 9), "tool")
    assert turn.room_with_steps - turn.room == turn.whole.tokens(turn.steps)

    strategy.selection = Selection(steps=[5, 7, 8], shortened={6: "cleared"})
    context = memory.context()
    assert context.fates[2:] == ["kept", "dropped", "dropped", "kept", "shortened", "kept", "kept"]
    assert context.messages[2] == {"role": "tool", "content": "cleared", "tool_call_id": "c1"}


@given(
    st.lists(st.integers(0, 1)),
    st.none() | st.lists(st.integers(3, 8)),
    st.dictionaries(st.sampled_from([0, 1, *range(3, 9)]), st.text(max_size=9)),
)
def test_any_selection_gives_a_valid_request_whose_count_and_fates_are_true(kept, steps, short):
    context = loop(Fixed(Selection(kept=kept, steps=steps, shortened=short))).context()
    sent = context.messages
    calls = [call["id"] for m in sent for call in m.get("tool_calls", ())]
    assert calls == [m["tool_call_id"] for m in sent if m["role"] == "tool"]
    assert context.tokens == count_tokens(sent)
    assert len(sent) == sum(fate in ("kept", "shortened") for fate in context.fates)


def test_a_strategy_can_fold_and_recall():
    class Both:
        max_tokens, summary_tokens = 300, 40

        def select(self, turn):
            return recall(turn, fold(turn, leave=100))

    memory = Memory(Both())
    memory.add("user", "My locker code is 4471.")
    memory.extend(chat(Window(), 80).messages[1:])
    context = memory.context("What is my locker code?")
    assert context.summary and context.fates[0] == "recalled" and context.fates[-1] == "kept"
    assert not context.over_budget


def test_first_messages_stay_when_their_summary_fails():
    class Failing:
        name = "failing"

        def stream(self, request):
            raise OSError

    class Pinned:
        max_tokens, summary_tokens = 120, 20

        def select(self, turn):
            folded = fold(turn, leave=20)
            return replace(folded, kept=[0, *folded.kept])

    memory = chat(Pinned(), 40)
    memory.model = Failing()
    context = memory.context("?")
    assert context.warnings[0].code == "summary_failed"
    assert context.fates[:2] == ["kept", "dropped"]


class Plain:
    def __init__(
        self,
        tail: Annotated[int, Setting(least=1, most=9)] = 4,
        side: Literal["user", "both"] = "both",
        ratio=0.5,
        words=("a",),
    ):
        self._n = tail

    def select(self, turn):
        return Selection()


def test_settings_are_the_simple_arguments_of_any_class():
    assert [s.kind for s in settings_for(Plain).values()] == [int, str, float]
    strategy = create(create(Plain, tail=2, k=3), ratio=0.1)
    assert settings_of(strategy) == {"tail": 2, "side": "both", "ratio": 0.1}
    assert key_of(create(Plain, tail=2)) == key_of(create(Plain, tail=2)) != key_of(strategy)
    for name, text in (("tail", "10"), ("tail", "x"), ("side", "bot"), ("ratio", "nan")):
        with pytest.raises(MemoireError, match=name):
            settings_for(Plain)[name].parse(text)


MINE = """from __future__ import annotations
from dataclasses import dataclass
from memoire import Selection
print("loaded")

@dataclass
class Mine:
    tail: int = 2
    def select(self, turn):
        return BODY
"""


def saved(tmp_path, body):
    (tmp_path / "mine.py").write_text(MINE.replace("BODY", body))
    return f"{tmp_path / 'mine.py'}:Mine"


def test_a_file_gives_a_strategy_with_its_settings(tmp_path, capsys):
    strategy = load(saved(tmp_path, "Selection(kept=range(self.tail))") + ":tail=3", k=1)
    assert chat(strategy).context("?").fates.count("kept") == 3
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("1 / 0", r"Mine failed \(mine.py, line 10\): ZeroDivisionError"),
        ("turn.transcript[99]", r"mine.py, line 10\): IndexError"),
        ("[0]", r"mine.py, line 9\).*Selection, not list"),
        ("Selection(kept=[-1])", r"mine.py, line 9\).*kept holds -1"),
        ("Selection(summarized='all')", "summarized holds 'all'"),
        ("Selection(shortened={0: None})", "shortened must be"),
        ("(", r"mine.py, line 10\): SyntaxError"),
    ],
)
def test_a_failure_names_the_file_and_the_line(tmp_path, body, said):
    with pytest.raises(MemoireError, match=said), strategy_errors():
        chat(load(saved(tmp_path, body))).context("?")


def test_a_program_gets_its_strategys_own_exception(tmp_path):
    with pytest.raises(ZeroDivisionError):
        chat(load(saved(tmp_path, "1 / 0"))).context("?")


@pytest.mark.parametrize(
    ("ending", "said"), [("", "mine.py:Mine"), (":Other", "It has: Mine"), (":Mine:x=1", "tail")]
)
def test_a_wrong_name_lists_the_right_ones(tmp_path, ending, said):
    with pytest.raises(MemoireError, match=said):
        load(saved(tmp_path, "None").removesuffix(":Mine") + ending)
