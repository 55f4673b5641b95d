"""One conversation in each API's shape, and the rules by which each API refuses a list."""

import json
from collections.abc import Iterable
from functools import cache

import botocore.session
from anthropic.types import MessageParam
from botocore.validate import validate_parameters
from google.genai import types as genai
from langchain_core.messages import BaseMessage, convert_to_messages, convert_to_openai_messages
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

IMAGE = "data:image/png;base64,AAAA"


def result(call, size):
    return f"Order ORD-{call}. " + "Nothing else to report. " * size


def steps(turn, sizes):
    """For each step, its calls as (id, result)."""
    for step, made in enumerate(sizes):
        calls = [f"7{turn}{step}{n}" for n in range(len(made))]
        yield [(f"c{call}", result(call, size)) for call, size in zip(calls, made, strict=True)]


def question(turn):
    return {"role": "user", "content": f"My code is K{turn}-4410. Where is the order?"}


def as_chat(turns):
    items = [{"role": "developer", "content": "Be brief."}]
    function = {"name": "find", "arguments": "{}"}
    for turn, sizes in enumerate(turns):
        items += [{"role": "assistant", "content": "Done."}] * bool(turn) + [question(turn)]
        for step in steps(turn, sizes):
            calls = [{"id": call, "type": "function", "function": function} for call, _ in step]
            items.append({"role": "assistant", "tool_calls": calls, "reasoning_content": "Hm."})
            items += [{"role": "tool", "tool_call_id": c, "content": text} for c, text in step]
    return items


def as_responses(turns):
    items = [{"type": "from_the_future", "data": "x"}]
    function = {"type": "function_call", "name": "find", "arguments": "{}"}
    for turn, sizes in enumerate(turns):
        items += [{"role": "assistant", "content": "Done."}] * bool(turn) + [question(turn)]
        for step in steps(turn, sizes):
            items.append({"type": "reasoning", "id": f"rs_{step[0][0]}", "summary": []})
            items += [{**function, "id": f"it_{step[0][0]}", "call_id": c} for c, _ in step]
            items += [{"type": "function_call_output", "call_id": c, "output": t} for c, t in step]
    return items


def as_anthropic(turns):
    items, thought = [], {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    for turn, sizes in enumerate(turns):
        if turn % 2 and turns[turn - 1]:  # the user speaks beside the last results
            items[-1]["content"].append({"type": "text", "text": question(turn)["content"]})
        else:
            items += [{"role": "assistant", "content": "Done."}] * bool(turn) + [question(turn)]
        for step in steps(turn, sizes):
            uses = [{"type": "tool_use", "id": c, "name": "find", "input": {}} for c, _ in step]
            results = [{"type": "tool_result", "tool_use_id": c, "content": t} for c, t in step]
            items.append({"role": "assistant", "content": [thought, *uses]})
            items.append({"role": "user", "content": results})
    return items


def as_bedrock(turns):
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}}

    def block(given):
        if given["type"] == "tool_use":
            return {"toolUse": {"toolUseId": given["id"], "name": "find", "input": {}}}
        if given["type"] == "tool_result":
            content = [{"json": {"found": given["content"]}}]
            return {"toolResult": {"toolUseId": given["tool_use_id"], "content": content}}
        return {"text": given["text"]} if given["type"] == "text" else thought

    items = []
    for item in as_anthropic(turns):
        content = item["content"]
        blocks = [{"text": content}] if isinstance(content, str) else list(map(block, content))
        items.append({"role": item["role"], "content": blocks})
    items[-1]["content"].append({"cachePoint": {"type": "default"}})
    return items


def as_gemini(turns):
    """With no ids: a result is tied to its call by the tool's name."""
    items = []
    for turn, sizes in enumerate(turns):
        items += [{"role": "model", "parts": [{"text": "Done."}]}] * bool(turn)
        items.append({"role": "user", "parts": [{"text": question(turn)["content"]}]})
        for step in steps(turn, sizes):
            calls = [{"functionCall": {"name": f"find_{c}", "args": {}}} for c, _ in step]
            calls[0]["thoughtSignature"] = "c2ln"
            results = [{"name": f"find_{c}", "response": {"result": text}} for c, text in step]
            items.append({"role": "model", "parts": calls})
            items.append({"role": "user", "parts": [{"functionResponse": r} for r in results]})
    return items


