import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseReasoningItem

from memoire import (
    Full,
    MemoireError,
    Memory,
    OpenAIModel,
    Prune,
    Recall,
    Summary,
    Window,
    count_tokens,
    fit,
)
from memoire.fitting import cache
from tests.shapes import apis


@pytest.fixture(autouse=True)
def _an_empty_cache(monkeypatch):
    monkeypatch.setattr("memoire.fitting._CACHE", cache.ConversationCache())


def chat(who="Alice", turns=15):
    said = [f"My name is {who}.", *(f"Trip {n} cost me {n * 37} euros." for n in range(1, turns))]
    pairs = [pair for text in said for pair in (("user", text), ("assistant", "I have noted it."))]
    return [{"role": role, "content": text} for role, text in pairs] + [user("What is my name?")]


def user(content):
    return {"role": "user", "content": content}


def same(these, those):
    return list(map(id, these)) == list(map(id, those))


@pytest.mark.parametrize("kind", [Window, Summary, Recall, Prune])
def test_a_chat_gets_what_memory_would_send(kind):
    items = [{"role": "system", "content": "Be brief."}, *chat()]
    memory = Memory(kind(max_tokens=200))
    memory.extend(items)
    assert fit(items, kind(max_tokens=200)) == memory.context().messages


@pytest.mark.parametrize("kind", [Window, Summary, Recall])
@pytest.mark.parametrize("budget", range(200, 230, 6))
def test_plain_text_suits_anthropic_too(kind, budget):
    sent = fit(chat(), kind(max_tokens=budget))
    apis.check_anthropic(sent)
    assert ("Alice" in str(sent)) == (kind is not Window)


@pytest.mark.parametrize(
    ("image", "text"),
    [
        ({"type": "image_url", "image_url": {"url": apis.IMAGE}}, "text"),
        ({"type": "input_image", "image_url": apis.IMAGE}, "input_text"),
        ({"type": "image", "source": {"type": "base64", "data": "AAAA"}}, "text"),
    ],
)
def test_an_image_counts_and_stays_beside_what_is_recalled(image, text):
    asked = user([{"type": text, "text": "What is my name?"}, image])
    assert same(fit([user([image]), asked], Window(max_tokens=1500)), [asked])
    sent = fit([*chat(), asked], Recall(max_tokens=1200))
    quotes, *rest = sent[-1]["content"]
    assert quotes["type"] == text and "Alice" in quotes["text"] and same(rest, asked["content"])
    assert count_tokens(sent) <= 1200


def test_the_sdks_objects_come_back_and_a_shortened_result_keeps_its_other_fields():
    items = apis.as_responses([[[90], [90], [90]]])
    kinds = {"reasoning": ResponseReasoningItem, "function_call": ResponseFunctionToolCall}
    items = [kinds.get(item.get("type"), dict)(**item) for item in items]
    sent = fit(items, Prune(max_tokens=900))
    assert same(sent[:4], items[:4]) and same(sent[-3:], items[-3:])
    assert sent[4] == items[4] | {"output": sent[4]["output"]} != items[4]
    assert "ORD-7000" in sent[4]["output"]


def test_a_cleared_result_loses_its_image_and_the_latest_keeps_it():
    items = apis.as_anthropic([[[30]] * 8])
    for result in (message["content"][0] for message in items[2::2]):
        result["content"] = [{"type": "text", "text": result["content"]}, {"type": "image"}]
    sent = fit(items, Prune(max_tokens=3000))
    assert "ORD-7000" in sent[2]["content"][0]["content"] and sent[-1] is items[-1]
    assert str(sent).count("'image'") <= 2


def test_a_computers_screenshots_leave_with_their_calls():
    items, shot = [user("Book it.")], {"type": "computer_screenshot", "image_url": apis.IMAGE}
    for n in range(9):
        items.append({"type": "computer_call", "call_id": f"c{n}", "action": {"type": "click"}})
        items.append({"type": "computer_call_output", "call_id": f"c{n}", "output": shot})
    sent = fit(items, Prune(max_tokens=3000))
    assert same(sent[-2:], items[-2:]) and all(item in items for item in sent)
    assert 1 <= str(sent).count("computer_screenshot") <= 2


