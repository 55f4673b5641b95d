"""A server on loopback that refuses the requests that OpenAI and Anthropic refuse.

with Provider(lambda number, body: [("find", {})] if number < 3 else "Found.") as server:
    ...
    assert not server.refused

The rules come from the providers' pages and their users' reports. The wording is ours.
"""

import hashlib
import json
import re
import threading
from itertools import groupby

from tests.recording_server import RecordingServer, Response, as_json, error, event, usage

THINKING = ("thinking", "redacted_thinking")
ADAPTIVE_ONLY = re.compile(r"claude-((fable|mythos)-5-[1-9]|\w+-5-[5-9]|[a-z]+-[6-9])\b")
# The ids that this server gives: rs_reply7 is followed by fc_reply7_0, fc_reply7_1...
TIED = re.compile(r"(?:fc|msg)_(reply\d+)_\d+")


def chat_refusal(body):
    """Why Chat Completions would refuse this request, or None."""
    return next(_chat_faults(body), None)


def responses_refusal(body):
    """Why Responses would refuse this request, or None. Its input is the whole conversation."""
    return next(_responses_faults(body), None)


def anthropic_refusal(body):
    """Why Anthropic's Messages would refuse this request, or None."""
    return next(_anthropic_faults(body), None)


def signed(body, text="Hm."):
    """The thinking block that Claude would return for this request."""
    _, history, previous = _read_thinking(body)
    signature = f"{_digest(text)}.{_digest(_setup(body), history)}.{previous}"
    return {"type": "thinking", "thinking": text, "signature": signature}


def compacted(body, text="So far, so good."):
    """The on-demand compaction block for this request. Thinking in the next turns stays valid."""
    return {"type": "compaction", "content": text, "signature": _read_thinking(body)[1]}


def valid_thinking(body):
    """For each thinking block that the API reads, in order, whether it passes the prefix check."""
    return [valid for _, valid in _read_thinking(body)[0]]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _is_blank(content):
    return all(b["type"] == "text" and not b["text"].strip() for b in _blocks(content))


def _chat_faults(body):
    model, awaited = body["model"], set()
    if model.startswith("claude"):
        yield f"The model `{model}` does not exist."
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", model)
    recent = version and (int(version[1]), int(version[2] or 0)) >= (5, 6)
    functions = any(tool["type"] == "function" for tool in body.get("tools") or ())
    if recent and functions and body.get("reasoning_effort") != "none":
        yield f"Function tools on {model} need /v1/responses, or reasoning_effort 'none'."
    for n, message in enumerate(body["messages"]):
        role, calls = message["role"], message.get("tool_calls")
        if role == "tool":
            if message.get("tool_call_id") not in awaited:
                yield f"messages[{n}]: this tool message answers no call."
            awaited.discard(message.get("tool_call_id"))
            continue
        if awaited:
            break
        if calls == []:
            yield f"messages[{n}].tool_calls: empty array."
        if role in ("user", "assistant") and not calls and _is_blank(message.get("content")):
            yield f"messages[{n}].content: blank {role} message."
        awaited = {call["id"] for call in calls or ()}
    if awaited:
        yield f"No tool message follows the calls {sorted(awaited)}."


def _responses_faults(body):
    if body["model"].startswith("claude"):
        yield f"The model `{body['model']}` does not exist."
    items = [] if isinstance(body["input"], str) else body["input"]
    ids = [item.get("id") or "" for item in items]
    awaited, may_wait = [], set()
    for n, item in enumerate(items):
        kind = item.get("type") or "message"
        # A local shell's output names its call in `id`. A hosted tool search has no call_id.
        call = item.get("call_id") or (ids[n] if kind == "local_shell_call_output" else None)
        pair = kind.removesuffix("_output").removesuffix("_call"), call
        if call or pair[0] == "tool_search":
            if not kind.endswith("_output"):
                awaited.append(pair)
            elif pair in awaited:
                awaited.remove(pair)
            else:
                yield f"No call found for {kind} {call}."
        if item.get("async"):
            may_wait.add(pair)
        if caller := item.get("caller"):  # a program has no output yet while it calls tools
            may_wait.add(("program", caller.get("caller_id")))
        if (tied := TIED.fullmatch(ids[n])) and f"rs_{tied[1]}" not in ids[:n]:
            yield f"Item '{ids[n]}' came without its reasoning item 'rs_{tied[1]}'."
        following = ids[n + 1] if n + 1 < len(ids) else ""
        if ids[n].startswith("rs_reply") and not following.endswith(f"{ids[n][2:]}_0"):
            yield f"Reasoning item '{ids[n]}' came without its following item."
    for kind, call in awaited:
        if (kind, call) not in may_wait:
            yield f"No output found for {kind} call {call}."


