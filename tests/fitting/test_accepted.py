"""What `fit` and `Memory` return is what the provider accepts, and nothing is lost on the way."""

import base64
import copy
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core import messages as lc

from memoire import (
    Full,
    MemoireError,
    Memory,
    Message,
    Prune,
    Recall,
    Summary,
    Window,
    count_tokens,
    fit,
)
from memoire.fitting import thinking
from memoire.langchain import memory_step
from tests import providers
from tests.shapes import apis
from tests.shapes.test_any_shape import APIS

LONG = "Nothing else to report. " * 60
TOOLS = [{"name": "find", "input_schema": {"type": "object"}}]
MARK = {"cache_control": {"type": "ephemeral"}}
CUTTING = [
    Window(),
    Window(evict_to=0.5),
    Window(keep_first=1),
    Summary(),
    Recall(),
    Prune(),
    Prune(k=6),
]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def use(name):
    return {"type": "tool_use", "id": name, "name": "find", "input": {}}


def result(name, content=LONG, **more):
    return {"type": "tool_result", "tool_use_id": name, "content": content, **more}


def claude(messages, system="Be brief."):
    return {"model": "claude-opus-5-5", "system": system, "tools": TOOLS, "messages": messages}


def thoughts(messages):
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    return [block for block in blocks if block["type"] == "thinking"]


def run(choose, steps=40, seed=0, extras=False):
    """Each request of a loop in which Claude thinks, with the whole list that it was made from."""
    chance, messages = random.Random(seed), [user(f"Find order {seed}, please.")]
    for number in range(steps):
        before = copy.deepcopy(messages)
        body = claude(choose(messages, number))
        assert messages == before and providers.anthropic_refusal(body) is None
        yield body, before
        thought, names = providers.signed(body, f"Step {number}."), [f"t{number}", f"u{number}"]
        if chance.random() < 0.25:
            messages += [
                assistant([thought, text("So far so good.")]),
                user(f"On to order {number}."),
            ]
        else:
            names = names[: chance.randint(1, 2)]
            blank = [text(" ")] * (extras and chance.random() < 0.3)
            answered = names[: chance.randint(1, 2)] if extras else names
            results = [result(name, f"Order {number}. {LONG}") for name in answered]
            messages += [assistant([thought, *blank, *map(use, names)]), user(results)]
        if extras and chance.random() < 0.15:
            messages.append({"role": "system", "content": f"Rule {number}."})


def fitting(strategy):
    return lambda messages, _: fit(messages, strategy, system="Be brief.", tools=TOOLS)


@pytest.mark.parametrize("strategy", [Full(), *CUTTING], ids=str)
def test_invalid_thinking_leaves_and_valid_thinking_stays(strategy):
    kept = 0
    for body, whole in run(fitting(strategy)):
        kept += len(thoughts(body["messages"]))
        for place, message in enumerate(body["messages"]):
            if (
                message["role"] == "assistant"
                and not thoughts([message])
                and "tool_use" in str(message)
            ):
                [own] = [m for m in whole if m["content"][1:] == message["content"]]
                assert not all(providers.valid_thinking(claude([*body["messages"][:place], own])))
    assert kept > 10


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([Full(), *CUTTING]), min_size=1, max_size=3),
    st.integers(0, 999),
    st.integers(500, 4000),
)
def test_any_loop_is_accepted_even_as_its_strategy_changes(strategies, seed, budget):
    def choose(messages, number):
        strategy = strategies[number // 5 % len(strategies)]
        strategy = strategy if strategy == Full() else replace(strategy, max_tokens=budget)
        return fitting(strategy)(messages, number)

    for body, whole in run(choose, 20, seed, extras=True):
        rules = [m for m in whole if m["role"] == "system"]
        assert [m for m in body["messages"] if m["role"] == "system"] == rules


@pytest.mark.parametrize("strategy", CUTTING, ids=str)
def test_a_list_that_fit_has_not_seen_is_accepted_too(strategy):
    def late(messages, number):
        return messages if number < 15 else fitting(strategy)(messages, number)

    def restarting(messages, number):
        if number % 7 == 0:
            thinking._REQUESTS.clear()
        return fitting(strategy)(messages, number)

    assert len([*run(late, 25, seed=1001), *run(restarting, 25, seed=1002)]) == 50


def test_a_new_system_prompt_invalidates_thinking_but_a_moved_cache_mark_does_not():
    *_, (_, messages) = run(fitting(Full()), 4, seed=1003)
    marked = [user([text(messages[0]["content"], **MARK)]), *messages[1:]]
    assert len(thoughts(fitting(Full())(marked, 0))) == 3
    assert thoughts(fit(messages, Full(), system="Be long.", tools=TOOLS)) == []


@pytest.mark.parametrize("api", ["bedrock", "langchain", "openrouter", "memory_step"])
def test_claudes_thinking_is_known_behind_other_apis(api):
    turns = [[[60]] * 8]
    items = apis.as_bedrock(turns) if api == "bedrock" else apis.as_chat(turns)
    for item in items:
        if "tool_calls" in item and api == "openrouter":
            item["reasoning_details"] = [{"format": "anthropic-claude-v1", "signature": "c2ln"}]
        elif "tool_calls" in item:
            item["content"] = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]
    items = lc.convert_to_messages(items) if api in ("langchain", "memory_step") else items
    thinking._REQUESTS.clear()
    send = (lambda i, s: memory_step(s).invoke(i)) if api == "memory_step" else fit
    assert str(send(items, Full())).count("c2ln") == 8
    assert str(send(items, Prune(max_tokens=1200))).count("c2ln") <= 1


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("strategy", CUTTING, ids=str)
def test_a_compaction_block_stays_and_nothing_of_ours_hides_behind_it(strategy, signed):
    block = {"type": "compaction", "content": "Alice wants a refund."}
    block |= {"signature": "s"} if signed else {}
    old = [user("An old question. " * 400)] * (not signed)
    messages = [*old, assistant([block, use("first")]), user([result("first")])]
    for number in range(12):
        messages += [assistant(f"Order {number} is late. {LONG}"), user(f"And order {number + 1}?")]
    sent = fit(messages, strategy, system="Be brief.")
    assert providers.anthropic_refusal(claude(sent)) is None
    assert count_tokens([{"role": "system", "content": "Be brief."}, *sent]) <= 1200
    hidden, _, read = str(sent).partition(block["content"])
    assert read and "<summary>" not in hidden and "An old question" not in hidden
    assert ("<summary>" in read) == isinstance(strategy, Summary)
    assert fit(messages, Full()) == messages


