"""Small logs in each program's layout, whose usage follows a rule that the tests know."""

import json
from datetime import UTC, datetime, timedelta

from memoire import count_tokens

CLAUDE = "claude-sonnet-4-5"
START, RATIO = 9000, 1.3


def at(seconds):
    return (datetime(2026, 3, 2, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def save(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


class Session:
    """A Claude Code session, billed at START + RATIO × our count, with a cache that works."""

    def __init__(self, name="one"):
        self.name, self.lines, self.sent, self.inputs, self.cached = name, [], [], [], []

    def line(self, kind, **fields):
        parent = self.lines[-1]["uuid"] if self.lines else None
        own = {"uuid": f"{self.name}-{len(self.lines)}", "parentUuid": parent}
        own |= {"sessionId": self.name, "timestamp": at(len(self.lines))}
        self.lines.append({"type": kind, **own, **fields})

    def user(self, content, **fields):
        self.sent.append(message := {"role": "user", "content": content})
        self.line("user", message=message, **fields)

    def usage(self, miss=False):
        tokens = round(START + RATIO * count_tokens(self.sent, CLAUDE))
        cached = 0 if miss or not self.inputs or self.inputs[-1] > tokens else self.inputs[-1] - 3
        self.inputs.append(tokens)
        self.cached.append(cached)
        stored = {"cache_creation_input_tokens": tokens - cached - 3}
        return {"input_tokens": 3, "cache_read_input_tokens": cached, **stored, "output_tokens": 50}

    def reply(self, block, usage, **fields):
        message = {"id": f"msg_{self.name}{len(self.inputs)}", "type": "message", "model": CLAUDE}
        message |= {"role": "assistant", "content": [block], "usage": usage}
        self.line("assistant", message=message, **fields)

    def step(self, calls=1, miss=False):
        """One reply, with each of its calls on a line of its own and followed by its result."""
        usage, before, blocks = self.usage(miss), list(self.sent), []
        self.reply({"type": "thinking", "thinking": "Hm.", "signature": "x"}, usage)
        for _ in range(calls):
            key = f"toolu_{self.name}{len(self.lines)}"
            blocks.append({"type": "tool_use", "id": key, "name": "Bash", "input": {"cmd": "ls"}})
            self.reply(blocks[-1], usage)
            self.user([{"type": "tool_result", "tool_use_id": key, "content": "a file " * 300}])
        self.sent = [*before, {"role": "assistant", "content": blocks}, *self.sent[len(before) :]]

    def work(self, steps, **options):
        self.user("Mend the build, please.")
        for _ in range(steps):
            self.step(**options)
        self.reply({"type": "text", "text": "Done."}, self.usage())
        self.sent.append({"role": "assistant", "content": "Done."})
        return self

    def compact(self):
        self.line("system", subtype="compact_boundary", content="Conversation compacted")
        last = self.lines[-1]
        last |= {"parentUuid": None, "logicalParentUuid": last["parentUuid"]}
        self.sent = []
        self.user("Summary: the build was being mended.", isCompactSummary=True)
        return self


def as_pi(session):
    """The same calls, as pi writes them. Its compaction keeps no message."""
    entries = [{"type": "session", "id": session.name}]
    for line in session.lines:
        message = line.get("message", {})
        content = message.get("content")
        if line.get("isCompactSummary"):
            entries.append(
                {"type": "compaction", "summary": content, "firstKeptEntryIndex": len(entries)}
            )
        elif line["type"] == "user" and isinstance(content, str):
            entries.append({"type": "message", "message": message})
        elif line["type"] == "user":
            result = {"toolCallId": content[0]["tool_use_id"], "content": content[0]["content"]}
            entries.append({"type": "message", "message": {"role": "toolResult", **result}})
        elif line["type"] == "assistant" and (block := content[0])["type"] != "thinking":
            if block["type"] == "tool_use":
                block = {
                    "type": "toolCall",
                    "id": block["id"],
                    "name": "Bash",
                    "arguments": block["input"],
                }
            given = message["usage"]
            usage = {"input": 3, "output": 50, "cacheRead": given["cache_read_input_tokens"]}
            usage |= {"cacheWrite": given["cache_creation_input_tokens"], "cost": {"total": 0.25}}
            reply = {"role": "assistant", "content": [block], "model": CLAUDE, "usage": usage}
            entries.append({"type": "message", "timestamp": line["timestamp"], "message": reply})
    return entries


def gateway(api, who, turns):
    """One user's calls, each with its whole request. Call n takes 100 × n tokens."""
    lines, past = [], []
    for n in range(1, turns + 1):
        question, answer = "Hi" if n == 1 else f"Question {n} of {who}", f"Answer {n} for {who}"
        past = [*past, ("user", question)]
        request, response = _APIS[api](past, answer, 100 * n)
        lines.append(
            {"timestamp": at(n), "request": request, "response": response | {"id": who + str(n)}}
        )
        past = [*past, ("assistant", answer)]
    return lines


def _plain(past):
    return [{"role": role, "content": text} for role, text in past]


def _chat(past, answer, tokens):
    usage = {"prompt_tokens": tokens, "completion_tokens": 5}
    usage["prompt_tokens_details"] = {"cached_tokens": 10}
    choice = {"message": {"role": "assistant", "content": answer}}
    messages = [{"role": "system", "content": f"It is {tokens} o'clock."}, *_plain(past)]
    return {"model": "gpt-4o", "messages": messages}, {"choices": [choice], "usage": usage}


def _anthropic(past, answer, tokens):
    *earlier, last = _plain(past)
    marked = {"type": "text", "text": last["content"], "cache_control": {"type": "ephemeral"}}
    messages = [*earlier, last | {"content": [marked]}]
    usage = {"input_tokens": tokens - 10, "cache_read_input_tokens": 10, "output_tokens": 5}
    reply = {"role": "assistant", "content": [{"type": "text", "text": answer}], "usage": usage}
    return {"body": {"model": CLAUDE, "system": "Be brief.", "messages": messages}}, reply


def _streamed(past, answer, tokens):
    request, reply = _anthropic(past, answer, tokens)
    events = [
        {"type": "message_start", "message": reply | {"content": []}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": answer}},
        {"type": "message_delta", "usage": {"output_tokens": 5}},
    ]
    return request, {"body_raw": "".join(f"event: e\ndata: {json.dumps(e)}\n\n" for e in events)}


def _responses(past, answer, tokens):
    usage = {
        "input_tokens": tokens,
        "input_tokens_details": {"cached_tokens": 10},
        "output_tokens": 5,
    }
    text = {"type": "output_text", "text": answer}
    output = [{"type": "message", "role": "assistant", "content": [text]}]
    request = {"model": "gpt-5", "instructions": "Be brief.", "input": _plain(past)}
    return json.dumps(request), {"output": output, "usage": usage}


def _gemini(past, answer, tokens):
    def content(role, text):
        return {"role": role.replace("assistant", "model"), "parts": [{"text": text}]}

    usage = {"promptTokenCount": tokens, "cachedContentTokenCount": 10, "candidatesTokenCount": 5}
    request = {
        "contents": [content(*each) for each in past],
        "systemInstruction": content("", "Hi."),
    }
    reply = {"candidates": [{"content": content("model", answer)}], "usageMetadata": usage}
    return request, reply | {"modelVersion": "gemini-2.5-flash"}


_APIS = {each.__name__[1:]: each for each in (_chat, _anthropic, _streamed, _responses, _gemini)}
APIS = list(_APIS)