def test_instructions_stay_in_their_place_and_an_overflow_is_logged(caplog):
    first, later = ({"role": role, "content": "Be brief."} for role in ("system", "developer"))
    items = [first, *chat()[:4], later, *chat()[4:]]
    assert same(fit(items, Window(max_tokens=20)), [first, later, items[-1]])
    assert "budget of 20" in caplog.text


def test_results_whose_calls_the_server_holds_are_sent():
    items = [{"type": "function_call_output", "call_id": "c1", "output": "9"}]
    assert same(fit(items, Prune()), items)
    assert fit([], Prune()) == []


@pytest.mark.usefixtures("any_summary")
def test_a_summary_is_paid_once_and_never_outlives_an_edit(server):
    def send(items):
        return str(fit(items, Summary(max_tokens=200), model=OpenAIModel("m", base_url=server.url)))

    server.reply = lambda body: "She is Alice." if "Alice" in str(body) else "She is unknown."
    items = chat()
    send(items)
    assert "Alice" in send([*items[:-1], user("Another question")])
    assert "Alice" in send(
        [*copy.deepcopy(items), {"role": "assistant", "content": "A."}, user("Hi")]
    )
    assert len(server.requests) == 1
    items[0]["content"] = "My name is secret."
    assert "Alice" not in send(items)


def test_threads_and_conversations_that_start_alike_stay_apart():
    names = ["Alice", "Bob", "Chloe", "David"]

    def named(who):
        items = [user("Hi"), {"role": "assistant", "content": "Hello"}, *chat(who, 25)]
        sent = [fit(items[:stop], Recall(max_tokens=200)) for stop in range(3, len(items) + 1, 2)]
        return [name for name in names if name in str(sent)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(named, names * 2)) == [[name] for name in names * 2]


def test_a_grown_list_gives_what_a_new_process_would(monkeypatch):
    items = apis.as_chat([[[30]] * 60])
    fit(items[:-2], Prune())
    sent = fit(copy.deepcopy(items), Prune())
    monkeypatch.setattr("memoire.fitting._CACHE", cache.ConversationCache())
    assert fit(items, Prune()) == sent


@pytest.mark.parametrize(("limit", "value"), [("_CONVERSATIONS", 2), ("_CHARACTERS", 1500)])
def test_the_conversation_least_used_is_forgotten(limit, value, server, monkeypatch):
    monkeypatch.setattr(cache, limit, value)
    model, paid = OpenAIModel("m", base_url=server.url), []
    for who in ("Ann", "Bob", "Ann", "Eve", "Ann", "Bob"):
        fit(chat(who), Summary(max_tokens=200), model=model)
        paid.append(len(server.requests))
    assert paid == [1, 2, 2, 3, 3, 4]


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        ("Hello", "bad_type"),
        (["Hello"], "not_fittable"),
        ([user([{"words": "Hello"}])], "not_fittable"),
        ([user([{"text": "Hello"}]), {"role": "model", "parts": [{"text": "Hi"}]}], "mixed_shapes"),
        ([{"role": "user", "parts": [{"type": "text", "text": "Hello"}]}], "shape_not_written"),
        ([user([42])], "not_fittable"),
        ([{"role": "assistant", "function_call": "find"}], "bad_tool_calls"),
        ([{"role": "narrator", "content": "Hello"}], "bad_role"),
    ],
)
def test_what_is_no_list_of_messages_is_refused(messages, code):
    with pytest.raises(MemoireError) as refusal:
        fit(messages, Full())
    assert refusal.value.code == code


def _edit_in_place(messages):
    messages[3]["content"][0]["text"] = "A much longer text. " * 200


def _edit_an_object(messages):
    messages[4].content = "A much longer text. " * 200


@pytest.mark.parametrize("edit", [_edit_in_place, _edit_an_object, lambda given: given.pop(2)])
def test_a_list_that_is_changed_between_calls_is_read_as_it_now_is(edit):
    messages, window = chat(turns=10), Window(max_tokens=400)
    messages[3]["content"] = [{"type": "text", "text": "Short."}]
    messages[4] = ChatCompletionMessage(role="assistant", content="Short.")
    assert len(fit(messages, window)) == len(messages)
    edit(messages)
    sent = fit(messages, window)
    assert count_tokens(sent) <= 400 and same(sent, messages[-len(sent) :])


def test_a_list_that_is_built_anew_at_each_call_gets_its_own_objects_back():
    fit(chat(), Full())
    messages = chat()
    assert same(fit(messages, Full()), messages)
