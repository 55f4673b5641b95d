"""What holds for each API's shape: in `fit`, in `count_tokens`, in a `Memory` and in a file."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoire import (
    Full,
    MemoireError,
    Memory,
    Prune,
    Recall,
    Summary,
    Window,
    count_tokens,
    fit,
    read_conversations,
)
from memoire.fitting import thinking
from tests.shapes import apis

APIS = {
    "chat": (apis.as_chat, apis.check_chat),
    "responses": (apis.as_responses, apis.check_responses),
    "anthropic": (apis.as_anthropic, apis.check_anthropic),
    "bedrock": (apis.as_bedrock, apis.check_bedrock),
    "gemini": (apis.as_gemini, apis.check_gemini),
    "gemini objects": (apis.as_gemini_objects, apis.check_gemini),
    "opentelemetry": (apis.as_opentelemetry, apis.check_opentelemetry),
    "langchain": (apis.as_langchain, apis.check_langchain),
}
STEPS = st.lists(st.lists(st.sampled_from([0, 8, 90]), min_size=1, max_size=3), max_size=5)
TURNS = st.lists(STEPS, min_size=1, max_size=4)
SYSTEM = "You audit orders."


def pinning(max_tokens):
    """It leaves a gap in the middle of the list."""
    return Window(max_tokens=max_tokens, keep_first=1)


def same(these, those):
    return list(map(id, these)) == list(map(id, those))


def read_file(document, folder):
    (folder / "chat.json").write_text(json.dumps(document))
    [conversation] = read_conversations(folder / "chat.json")
    return conversation


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=50)
@given(
    turns=TURNS,
    kind=st.sampled_from([Window, pinning, Summary, Recall, Prune, Prune]),
    budget=st.integers(300, 1500),
)
def test_any_loop_comes_back_valid_and_within_budget(api, turns, kind, budget):
    write, check = APIS[api]
    items = write(turns)
    before = copy.deepcopy(items)
    sent = fit(items, kind(max_tokens=budget), system=SYSTEM)
    check(sent)
    assert items == before
    assert f"K{len(turns) - 1}-4410. Where is the order?" in str(sent)
    assert all(any(item is each for each in items) for item in sent if item in items)
    if kind is Prune or not turns[-1]:  # the others send the last question's steps whole
        assert count_tokens([{"role": "system", "content": SYSTEM}, *sent]) <= budget


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=15)
@given(turns=TURNS, kind=st.sampled_from([Window, Summary, Recall, Prune]))
def test_a_list_fits_whole_in_the_tokens_that_were_counted_for_it(api, turns, kind):
    items = APIS[api][0](turns)
    thinking._REQUESTS.clear()  # other examples have sent the same start in other ways
    assert same(fit(items, kind(max_tokens=count_tokens(items))), items)
    assert same(fit(items, Full()), items)


WITH_AN_IMAGE = {
    "chat": ("content", {"type": "image_url", "image_url": {"url": apis.IMAGE}}),
    "responses": ("content", {"type": "input_image", "image_url": apis.IMAGE}),
    "anthropic": ("content", {"type": "image", "source": {"type": "base64", "data": "AAAA"}}),
    "bedrock": ("content", {"image": {"format": "png", "source": {"bytes": b"\x89PNG" * 9000}}}),
    "gemini": ("parts", {"inline_data": {"mime_type": "image/png", "data": b"\x89PNG" * 9000}}),
    "opentelemetry": ("parts", {"type": "blob", "modality": "image", "content": "AAAA"}),
}


@pytest.mark.parametrize("api", WITH_AN_IMAGE)
def test_an_image_counts_alike_in_count_tokens_and_in_fit_and_a_memory_refuses_it(api):
    key, image = WITH_AN_IMAGE[api]
    items = [{"role": "user", key: [image]}, {"role": "user", key: [image, image]}]
    tokens = count_tokens(items)
    assert tokens == 3000 + count_tokens([{"role": "user", "content": ""}] * 2)
    assert same(fit(items, Window(max_tokens=tokens)), items)
    assert same(fit(items, Window(max_tokens=tokens - 1)), items[1:])
    with pytest.raises(MemoireError, match=r"fit\(messages"):
        Memory(Full()).extend(items)


@pytest.mark.parametrize(
    ("key", "block"),
    [
        ("content", lambda text: {"type": "text", "text": text}),
        ("content", lambda text: {"type": "input_text", "text": text}),
        ("content", lambda text: {"text": text}),
        ("parts", lambda text: {"text": text}),
        ("parts", lambda text: {"type": "text", "content": text}),
    ],
)
@pytest.mark.parametrize(
    ("role", "parts", "text"),
    [
        ("user", ["my code is 4471", "keep it"], "my code is 4471\nkeep it"),
        ("user", ["Find ", "it."], "Find it."),
        (
            "assistant",
            ["The grass is gr", "een", ".", "So is moss."],
            "The grass is green.\nSo is moss.",
        ),
    ],
)
def test_text_parts_are_joined_one_way(key, block, role, parts, text, tmp_path):
    item, memory, seen = {"role": role, key: list(map(block, parts))}, Memory(Full()), []

    class Looking:
        def select(self, turn):
            seen.extend(turn.transcript)
            return Full().select(turn)

    memory.extend([item])
    fit([item, {"role": "user", key: [block("And?")]}], Looking())
    found = [*memory.messages, *seen, *read_file([item], tmp_path).messages]
    assert [message.text for message in found] == [text] * 3
    assert count_tokens([item]) == count_tokens([{"role": role, "content": text}])


@pytest.mark.parametrize("api", [api for api in APIS if api not in ("gemini objects", "langchain")])
def test_a_file_ties_each_result_to_its_call(api, tmp_path):
    items = [item for item in APIS[api][0]([[[1, 1], [1]], [[1, 1, 1]]]) if "data" not in item]
    messages = read_file(items, tmp_path).messages
    names = {c["id"]: c["id"] + c["function"]["name"] for m in messages for c in m.tool_calls or ()}
    results = [message for message in messages if message.role == "tool"]
    assert len(results) == len(names) == 6
    assert all(m.text.partition("ORD-")[2][:4] in names[m.tool_call_id] for m in results)
    assert sum(message.role == "user" for message in messages) == 2


CALL = {"toolCallId": "c1", "toolName": "weather"}
CITY = {"city": "Lyon"}
VERCEL = {
    "model messages": [
        {"role": "assistant", "content": [{"type": "tool-call", **CALL, "input": CITY}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", **CALL, "output": {"type": "text", "value": "18"}}],
        },
        {"role": "assistant", "content": "Mild."},
    ],
    "UI messages": [
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "tool-weather", "toolCallId": "c1", "state": "output-available"}
                | {"input": CITY, "output": 18},
                {"type": "step-start"},
                {"type": "text", "text": "Mild."},
            ],
        }
    ],
    "version 4": [
        {
            "role": "assistant",
            "content": "Mild.",
            "parts": [
                {
                    "type": "tool-invocation",
                    "toolInvocation": {**CALL, "state": "result", "args": CITY, "result": 18},
                },
                {"type": "text", "text": "Mild."},
            ],
        }
    ],
}


@pytest.mark.parametrize("kind", VERCEL)
def test_the_tool_steps_of_vercels_sdk_are_read(kind, tmp_path):
    found = read_file([{"role": "user", "content": "Weather?"}, *VERCEL[kind]], tmp_path)
    assert [(m.role, m.text, m.tool_call_id) for m in found.messages[1:]] == [
        ("assistant", 'weather({"city": "Lyon"})', None),
        ("tool", "18", "c1"),
        ("assistant", "Mild.", None),
    ]
    assert found.notes == []


def test_a_memory_takes_any_apis_calls_and_results_one_at_a_time():
    call = {"role": "model", "parts": [{"function_call": {"name": n, "args": {}}} for n in "ab"]}
    results = [{"function_response": {"name": n, "response": {"output": n * 2}}} for n in "ba"]
    memory = Memory(Full())
    for item in ({"parts": ["Go."]}, call, *({"role": "user", "parts": [r]} for r in results)):
        memory.extend([item])
    _, reply, *answers = sent = memory.context().messages
    apis.check_chat(sent)
    names = {each["id"]: each["function"]["name"] for each in reply["tool_calls"]}
    assert [(names[m["tool_call_id"]], m["content"]) for m in answers] == [("b", "bb"), ("a", "aa")]


@pytest.mark.parametrize("api", ["anthropic", "bedrock", "gemini", "responses"])
def test_a_memory_refuses_signed_reasoning_which_it_could_not_send_back(api):
    with pytest.raises(MemoireError, match=r"fit\(messages"):
        Memory(Full()).extend(APIS[api][0]([[[1]]])[1:])


SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "weather", "description": "Today's weather."}


@pytest.mark.parametrize(
    ("tools", "system"),
    [
        (
            {"tools": [{"toolSpec": FUNCTION | {"inputSchema": {"json": SCHEMA}}}]},
            [{"text": SYSTEM}],
        ),
        (
            [{"function_declarations": [FUNCTION | {"parameters": SCHEMA}]}],
            {"parts": [{"text": SYSTEM}]},
        ),
        (
            [
                apis.genai.Tool(
                    function_declarations=[FUNCTION | {"parameters_json_schema": SCHEMA}]
                )
            ],
            apis.genai.Content(parts=[apis.genai.Part(text=SYSTEM)]),
        ),
    ],
)
def test_the_tools_and_the_system_prompt_of_bedrock_and_gemini_count(tools, system):
    items = apis.as_gemini([[], []])
    whole = [{"role": "system", "content": SYSTEM}, *items]
    tokens = count_tokens(whole, tools=[FUNCTION | {"parameters": SCHEMA}])
    assert same(fit(items, Window(max_tokens=tokens), tools=tools, system=system), items)
    assert len(fit(items, Window(max_tokens=tokens - 1), tools=tools, system=system)) == 1


def test_a_strategy_can_ask_for_the_tokens_of_a_result_alone():
    memory = Memory(Full())
    memory.extend(apis.as_chat([[[8]]]))
    transcript = memory.context().transcript
    assert transcript.tokens([3]) == count_tokens([transcript[3]]) - count_tokens([]) > 40
    assert transcript.tokens([2]) + transcript.tokens([3]) == transcript.tokens([2, 3])


def test_the_projects_of_claudes_export_are_passed_over(tmp_path):
    chat = {"name": "A", "chat_messages": [{"sender": "human", "text": "Hi"}]}
    (tmp_path / "conversations.json").write_text(json.dumps([chat]))
    (tmp_path / "projects").mkdir()
    (tmp_path / "projects" / "0198.json").write_text('{"uuid": "0198", "name": "P", "docs": []}')
    found = read_conversations(tmp_path)
    assert ([each.title for each in found], found.problems) == (["A"], [])


def test_tools_join_a_system_message_only_if_it_opens_the_list():
    system, tools = {"role": "system", "content": SYSTEM}, [{"name": "find"}]
    asked = [{"role": role, "content": "Hello"} for role in ("user", "assistant", "user")]
    late = [*asked[:2], system, asked[2]]
    tokens = count_tokens(late, tools=tools)
    assert tokens == count_tokens([system, *asked], tools=tools) + 4
    assert fit(late, Window(max_tokens=tokens), tools=tools) == late
    assert fit(late, Window(max_tokens=tokens - 1), tools=tools) != late


@pytest.mark.parametrize("parts", ["Where am I?", {"text": "Where am I?"}])
def test_gemini_parts_that_are_no_list_stay_whole_when_a_summary_joins_them(parts):
    told = {"role": "user", "parts": [{"text": "I am in Lyon."}]}
    noted = {"role": "model", "parts": [{"text": "Noted."}]}
    [sent] = fit([told, noted, {"role": "user", "parts": parts}], Summary(k=1))
    summary, question = sent["parts"]
    assert "Lyon" in summary["text"]
    assert question == {"text": "Where am I?"}
