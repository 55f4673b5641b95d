"""Tell whether a JSON record is a message, whose it is, and whether it is a tool's step."""

import re
from collections.abc import Mapping
from typing import Any

from memoire.formats.roles import role_of
from memoire.shapes.fields import Fields, fields, first, items, string
from memoire.shapes.items import content_of, read_blocks

CONTENT = ("content", "contenu", "value", "text", "texte", "message", "parts", "body", "utterance")
CALLS = ("toolcalls", "functioncall")
CALL = "loggedcall"
"""Under this key, a record that we made holds its `LoggedCall`."""
_ROLE = ("role", "from", "sender", "speaker", "author", "auteur", "locuteur", "expediteur", "type")
_CLASS = re.compile(r"(human|ai|system|tool|function|chat)message(?:chunk)?", re.IGNORECASE)
_AS_USER = ("bashExecution", "custom", "hookMessage")
_BLOCKS = {"tooluseid": "tool_result", "input": "tool_use", "thinking": "thinking", "text": "text"}
_RESULTS = ("_call_output", "tool_result")


def unwrapped(item: Any) -> Fields:
    """A message's fields, taken out of LangChain's envelopes, a log's line or a database's row."""
    if isinstance(item, list) and len(item) == 2 and role_of(string(item[0])):
        return {"role": item[0], "content": item[1]}
    record = fields(item)
    if "parenttooluseid" in record and "content" in record:
        return _of_agent_sdk(record)
    if "role" in record and "content" in record:
        return record
    if record.get("type") == "custom_message":  # pi sends these as the user's
        return record | {"role": "user"}
    if payload := fields(record.get("payload")):
        return record | payload
    inner = fields(first(record, ("kwargs", "data", "message"), dict))
    if inner.get("role") in _AS_USER:
        ran = f"$ {inner.get('command')}\n{inner.get('output')}"
        inner |= {"role": "user", "content": inner.get("content") or ran}
    elif "lc" in record and items(record.get("id")):
        inner = {"type": record["id"][-1]} | inner
    elif "data" in inner:
        inner = unwrapped(inner)
    return record | inner if any(key in inner for key in CONTENT) else record


def _of_agent_sdk(record: Fields) -> Fields:
    """In Python, the Agent SDK's messages and blocks are dataclasses, with no role and no type."""

    def typed(block: Any) -> Any:
        kind = next((_BLOCKS[key] for key in _BLOCKS if key in fields(block)), None)
        return block | {"type": kind} if kind and isinstance(block, dict) else block

    content = list(map(typed, items(record["content"]))) or record["content"]
    role = string(record.get("role")) or ("assistant" if record.get("model") else "user")
    return record | {
        "role": role,
        "type": "message",
        "id": record.get("messageid"),
        "content": content,
    }


def is_message(record: Fields) -> bool:
    word = role_word(record)
    if not word:
        return False
    return any(key in record for key in (*CONTENT, *CALLS, "callid")) or is_step(word)


def role_word(record: Fields) -> str | None:
    word = first(record, _ROLE, str | int | dict)
    if isinstance(word, dict):
        word = first(fields(word), ("role", "type", "name"), str)
    if word is None:
        return None
    named = _CLASS.fullmatch(str(word))
    return named[1] if named else str(word)


def is_step(word: str) -> bool:
    """Whether a record of this type is reasoning, a call or a result that stands alone."""
    return word in ("reasoning", "tool_use") or word.endswith(("_call", *_RESULTS))


def is_result(record: Fields, word: str) -> bool:
    parts = read_blocks(content_of(record))
    return word == "tool" or word.endswith(_RESULTS) or any(p.kind == "result" for p in parts)


def is_response(record: Fields) -> bool:
    """Whether it is a whole response of OpenAI's Responses API, in the place of a message."""
    return record.get("object") == "response" and isinstance(record.get("output"), list)


def is_reply(record: Fields, roles: Mapping[str, str] = {}) -> bool:
    """Whether the model wrote it."""
    word = role_word(record) or ""
    if is_step(word):
        return not word.endswith(_RESULTS)
    return role_of(word, roles) == "assistant" or is_response(record)