def _anthropic_faults(body):
    messages = body["messages"]
    sent = [block for message in messages for block in _blocks(message.get("content"))]
    inner = [b for each in sent if each["type"] == "tool_result" for b in _results(each)]
    marked = [body, *_blocks(body.get("system")), *(body.get("tools") or ()), *sent, *inner]
    if sum(bool(each.get("cache_control")) for each in marked) > 4:
        yield "At most 4 blocks may have cache_control."
    for n, message in enumerate(messages):
        prefill = message["role"] == "assistant" and n == len(messages) - 1
        if not (message.get("content") or message.get("output_config") or prefill):
            yield f"messages.{n}: empty content."
        for block in _blocks(message.get("content") or None):
            if _is_blank([block]) or any(_is_blank([b]) for b in _results(block)):
                yield f"messages.{n}: blank text block."
            if block.get("is_error") and not block.get("content"):
                yield f"messages.{n}: a tool_result with is_error needs content."
            if block["type"] == "compaction":
                if block.get("content") == "" or message["role"] == "system":
                    yield f"messages.{n}: a compaction block can't be empty or in a system message."
                if block.get("signature") and sum(map(_is_summary, sent)) > 1:
                    yield f"messages.{n}: a signed compaction block must be the only one."
                if block.get("signature") and block is not sent[0]:
                    yield f"messages.{n}: a signed compaction block must come first."
    turns = [(role, [b for _, b in run]) for role, run in groupby(_read(body), lambda x: x[0])]
    if not turns or (turns[0][0] != "user" and not _is_summary(turns[0][1][0])):
        yield "The first message must be the user's, or start with a compaction block."
    yield from _order_faults(turns)
    yield from _thinking_faults(body)


def _order_faults(turns):
    """Messages that follow each other with one role count as one turn."""
    awaited = []
    for n, (role, blocks) in enumerate(turns):
        first = blocks[: len(awaited)] if role == "user" else []
        if sorted(b["tool_use_id"] for b in first if b["type"] == "tool_result") != awaited:
            break
        if any(block["type"] == "tool_result" for block in blocks[len(awaited) :]):
            yield "A tool_result answers no tool_use of the message before it."
        if role == "system":
            before, said = turns[n - 1]
            if before != "user" and not said[-1]["type"].endswith("_tool_result"):
                yield "A system message must follow a user message or a server tool's result."
            if n + 1 < len(turns) and turns[n + 1][0] != "assistant":
                yield "A system message must be last, or precede an assistant message."
        awaited = sorted(block["id"] for block in blocks if block["type"] == "tool_use")
    if awaited:
        yield f"The next message must start with a tool_result for each of {awaited}."


def _thinking_faults(body):
    setting, checked = body.get("thinking") or {}, _read_thinking(body)[0]
    for block, _ in checked:
        if "thinking" in block and not _signature(block).startswith(_digest(block["thinking"])):
            yield "Invalid `signature` in `thinking` block: it is not this text's."
    # Only older models take manual thinking. They run no prefix check, and serve a turn whose
    # first block is missing with thinking off.
    if setting.get("type") == "enabled":
        if ADAPTIVE_ONLY.match(body["model"]):
            yield f"{body['model']} takes adaptive thinking only."
    elif (setting.get("block_binding") or {}).get("prefix_mismatch_behavior") != "drop_block":
        for n, (_, valid) in enumerate(checked):
            if not valid:
                yield f"Thinking block {n} is bound to a different conversation."


def _results(block):
    return _blocks(block.get("content") or None) if block["type"] == "tool_result" else []


def _is_summary(block):
    """A compaction block with no content is a failed one, and has no effect."""
    return block["type"] == "compaction" and bool(block.get("content"))


def _read(body):
    """The (role, block) pairs that the API reads: those from the last compaction block on."""
    pairs = [(m["role"], b) for m in body["messages"] for b in _blocks(m.get("content") or None)]
    return pairs[max((n for n, (_, b) in enumerate(pairs) if _is_summary(b)), default=0) :]


def _read_thinking(body):
    """Each thinking block with its validity, then digests of the content and of the last block."""
    checked, setup, history, previous = [], _setup(body), "", ""
    for role, block in _read(body):
        if block["type"] in THINKING:
            prefix, _, followed = _signature(block).partition(".")[2].partition(".")
            # The first block that is sent may have followed any other.
            valid = prefix == _digest(setup, history) and previous in ("", followed)
            checked.append((block, valid and (not checked or checked[-1][1])))
            previous = _digest(_signature(block))
        elif _is_summary(block) and block.get("signature"):
            history = block["signature"]
        else:
            history = _digest(history, role, _compared(block))
    return checked, history, previous


