"""Read and write Mémoire's conversation file: OpenAI's message list, a title, probes and tools."""

import json
from dataclasses import asdict
from typing import Any

from memoire.formats.conversation import Conversation, FileError, Probe
from memoire.messages import Message, well_formed
from memoire.shapes.fields import fields
from memoire.shapes.schemas import as_schemas

FORMAT = 1


def write(conversation: Conversation) -> bytes:
    document = {
        "format": FORMAT,
        "title": conversation.title,
        "messages": [message.to_json() for message in conversation.messages],
        "probes": [asdict(probe) for probe in conversation.probes],
    }
    if conversation.tools:
        document["tools"] = conversation.tools
    return json.dumps(document, ensure_ascii=False, indent=1).encode()


def read(data: bytes, file: str) -> Conversation:
    """A file known to be valid, such as a bundled example. Users' files go through `reading`."""
    document = json.loads(data)
    messages = [Message.from_json(item) for item in document["messages"]]
    listed = probes(document.get("probes"), len(messages), file)
    tools = as_schemas(document.get("tools"))
    return Conversation(document.get("title", ""), messages, listed, tools=tools)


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
