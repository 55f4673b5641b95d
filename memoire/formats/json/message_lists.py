"""Read a JSON list of messages: OpenAI's, Anthropic's, ShareGPT's, LangChain's and the like."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memoire.errors import MemoireError
from memoire.formats.conversation import FileError
from memoire.formats.json import logs
from memoire.formats.json.builder import ConversationBuilder
from memoire.formats.json.fields import Fields, fields, first, items, string
from memoire.formats.json.records import CALLS, CONTENT, is_message, is_step, role_word, unwrapped
from memoire.formats.roles import folded, role_of
from memoire.messages import Message
from memoire.text.dates import is_day_first, read_date

_DATE = ("at", "timestamp", "createdat", "createtime", "datetime", "date", "time", "horodatage")
_CALL_ID = ("toolcallid", "callid", "tooluseid")
_CALLING = ("functioncall", "toolcall", "tooluse")


def add_all(
    listed: Sequence[Any],
    numbers: Sequence[int],
    builder: ConversationBuilder,
    *,
    ours: bool = False,
) -> list[int | None]:
    """Returns the position that each item got, or `None` for one that held no text."""
    records = [unwrapped(item) for item in listed]
    dates = (first(record, _DATE, str) for record in records)
    builder.day_first = is_day_first({date for date in dates if date and not date[:4].isdigit()})
    positions: list[int | None] = []
    wanted = range(len(records)) if ours else logs.spoken(records, builder)
    for n, (item, record, number) in enumerate(zip(listed, records, numbers, strict=True)):
        before = len(builder.messages)
        try:
            if n in wanted and not (ours and _add_as_written(item, builder)):
                _add(record, number, builder)
        except FileError:
            raise
        except MemoireError as error:
            raise FileError(
                "file_bad_message", file=builder.file, number=number, cause=error
            ) from None
        except ValueError:
            raise FileError("file_not_a_message", file=builder.file, number=number) from None
        positions.append(len(builder.messages) - 1 if len(builder.messages) > before else None)
    return positions


def _add_as_written(item: Any, builder: ConversationBuilder) -> bool:
    """What we wrote is taken as it is; only what was edited since needs interpreting."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        message = Message.from_json(item)
        if role_of(message.role, builder.roles) == message.role:
            builder.messages.append(message)
            return True
    return False


def _add(record: Fields, number: int, builder: ConversationBuilder) -> None:
    if not is_message(record):
        raise ValueError(record)
    word, content = role_word(record) or "", first(record, CONTENT)
    extras = fields(record.get("additionalkwargs"))
    name = first(record, ("name", "nom", "toolname"), str)
    labels = {"name": name, "at": _date(record, number, builder)}
    builder.left_out["left_out_images"] += len(items(record.get("images")))
    reasoning = first(extras | record, ("reasoningcontent",), str)
    if reasoning is not None and first(extras | record, CALLS) and not is_step(word):
        labels["reasoning_content"] = reasoning  # beside a call, it is sent back and billed
    else:
        builder.left_out["left_out_reasoning"] += word == "reasoning" or any(
            each.get(key) for each in (record, extras) for key in ("reasoningcontent", "thinking")
        )
    if word == "reasoning":
        return
    if is_step(word) and word.endswith(("_output", "_result")):
        output = _output(record.get("output", content), builder)
        builder.add_result(output, first(record, _CALL_ID), **labels)
    elif is_step(word):
        _add_call(record, content, builder, labels["at"])
    elif role := builder.role(word):
        _add_spoken(role, content, extras | {k: v for k, v in record.items() if v}, builder, labels)


def _add_call(record: Fields, content: Any, builder: ConversationBuilder, at: Any) -> None:
    """A call that stands alone: ShareGPT writes it as JSON text, the Responses API as fields."""
    calls = record if content is None else content
    with suppress(ValueError, RecursionError):
        calls = json.loads(calls) if isinstance(calls, str) else calls
    calls = calls if isinstance(calls, list) else [calls]
    if calls and all("name" in fields(call) or "function" in fields(call) for call in calls):
        builder.add_calls(None, calls, at=at)
    elif content is None:  # a tool that the provider runs, such as a web search
        builder.left_out["left_out_tool_steps"] += 1
    else:
        builder.messages.append(Message("assistant", builder.text(content), at=at))


def _add_spoken(
    role: str, content: Any, record: Fields, builder: ConversationBuilder, labels: Fields
) -> None:
    if role == "tool":
        builder.add_result(_output(content, builder), first(record, _CALL_ID), **labels)
        return
    calls = first(record, CALLS) or []
    calls = calls if isinstance(calls, list) else [calls]
    before = len(builder.messages)
    if isinstance(content, list):
        content, blocks = _without_tools(content, builder, labels["at"])
        calls = calls or blocks
    text = builder.text(content) or string(record.get("refusal"))
    # A coding agent logs each block of one reply on a line of its own.
    reply = record.get("id") if role == "assistant" and record.get("type") == "message" else None
    if (text or calls) and (begun := builder.resume(reply)):
        text = "\n".join(filter(None, (begun.content, text)))
        calls = [*(begun.tool_calls or ()), *calls]
    if calls:
        if role != "assistant":
            raise MemoireError("bad_tool_calls")
        builder.add_calls(text if isinstance(content, str) else text or None, calls, **labels)
    elif text or isinstance(content, str):
        saved = first(record, ("record",), dict)
        builder.messages.append(Message(role, text, record=saved, **labels))
    elif not content and len(builder.messages) == before:
        builder.left_out["left_out_empty"] += 1


def _without_tools(
    parts: list[Any], builder: ConversationBuilder, at: Any
) -> tuple[list[Any], list[Any]]:
    """Anthropic puts calls and results among the parts. Adds the results, returns the calls."""
    rest, calls = [], []
    for part in parts:
        block = fields(part)
        if block.get("type") == "tool_result":
            builder.add_result(
                _output(block.get("content"), builder), block.get("tooluseid"), at=at
            )
        elif folded(string(block.get("type"))) in _CALLING:
            calls.append(part)
        else:
            rest.append(part)
    return rest, calls


def _output(content: Any, builder: ConversationBuilder) -> str:
    """A tool may return data where a person would write text."""
    parts = isinstance(content, list) and all(
        any(kind in string(fields(part).get("type")) for kind in ("text", "image"))
        for part in content
    )
    if parts or not isinstance(content, dict | list):
        return builder.text(content)
    return json.dumps(content, ensure_ascii=False)


def _date(record: Fields, number: int, builder: ConversationBuilder) -> Any:
    """A wrong `at` is an error, as it is ours; another program's date is only counted."""
    if not (at := record.get("at")):
        return builder.date(first(record, _DATE[1:]))
    try:
        return read_date(at, builder.day_first)
    except ValueError:
        value = json.dumps(at, ensure_ascii=False)[:60]
        raise FileError("file_bad_date", file=builder.file, number=number, value=value) from None
