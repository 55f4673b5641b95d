"""The test server refuses what the providers refuse, and accepts the rest."""

import anthropic
import openai
import pytest

from tests.providers import (
    Provider,
    anthropic_refusal,
    chat_refusal,
    compacted,
    responses_refusal,
    signed,
    valid_thinking,
)

MARK = {"cache_control": {"type": "ephemeral"}}
TEXT = {"type": "text", "text": "Hi"}
USE = {"type": "tool_use", "id": "a", "name": "find", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "Here."}
SUMMARY = {"type": "compaction", "content": "We met."}
SYSTEM = {"role": "system", "content": "Be brief."}
CALL = {"role": "assistant", "tool_calls": [{"id": "a"}]}
ANSWER = {"role": "tool", "tool_call_id": "a", "content": ""}


def user(*blocks):
    return {"role": "user", "content": list(blocks) or "Hi"}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks) or "Hello"}


def claude(*messages, **settings):
    return {"model": "claude-opus-5-5", "messages": list(messages), **settings}


def thought_through(steps, *start):
    messages = list(start) or [user()]
    for _ in range(steps):
        messages += [assistant(signed(claude(*messages)), USE), user(RESULT)]
    return messages


def stripped(messages, *places):
    return [assistant(USE) if n in places else message for n, message in enumerate(messages)]


def assert_reason(reason, expected):
    assert reason is None if expected is None else expected in (reason or "")


@pytest.fixture
def provider():
    with Provider(lambda number, body: [("find", {})] if number == 1 else "Found.") as running:
        yield running


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([CALL, ANSWER, assistant(), user()], None),
        ([CALL], "No tool message"),
        ([CALL, user(), ANSWER], "No tool message"),
        ([CALL, ANSWER, ANSWER], "answers no call"),
        ([assistant() | {"content": None}], "blank assistant"),
        ([user(TEXT | {"text": " "})], "blank user"),
        ([assistant() | {"tool_calls": []}], "empty array"),
    ],
)
def test_chat_refuses_unpaired_calls_and_blank_messages(messages, expected):
    assert_reason(chat_refusal({"model": "gpt-4o", "messages": [user(), *messages]}), expected)


def test_chat_refuses_claude_and_tools_with_reasoning(provider):
    tools = [{"type": "function", "function": {"name": "find"}}]
    with openai.OpenAI(base_url=provider.url, api_key="test") as client:
        create = client.chat.completions.create
        for model in ("claude-opus-5-5", "gpt-5.6-luna", "gpt-6"):
            with pytest.raises(openai.BadRequestError, match=model):
                create(model=model, messages=[user()], tools=tools)
        call = create(model="gpt-5.6-luna", messages=[user()], tools=tools, reasoning_effort="none")
        answer = create(model="gpt-5.4", messages=[user()], tools=tools)
    assert call.choices[0].message.tool_calls[0].function.name == "find"
    assert answer.choices[0].message.content == "Found."
    assert (len(provider.refused), len(provider.requests)) == (3, 2)


@pytest.mark.parametrize(
    ("call", "output"),
    [
        ({"type": "function_call"}, {"type": "function_call_output"}),
        ({"type": "program"}, {"type": "program_output"}),
        ({"type": "tool_search_call"}, {"type": "tool_search_output"}),
        (
            {"type": "tool_search_call", "call_id": None},
            {"type": "tool_search_output", "call_id": None},
        ),
        (
            {"type": "local_shell_call"},
            {"type": "local_shell_call_output", "call_id": None, "id": "a"},
        ),
    ],
)
def test_responses_wants_each_item_with_its_pair(call, output):
    def refusal(*items):
        return responses_refusal({"model": "o3", "input": [{"call_id": "a"} | i for i in items]})

    assert refusal(call, output) is None
    assert "No output" in refusal(call)
    assert "No call" in refusal(output)


