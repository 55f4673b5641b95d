"""Write a conversation as JSON, JSON Lines, CSV or Markdown."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from memoire.formats import native
from memoire.formats.conversation import Conversation
from memoire.formats.markdown import escaped, quoted
from memoire.formats.tables.cells import csv_file
from memoire.formats.tables.columns import OUR_HEADER
from memoire.messages import Message, well_formed


@dataclass(frozen=True)
class Export:
    suffix: str
    mime: str
    write: Callable[[Conversation], bytes]


def _jsonl(conversation: Conversation) -> bytes:
    messages = [message.for_request() for message in conversation.messages]
    tools = {"tools": conversation.tools} if conversation.tools else {}
    line = json.dumps({"messages": messages, **tools}, ensure_ascii=False)
    # Some readers of JSONL end a line on these.
    line = re.sub("[\x85\u2028\u2029]", lambda end: json.dumps(end[0])[1:-1], line)
    return f"{line}\n".encode()


def _markdown(conversation: Conversation) -> bytes:
    title = escaped(well_formed(conversation.title).strip() or "Conversation")
    blocks = [f"## {_speaker(each)}\n\n{quoted(each.text)}" for each in conversation.messages]
    return ("\n\n".join([f"# {title}", *blocks]) + "\n").encode()


def _speaker(message: Message) -> str:
    parts = [message.role.capitalize()]
    if message.name:
        parts.append(escaped(message.name[:60], also="[]()·:–—"))
    if message.at:
        parts.append(message.at.isoformat(" "))
    return " · ".join(parts)


def _csv(conversation: Conversation) -> bytes:
    rows = [message.to_json() for message in conversation.messages]
    for row in rows:
        if "tool_calls" in row:
            row["tool_calls"] = json.dumps(row["tool_calls"], ensure_ascii=False)
    return csv_file([OUR_HEADER, *([row.get(key) or "" for key in OUR_HEADER] for row in rows)])


EXPORTS = {
    "json": Export(".json", "application/json", native.write),
    "jsonl": Export(".jsonl", "application/jsonl", _jsonl),
    "md": Export(".md", "text/markdown", _markdown),
    "csv": Export(".csv", "text/csv", _csv),
}