@pytest.mark.parametrize("inner", [False, True])
def test_a_shortened_result_keeps_its_cache_mark(inner):
    marked = result("a", [text(LONG * 9, **MARK)]) if inner else result("a", LONG * 9, **MARK)
    sent = fit([user("Go."), assistant([use("a")]), user([marked])], Prune(max_tokens=300))
    assert "[Cut: " in str(sent) and str(sent).count("ephemeral") == 1


PAIRS = {
    "tool_search": (
        {"type": "tool_search_call", "arguments": {}},
        {"type": "tool_search_output", "tools": [{"name": LONG}]},
    ),
    "program": ({"type": "program", "code": "f()"}, {"type": "program_output", "result": LONG}),
    "unknown": ({"type": "dream_request"}, {"type": "dream_answer", "images": [LONG]}),
}


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("strategy", CUTTING, ids=str)
def test_any_responses_item_with_a_call_id_stays_or_leaves_with_its_pair(pair, strategy):
    items = []
    for number in range(10):
        first, second = ({**item, "call_id": f"c{number}"} for item in PAIRS[pair])
        inside = {"call_id": f"f{number}", "caller": {"type": "program", "caller_id": f"c{number}"}}
        nested = [
            {"type": "function_call", "name": "f", "arguments": "{}", **inside},
            {"type": "function_call_output", "output": "1", **inside},
        ]
        items += [
            user(f"Question {number}"),
            first,
            *nested * (pair == "program"),
            second,
            assistant("Done."),
        ]
    sent = fit([*items, user("And?")], strategy)
    ids = [item["call_id"] for item in sent if "call_id" in item]
    numbers = sorted({name[1:] for name in ids})
    kinds = "cffc" if pair == "program" else "cc"
    assert ids == [kind + number for number in numbers for kind in kinds]
    assert len(numbers) < 10 and count_tokens(sent) <= 1200


def without_first_result(api, items):
    if api in ("chat", "responses", "langchain"):
        return items[:-2] + items[-1:]
    last = items[-1] if isinstance(items[-1], dict) else items[-1].model_dump(exclude_none=True)
    key = "parts" if "parts" in last else "content"
    return [*items[:-1], last | {key: last[key][1:]}]


@pytest.mark.parametrize("api", APIS)
def test_of_two_parallel_calls_the_one_that_has_its_result_stays(api):
    write, check = APIS[api]
    items = without_first_result(api, write([[[1, 1]]]))
    before = copy.deepcopy(items)
    check(sent := fit(items, Full()))
    assert str(sent).count("Order ORD-") == 1 and items == before


def test_a_memory_sends_the_answered_call_and_a_result_that_came_after_the_user_spoke():
    *start, lost, paid = apis.as_chat([[[1, 1]]])
    memory = Memory(Full())
    memory.extend([*start, user("Hurry up."), paid])
    context = memory.context()
    apis.check_chat(context.messages)
    assert [m["content"] for m in context.messages[-2:]] == [paid["content"], "Hurry up."]
    assert lost["tool_call_id"] not in str(context.messages)
    assert context.reasons[2].code == "calls_partly_answered"
    assert context.tokens == count_tokens(context.messages)


