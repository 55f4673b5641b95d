"""Read and write Mémoire's conversation file: OpenAI's message list, a title and probes."""

import json
from dataclasses import asdict
from typing import Any

from memoire.errors import MemoireError
from memoire.formats.conversation import Conversation, FileError, Probe
from memoire.formats.json.fields import fields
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
    """Exactly one conversation, as we write it. `reading` takes anything else."""
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise FileError("file_not_json", file=file, line=error.lineno, column=error.colno) from None
    except (ValueError, RecursionError):
        raise FileError("file_not_json", file=file, line=1, column=1) from None
    if isinstance(document, list):
        document = {"messages": document}
    if not isinstance(document, dict):
        raise FileError("file_no_messages", file=file)
    check_version(document, file)
    if not isinstance(document.get("messages"), list):
        raise FileError("file_no_messages", file=file)
    messages = [_message(item, file, n) for n, item in enumerate(document["messages"], start=1)]
    title = well_formed(str(document.get("title") or ""))
    return Conversation(title, messages, probes(document.get("probes"), len(messages), file))


def is_versioned(document: dict[str, Any]) -> bool:
    """Whether it says that it is ours. In a request to Ollama, `format` means something else."""
    version = document.get("format")
    return isinstance(version, int | float | str) and str(version)[:1].isdigit()


def check_version(document: dict[str, Any], file: str) -> None:
    version = document.get("format", FORMAT)
    if version not in (FORMAT, str(FORMAT)):
        raise FileError("file_newer", file=file, version=str(version)[:20], known=FORMAT)


def probes(listed: Any, length: int, file: str) -> list[Probe]:
    if not isinstance(listed or [], list):
        raise FileError("file_bad_probe", file=file, number=1)
    return [_probe(item, length, file, n) for n, item in enumerate(listed or [], start=1)]


def _message(item: Any, file: str, number: int) -> Message:
    try:
        return Message.from_json(item)
    except MemoireError as error:
        raise FileError("file_bad_message", file=file, number=number, cause=error) from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise FileError("file_not_a_message", file=file, number=number) from None


def _probe(item: Any, length: int, file: str, number: int) -> Probe:
    item = fields(item)
    evidence = [] if item.get("evidence") is None else item["evidence"]
    if (
        not isinstance(evidence, list)
        or not isinstance(item.get("question"), str)
        or not all(type(position) is int and 0 <= position < length for position in evidence)
    ):
        raise FileError("file_bad_probe", file=file, number=number)
    answer = None if item.get("answer") is None else well_formed(str(item["answer"]))
    return Probe(well_formed(item["question"]), answer, evidence)
