"""One conversation in each API's shape, and the rules by which each API refuses a list."""

import json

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


def check_chat(items):
    awaited = set()
    for item in items:
        if item["role"] == "tool":
            awaited.remove(item["tool_call_id"])
        else:
            assert not awaited
            awaited = {call["id"] for call in item.get("tool_calls") or ()}
    assert not awaited


def check_responses(items):
    def values(kind, key):
        return [item[key] for item in items if item.get("type") == kind]

    assert values("function_call", "call_id") == values("function_call_output", "call_id")
    thoughts = {name.removeprefix("rs_") for name in values("reasoning", "id")}
    assert thoughts == {name.removeprefix("it_") for name in values("function_call", "id")}


def check_anthropic(items):
    assert items[0]["role"] == "user"
    awaited = []
    for item in items:
        assert item["role"] in ("user", "assistant") and item["content"], json.dumps(item)
        blocks = [] if isinstance(item["content"], str) else item["content"]
        assert [block.get("tool_use_id") for block in blocks[: len(awaited)]] == awaited
        assert all(block["type"] != "tool_result" for block in blocks[len(awaited) :])
        assert all(block["text"] for block in blocks if block["type"] == "text")
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
        assert not awaited or blocks[0]["type"] == "thinking"
    assert not awaited
