"""Read a JSON list of messages, in any API's shape or under keys of the file's own."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memoire.errors import MemoireError
from memoire.formats.conversation import FileError
from memoire.formats.json import logs
from memoire.formats.json.builder import ConversationBuilder
from memoire.formats.json.calls import Reply
from memoire.formats.json.records import (
    CALL,
    CONTENT,
    is_message,
    is_reply,
    is_response,
    is_step,
    role_word,
    unwrapped,
)
from memoire.formats.json.usage import call_in
from memoire.formats.roles import role_of
from memoire.messages import LoggedCall, Message
from memoire.shapes.fields import Fields, fields, first, items
from memoire.shapes.items import read_item
from memoire.text.dates import is_day_first, read_date

_DATE = ("at", "timestamp", "createdat", "createtime", "datetime", "date", "time", "horodatage")
_NAME = ("name", "nom", "toolname")


def add_all(
    listed: Sequence[Any],
    numbers: Sequence[int],
    builder: ConversationBuilder,
    *,
    ours: bool = False,
    model: str = "",
) -> list[int | None]:
    """Returns the position that each item got, or `None` for one that held no text.

    `model` is the one that the file names for the whole conversation.
    """
    records = [unwrapped(item) for item in listed]
    dates = (first(record, _DATE, str) for record in records)
    builder.day_first = is_day_first({date for date in dates if date and not date[:4].isdigit()})
    positions: list[int | None] = []
    wanted, abandoned = (range(len(records)), set()) if ours else logs.spoken(records, builder)
    compactions = logs.Compactions(builder)
    for n, (item, record, number) in enumerate(zip(listed, records, numbers, strict=True)):
        before = len(builder.messages)
        try:
            compacts = n not in abandoned and compactions.reads(record, number)
            if not compacts and not (ours and _add_as_written(item, builder)):
                reply = _reply_in(record, builder, model)
                if n in wanted:
                    _add(record, number, builder, reply)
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


def _reply_in(record: Fields, builder: ConversationBuilder, model: str) -> Reply | None:
    """Even a reply that is left out, such as a sub-agent's, was paid for."""
    if isinstance(cost := record.get("totalcostusd"), float):  # the Agent SDK's last line
        builder.replies.totals.append(cost)
    if isinstance(call := record.get(CALL), LoggedCall):
        return builder.replies.find(id(call), call, builder.messages)
    # mini-swe-agent puts a reply that it could not parse in the message that says so.
    if not is_reply(record, builder.roles) and "response" not in fields(record.get("extra")):
        return None
    call, impossible = call_in(record, model)
    # A coding agent logs each block of one reply on a line of its own.
    on_lines = record.get("type") in ("message", "assistant")
    reply_id = first(record, ("id",), str | int) if on_lines else None
    reply = builder.replies.find(reply_id, call, builder.messages)
    if (impossible or "logged" in record) and not reply.impossible:
        reply.impossible = True
        builder.left_out["left_out_usage"] += 1
    return reply


def _add(record: Fields, number: int, builder: ConversationBuilder, reply: Reply | None) -> None:
    """Find the record's role and content, under whatever keys. Its shape tells the rest."""
    if is_response(record):
        for output in items(record["output"]):
            _add(unwrapped(output), number, builder, reply)
        return
    if not is_message(record):
        raise ValueError(record)
    word, content = role_word(record) or "", first(record, CONTENT)
    labels: Fields = {"at": _date(record, number, builder)}
    if is_step(word):
        role, item = "assistant", _step(word, record, content)
        if word.endswith(("_output", "_result")):
            role, labels["name"] = "tool", first(record, _NAME, str)
    elif role := builder.role(word) or "":
        item = (
            record
            | {"role": role}
            | ({} if content is record.get("parts") else {"content": content})
        )
        labels |= {"name": first(record, _NAME, str), "record": first(record, ("record",), dict)}
    else:
        return
    builder.add(role, read_item(item).parts, reply, **labels)


def _step(word: str, record: Fields, content: Any) -> Fields:
    """A call, a result or reasoning that is a record of its own, as an item of some API."""
    if word.endswith("_result"):
        return record | {"role": "tool", "content": record.get("output", content)}
    if word == "reasoning" or word.endswith("_output"):
        return {key: value for key, value in record.items() if key != "role"} | {"type": word}
    if content is None:
        return {"role": "assistant", "content": [record | {"type": word}]}
    with suppress(ValueError, RecursionError):  # ShareGPT writes its calls as JSON in a text
        calls = json.loads(content) if isinstance(content, str) else content
        calls = calls if isinstance(calls, list) else [calls]
        if calls and all(fields(call).keys() & {"name", "function"} for call in calls):
            return {"role": "assistant", "toolcalls": calls}
    return {"role": "assistant", "content": content}


def _date(record: Fields, number: int, builder: ConversationBuilder) -> Any:
    """A wrong `at` is an error, as it is ours; another program's date is only counted."""
    if not (at := record.get("at")):
        return builder.date(first(record, _DATE[1:]))
    try:
        return read_date(at, builder.day_first)
    except ValueError:
        value = json.dumps(at, ensure_ascii=False)[:60]
        raise FileError("file_bad_date", file=builder.file, number=number, value=value) from None
