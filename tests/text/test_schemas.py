"""Counting tool schemas, calls and results, in each provider's shape."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as some

from memoire import Assistant, MemoireError, Memory, Window, count_tokens
from tests.fakes import CITY, WEATHER, Scripted, call, chatter, holding
from tests.outside import need_vocabulary, shared

ASKED = {"role": "user", "content": "Weather?"}
LONG = "sunny and warm " * 600
NAMED = {"name": "weather", "description": "Today's weather."}


def test_counts_are_close_to_what_openai_billed():
    need_vocabulary()
    lines = shared("data/usage/openai-calls.jsonl").read_text(encoding="utf-8").splitlines()
    errors = [
        abs(count_tokens(c["messages"], c["model"], c["tools"]) / c["prompt_tokens"] - 1)
        for c in map(json.loads, lines)
    ]
    assert sum(error <= 0.05 for error in errors) >= 56
    assert max(errors) < 0.1


@pytest.mark.parametrize(
    "tool",
    [
        WEATHER,
        WEATHER["function"],
        {"type": "function", **NAMED, "parameters": CITY},
        {**NAMED, "input_schema": CITY, "cache_control": {"type": "ephemeral"}},
        {**NAMED, "inputSchema": CITY, "annotations": {}},
    ],
)
def test_a_schema_in_any_shape_is_sent_in_openais(tool):
    tools = Memory(Window(), tools=[tool]).context("Hi").tools
    assert tools == pickle.loads(pickle.dumps(tools)) == [WEATHER]


@pytest.mark.parametrize("tools", ["weather", WEATHER, [print], [{}], [ASKED], [{"function": {}}]])
def test_what_is_no_list_of_schemas_is_refused(tools):
    with pytest.raises(MemoireError):
        Memory(Window(), tools=tools)


KEYS = some.sampled_from("type properties items enum anyOf required $defs $ref title const".split())
JSON = some.recursive(
    some.sampled_from([None, True, 1, "array", "object"]),
    lambda inner: some.lists(inner, max_size=3) | some.dictionaries(KEYS, inner, max_size=4),
)


@given(some.dictionaries(KEYS, JSON))
def test_any_parameters_can_be_counted(parameters):
    assert count_tokens("", tools=[{"name": "f", "parameters": parameters}]) > 0


def test_later_models_count_tools_as_gpt_5_does():
    def cost(model):
        return count_tokens([ASKED], model, [WEATHER]) - count_tokens([ASKED], model)

    assert cost("gpt-5.6-luna") == cost("gpt-6") == cost("gpt-5") == cost("gpt-4o") + 80


def test_anthropic_blocks_and_responses_items_count_as_the_same_chat():
    arguments = '{"city": "Paris"}'
    chat = [
        {"role": "assistant", "content": "Looking.", "tool_calls": [call("a"), call("b")]},
        *({"role": "tool", "tool_call_id": each, "content": LONG} for each in "ab"),
    ]
    used = {"type": "tool_use", "name": "weather", "input": {"city": "Paris"}}
    nested = [{"type": "text", "text": LONG}, {"type": "image", "source": {"data": "AAAA"}}]
    anthropic = [
        {"role": "assistant", "content": [{"type": "text", "text": "Looking."}, used, used]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "content": c} for c in (LONG, nested)],
        },
    ]
    responses = [
        {"type": "reasoning", "summary": []},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
        *[{"type": "function_call", "name": "weather", "arguments": arguments}] * 2,
        {"type": "function_call_output", "output": LONG},
        {"type": "function_call_output", "output": [{"type": "input_text", "text": LONG}]},
    ]
    assert count_tokens(chat) == count_tokens(responses) > 3600
    assert count_tokens(anthropic) == count_tokens(chat) + 1000  # its image


@pytest.mark.parametrize("evict_to", [1.0, 0.5])
def test_schemas_come_out_of_the_budget(evict_to):
    messages = chatter(60)
    memory = holding(Window(max_tokens=600, evict_to=evict_to), messages, tools=[WEATHER])
    for position in range(0, 60, 4):
        context = memory.detached().as_of(position).context("And?")
        smaller = Window(max_tokens=600 - context.parts["tools"], evict_to=evict_to)
        assert context.parts["tools"] > 0
        assert context.messages == holding(smaller, messages[:position]).context("And?").messages


def test_a_count_is_an_estimate_while_a_schema_or_a_call_is_sent():
    need_vocabulary()
    memory = Memory(Window(k=2), tools=[WEATHER])
    assert memory.context("Hi").estimate_reason.code == "tools_estimated"
    memory.tools = None
    memory.add("assistant", None, tool_calls=[call("a")])
    memory.add("tool", "Sunny.", tool_call_id="a")
    assert memory.context("Hi").estimated
    memory.extend(chatter(2))
    assert not memory.context("Hi").estimated


def test_switching_models_counts_calls_again():
    memory = Memory(Window())
    memory.add("assistant", None, tool_calls=[call("a")])
    memory.add("tool", "Sunny.", tool_call_id="a")
    for name in ("gpt-4o", "gpt-5"):
        memory.model = Scripted(name=name)
        context = memory.context("Hi")
        assert context.tokens == count_tokens(context.messages, name)


def test_an_assistant_counts_no_schema_since_it_sends_none():
    memory = Memory(Window(), tools=[WEATHER])
    assert Assistant(memory).ask("Hi").context.parts["tools"] == 0
    assert memory.tools == [WEATHER]