def as_gemini_objects(turns):
    return [genai.Content.model_validate(item) for item in as_gemini(turns)]


def as_opentelemetry(turns):
    """The results come in another order than the calls."""
    items = []
    for item in as_chat(turns):
        parts = [{"type": "text", "content": item.get("content")}]
        if "tool_calls" in item:
            parts = [
                {"type": "tool_call", "id": c["id"], "name": "find"} for c in item["tool_calls"]
            ]
        elif item["role"] == "tool":
            parts = [
                {
                    "type": "tool_call_response",
                    "id": item["tool_call_id"],
                    "response": item["content"],
                }
            ]
            if items[-1]["role"] == "tool":
                parts += items.pop()["parts"]
        items.append({"role": item["role"].replace("developer", "system"), "parts": parts})
    return items


def as_langchain(turns):
    return convert_to_messages([{"content": ""} | item for item in as_chat(turns)])


def conform(kind, items):
    """Raise unless each item is of the provider's own type. Its iterables are checked lazily."""

    def consume(value):
        if not isinstance(value, str) and isinstance(value, Iterable):
            for inner in value.values() if isinstance(value, dict) else value:
                consume(inner)

    consume(_adapter(kind).validate_python(items))


@cache
def _adapter(kind):
    return TypeAdapter(list[kind])


@cache
def _converse_request():
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    return service.operation_model("Converse").input_shape


def check_bedrock(items):
    validate_parameters({"modelId": "m", "messages": items}, _converse_request())
    assert [item["role"] for item in items] == [
        ("user", "assistant")[n % 2] for n in range(len(items))
    ]
    awaited = []
    for item in items:
        blocks = item["content"]
        assert [b["toolResult"]["toolUseId"] for b in blocks if "toolResult" in b] == awaited
        inner = [each for b in blocks for each in b.get("toolResult", {}).get("content", ())]
        assert blocks and all(block.get("text", "x").strip() for block in blocks + inner)
        awaited = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
    assert not awaited


def check_gemini(items):
    contents, awaited, before = [genai.Content.model_validate(item) for item in items], [], "model"
    assert contents[0].role == "user"
    for content in contents:
        assert all(isinstance(part, genai.Part) and part.text != "" for part in content.parts)
        results = [part.function_response.name for part in content.parts if part.function_response]
        assert results == awaited and len(results) in (0, len(content.parts))
        calls = [part for part in content.parts if part.function_call]
        assert not calls or (before == "user" and calls[0].thought_signature)
        awaited, before = [part.function_call.name for part in calls], content.role
    assert not awaited


def check_opentelemetry(items):
    parts = [part for item in items for part in item["parts"]]
    calls, results = (
        {p["id"] for p in parts if p["type"] == k} for k in ("tool_call", "tool_call_response")
    )
    assert calls == results
    assert all(item.keys() == {"role", "parts"} for item in items)
    assert all(part.keys() == {"type", "content"} for part in parts if part["type"] == "text")


def check_langchain(items):
    assert all(isinstance(item, BaseMessage) for item in items)
    check_chat(convert_to_openai_messages(items))


def check_chat(items):
    conform(ChatCompletionMessageParam, items)
    awaited = set()
    for item in items:
        if item["role"] == "tool":
            awaited.remove(item["tool_call_id"])
        else:
            assert not awaited
            awaited = {call["id"] for call in item.get("tool_calls") or ()}
    assert not awaited


def check_responses(items):
    conform(
        ResponseInputItemParam, [item for item in items if item.get("type") != "from_the_future"]
    )

    def values(kind, key):
        return [item[key] for item in items if item.get("type") == kind]

    assert values("function_call", "call_id") == values("function_call_output", "call_id")
    thoughts = {name.removeprefix("rs_") for name in values("reasoning", "id")}
    assert thoughts == {name.removeprefix("it_") for name in values("function_call", "id")}


def check_anthropic(items):
    conform(MessageParam, items)
    assert items[0]["role"] == "user"
    awaited = []
    for item in items:
        assert item["role"] in ("user", "assistant") and item["content"], json.dumps(item)
        blocks = [] if isinstance(item["content"], str) else item["content"]
        assert [block.get("tool_use_id") for block in blocks[: len(awaited)]] == awaited
        assert all(block["type"] != "tool_result" for block in blocks[len(awaited) :])
        assert all(block["text"] for block in blocks if block["type"] == "text")
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert not awaited
