"""Our own conversation file: OpenAI's message list, with a title and probes."""

import json
from dataclasses import asdict
from typing import Any

from memoire.errors import MemoireError
from memoire.formats.conversation import Conversation, FileError, Probe
from memoire.messages import Message, well_formed

FORMAT = 1


def write(conversation: Conversation) -> bytes:
    document = {
        "format": FORMAT,
        "title": conversation.title,
        "messages": [message.to_json() for message in conversation.messages],
        "probes": [asdict(probe) for probe in conversation.probes],
    }
    return json.dumps(document, ensure_ascii=False, indent=1).encode()


def read(data: bytes, file: str) -> Conversation:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise FileError("file_not_json", file=file, line=error.lineno) from None
    except (ValueError, RecursionError):
        raise FileError("file_not_json", file=file, line=1) from None
    if isinstance(document, list):
        document = {"messages": document}
    if not isinstance(document, dict):
        raise FileError("file_no_messages", file=file)
    version = document.get("format", FORMAT)
    if version != FORMAT:
        raise FileError("file_newer", file=file, version=str(version)[:20], known=FORMAT)
    if not isinstance(document.get("messages"), list):
        raise FileError("file_no_messages", file=file)
    messages = [_message(item, file, n) for n, item in enumerate(document["messages"], start=1)]
    listed = document.get("probes") or []
    if not isinstance(listed, list):
        raise FileError("file_bad_probe", file=file, number=1)
    probes = [_probe(item, len(messages), file, n) for n, item in enumerate(listed, start=1)]
    return Conversation(well_formed(str(document.get("title") or "")), messages, probes)


def _message(item: Any, file: str, number: int) -> Message:
    try:
        return Message.from_json(item)
    except MemoireError as error:
        raise FileError("file_bad_message", file=file, number=number, cause=error) from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FileError("file_not_a_message", file=file, number=number) from None


def _probe(item: Any, length: int, file: str, number: int) -> Probe:
    evidence = item.get("evidence", []) if isinstance(item, dict) else None
    if (
        not isinstance(evidence, list)
        or not isinstance(item.get("question"), str)
        or not all(type(position) is int and 0 <= position < length for position in evidence)
    ):
        raise FileError("file_bad_probe", file=file, number=number)
    answer = None if item.get("answer") is None else well_formed(str(item["answer"]))
    return Probe(well_formed(item["question"]), answer, evidence)