def _signature(block):
    return block.get("signature") or block.get("data") or ""


def _setup(body):
    tools = [_compared(tool) for tool in body.get("tools") or () if not tool.get("defer_loading")]
    return [*map(_compared, _blocks(body.get("system") or None))], sorted(map(_digest, tools))


def _compared(block):
    """A block or a tool, without what the prefix check ignores."""
    kept = {k: v for k, v in block.items() if k != "cache_control" and v is not None}
    if kept.get("type") == "text":
        kept["text"] = kept["text"].strip()
    if kept.get("type") == "tool_result":
        kept["content"] = [*map(_compared, _results(block))]
    return kept


def _digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _size(body):
    return len(json.dumps(body)) // 4


def _chat_reply(number, body, text, calls):
    message = {"role": "assistant", "content": text}
    for call, name, arguments in calls:
        function = {"name": name, "arguments": json.dumps(arguments)}
        made = {"id": call, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(made)
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    reply = {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 1}
    return reply | {"choices": [choice], "usage": usage(_size(body), 10)}


def _responses_reply(number, body, text, calls):
    output = [{"type": "reasoning", "id": f"rs_reply{number}", "summary": []}]
    output[0]["encrypted_content"] = _digest(number)  # Pydantic AI drops an item without it
    for n, (call, name, arguments) in enumerate(calls):
        item = {"type": "function_call", "id": f"fc_reply{number}_{n}", "status": "completed"}
        output.append(item | {"call_id": call, "name": name, "arguments": json.dumps(arguments)})
    if not calls:
        item = {"type": "message", "id": f"msg_reply{number}_0", "status": "completed"}
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append(item | {"role": "assistant", "content": content})
    used = {"input_tokens": _size(body), "output_tokens": 10, "total_tokens": _size(body) + 10}
    used["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    used["output_tokens_details"] = {"reasoning_tokens": 0}
    reply = {"id": f"resp_{number}", "object": "response", "created_at": 1, "status": "completed"}
    settings = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    return reply | settings | {"output": output, "usage": used}


def _anthropic_reply(number, body, text, calls):
    uses = [{"type": "tool_use", "id": c, "name": name, "input": given} for c, name, given in calls]
    content = [signed(body, f"Step {number}."), *(uses or _blocks(text))]
    reply = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": content}
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    return reply | stop | {"usage": {"input_tokens": _size(body), "output_tokens": 10}}


def _anthropic_stream(reply):
    """Pydantic AI streams from Claude by default, because it asks for many output tokens."""
    events = [("message_start", {"message": reply | {"content": [], "stop_reason": None}})]
    for n, block in enumerate(reply["content"]):
        start = block | {"input": {}} if "input" in block else block
        events.append(("content_block_start", {"index": n, "content_block": start}))
        if "input" in block:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events.append(("content_block_delta", {"index": n, "delta": delta}))
        events.append(("content_block_stop", {"index": n}))
    end = {"delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    events += [("message_delta", end), ("message_stop", {})]
    return Response([f"event: {kind}\n{event({'type': kind, **data})}" for kind, data in events])


APIS = {
    "/v1/chat/completions": (chat_refusal, _chat_reply),
    "/v1/responses": (responses_refusal, _responses_reply),
    "/v1/messages": (anthropic_refusal, _anthropic_reply),
}


class Provider(RecordingServer):
    """Answers with `play(number, body)`: a text, or a list of (tool name, arguments).

    `requests` holds the accepted requests, and `refused` a (request, reason) for each other one.
    Only Anthropic's replies can be streamed.
    """

    def __init__(self, play):
        super().__init__()
        self.play = play
        self.refused = []
        self._counting = threading.Lock()

    def _answer(self, request):
        path, body = request.path.partition("?")[0], request.body
        if path not in APIS:
            return error(404, f"Unknown path: {path}")
        refusal, reply = APIS[path]
        if reason := refusal(body):
            self.refused.append((request, reason))
            fault = {"type": "invalid_request_error", "message": reason}
            if path == "/v1/messages":
                return as_json({"type": "error", "error": fault}, 400)
            return error(400, **fault, param=None, code=None)
        with self._counting:
            self.requests.append(request)
            number = len(self.requests)
        played = self.play(number, body)
        text, calls = (played, []) if isinstance(played, str) else (None, played)
        calls = [(f"call_{number}_{n}", *call) for n, call in enumerate(calls)]
        answer = reply(number, body, text, calls) | {"model": body["model"]}
        if path == "/v1/messages" and body.get("stream"):
            return _anthropic_stream(answer)
        return as_json(answer)