def test_responses_ties_reasoning_to_the_item_that_followed_it(provider):
    with openai.OpenAI(base_url=provider.url, api_key="test") as client:

        def send(*items):
            return client.responses.create(model="gpt-5.6-luna", input=[user(), *items])

        thought, call = send().output
        result = {"type": "function_call_output", "call_id": call.call_id, "output": "Here."}
        with pytest.raises(openai.BadRequestError, match="without its reasoning"):
            send(call, result)
        with pytest.raises(openai.BadRequestError, match="without its following"):
            send(thought, user())
        assert send(thought, call, result).output_text == "Found."
        assert send(call.to_dict() | {"id": None}, result).output_text == "Found."


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([user(), assistant(USE), user(RESULT, TEXT), SYSTEM, SYSTEM, assistant(), user()], None),
        ([assistant(), user()], "first message"),
        ([SYSTEM, user()], "first message"),
        ([user(TEXT | {"text": "\n"})], "blank text"),
        ([user(), assistant() | {"content": []}, user()], "empty content"),
        ([user(), assistant(USE), user(TEXT, RESULT)], "must start with a tool_result"),
        ([user(), assistant(USE), SYSTEM, user(RESULT)], "must start with a tool_result"),
        ([user(RESULT)], "answers no tool_use"),
        ([user(), assistant(USE), user(RESULT | {"content": "", "is_error": True})], "is_error"),
        ([user(*[TEXT | MARK] * 4)], None),
        ([user(*[TEXT | MARK] * 5)], "cache_control"),
        ([user(), assistant(), SYSTEM], "must follow a user"),
        ([user(), SYSTEM, user()], "precede an assistant"),
        ([assistant(SUMMARY), user()], None),
        ([user(RESULT), assistant(SUMMARY, TEXT), user()], None),
        ([user(), assistant(SUMMARY | {"content": ""}), user()], "can't be empty"),
        ([user(), assistant(SUMMARY | {"signature": "s"}), user()], "must come first"),
        ([assistant(SUMMARY | {"signature": "s"}), user(), assistant(SUMMARY)], "only one"),
    ],
)
def test_anthropic_refuses_misplaced_and_empty_blocks(messages, expected):
    assert_reason(anthropic_refusal(claude(*messages)), expected)


def test_an_edit_invalidates_the_thinking_after_it(provider):
    url = provider.url.removesuffix("/v1")
    with anthropic.Anthropic(base_url=url, api_key="test") as client:

        def send(*messages, **settings):
            return client.beta.messages.create(max_tokens=99, **claude(*messages, **settings))

        reply = send(user()).content
        rest = assistant(*reply), user(RESULT | {"tool_use_id": reply[1].id})
        with pytest.raises(anthropic.BadRequestError, match="different conversation"):
            send(user(TEXT, TEXT), *rest)
        with pytest.raises(anthropic.BadRequestError, match="different conversation"):
            send(user(), *rest, system="Be brief.")
        assert send(user(TEXT | MARK), *rest).content[1].text == "Found."
    messages = thought_through(3)
    messages[2] = user(RESULT | {"content": "Cleared."})
    assert valid_thinking(claude(*messages)) == [True, False, False]


def test_a_streamed_reply_from_claude_is_signed_too(provider):
    url, body = provider.url.removesuffix("/v1"), claude(user(), max_tokens=99)
    with (
        anthropic.Anthropic(base_url=url, api_key="test") as client,
        client.messages.stream(**body) as stream,
    ):
        thought, use = stream.get_final_message().content
    assert (thought.signature, use.name) == (signed(body, thought.thinking)["signature"], "find")


def test_thinking_may_leave_from_either_end_but_not_from_the_middle():
    messages = thought_through(3)
    for places in ([1], [5], [1, 5], [1, 3, 5]):
        assert anthropic_refusal(claude(*stripped(messages, *places))) is None
    assert valid_thinking(claude(*stripped(messages, 3))) == [True, False]


def test_a_block_that_is_put_back_invalidates_those_made_without_it():
    messages = thought_through(2)
    later = thought_through(1, *stripped(messages, 3))
    assert valid_thinking(claude(*later)) == [True, True]
    assert valid_thinking(claude(*messages, *later[5:])) == [True, True, False]


def test_thinking_outlives_the_messages_that_a_compaction_stands_for():
    messages = thought_through(2, user(), assistant(SUMMARY, TEXT), user())
    assert valid_thinking(claude(*messages[1:])) == [True, True]
    messages = thought_through(2)
    summary = compacted(claude(*messages[:3]))
    assert anthropic_refusal(claude(assistant(summary), *messages[3:])) is None
    assert valid_thinking(claude(assistant(SUMMARY), *messages[3:])) == [False]


def test_manual_thinking_survives_an_edit():
    manual = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    older, messages = manual | {"model": "claude-haiku-4-5"}, thought_through(2)
    assert anthropic_refusal(claude(user(TEXT, TEXT), *messages[1:], **older)) is None
    assert anthropic_refusal(claude(*stripped(messages, 1), **older)) is None
    assert "adaptive" in anthropic_refusal(claude(*messages, **manual))