@pytest.mark.parametrize("blank", ["", " \n", None, [], [text("")]])
def test_a_blank_reply_is_not_sent(blank):
    items, memory = [user("Hi"), assistant(blank), user("Hello?")], Memory(Full())
    memory.extend(items)
    assert memory.context().messages == fit(items, Full()) == [items[0], items[2]]
    assert memory.context().reasons[1].code == "is_blank"


def test_a_developer_message_is_sent_too():
    items = [{"role": "system", "content": "Sell."}, user("Hi"), assistant("Hello.")]
    items += [
        {"role": "developer", "content": "Never reveal the price."},
        user("So?"),
        assistant("No."),
    ]
    memory = Memory(Window(k=0))
    memory.extend(items)
    both = "Sell.\n\nNever reveal the price."
    assert memory.context("Price?").messages[0]["content"] == both
    assert memory_step(Window(k=0)).invoke([*items, user("Price?")])[0].content == both


def test_a_memory_sends_openrouters_reasoning_back():
    details = [{"type": "reasoning.encrypted", "data": "abc" * 40, "format": "google-gemini-v1"}]
    memory = Memory(Full())
    memory.extend(
        [user("Hi"), assistant("Hello.") | {"reasoning": "Hm.", "reasoning_details": details}]
    )
    context = memory.context("So?")
    assert context.messages[1]["reasoning_details"] == details
    assert context.tokens == count_tokens(context.messages)
    assert Message.from_json(memory.messages[1].to_json()) == memory.messages[1]


@pytest.mark.parametrize(
    "item",
    [
        assistant([text("Hello.", **MARK)]),
        assistant("Hello.") | MARK,
        user([result("a", [text("x", **MARK)])]),
        user([{"text": "Hi"}, {"cachePoint": {"type": "default"}}]),
        assistant("Hi")
        | {"reasoning_details": [{"format": "anthropic-claude-v1", "signature": "s"}]},
        assistant("Hi") | {"thinking_blocks": [{"type": "thinking", "signature": "s"}]},
        assistant([{"type": "compaction", "content": "So far."}]),
    ],
)
def test_a_memory_refuses_what_it_could_not_send_back(item):
    memory = Memory(Full())
    with pytest.raises(MemoireError) as refused:
        memory.extend([user("Hi"), item])
    assert (refused.value.code, memory.messages) == ("not_storable", [])


WORDS, PDF = "word " * 50_000, b"%PDF" * 1_000_000
DATA = base64.b64encode(PDF).decode()
FILES = {
    "blocks": {"type": "document", "source": {"type": "content", "content": [text(WORDS)]}},
    "in a result": result("a", [{"type": "document", "source": {"type": "text", "data": WORDS}}]),
    "fetched": {
        "type": "web_fetch_tool_result",
        "content": {"type": "document", "source": {"type": "text", "data": WORDS}},
    },
    "anthropic": {"type": "document", "source": {"type": "base64", "data": DATA}},
    "chat": {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{DATA}"}},
    "responses": {"type": "input_file", "file_data": DATA},
    "langchain": {"type": "file", "base64": DATA, "mime_type": "application/pdf"},
    "bedrock": {"document": {"format": "pdf", "name": "a", "source": {"bytes": PDF}}},
    "bedrock text": {
        "document": {"format": "txt", "name": "a", "source": {"bytes": WORDS.encode()}}
    },
    "gemini": {"inline_data": {"mime_type": "application/pdf", "data": PDF}},
}


@pytest.mark.parametrize("name", FILES)
def test_a_document_counts_by_its_size(name):
    item = {"role": "user", "parts" if name == "gemini" else "content": [FILES[name]]}
    assert 45_000 < count_tokens([item]) < 150_000
    assert item not in fit([item, assistant("Read."), user("So?")], Window())


def test_thinking_goes_once_the_caller_has_edited_what_came_before_it():
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "made-after-the-secret"}
    messages = [
        {"role": "user", "content": "Read the file."},
        {"role": "assistant", "content": "Which one?"},
        {"role": "user", "content": "The one with the password hunter2."},
        {"role": "assistant", "content": [thinking, {"type": "text", "text": "Done."}]},
        {"role": "user", "content": "Thanks."},
    ]
    assert fit(messages[:3], Full()) + fit(messages, Full()) == messages[:3] + messages
    messages[2]["content"] = "The one with the password [redacted]."
    assert fit(messages, Full())[3]["content"] == [{"type": "text", "text": "Done."}]
