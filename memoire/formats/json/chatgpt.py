"""Read a conversation of ChatGPT's export: the visible messages of the current branch."""

import json
import re
from contextlib import suppress

from memoire.formats.conversation import Conversation
from memoire.formats.json.branches import Node, shown
from memoire.formats.json.builder import ConversationBuilder
from memoire.shapes.fields import Fields, fields, first, items, string

# The page draws these as source chips and cards; as text they are noise.
_MARKUP = re.compile(
    "\ue200([^\ue200\ue201]*)\ue201|【\\d+(?::\\d+)?†[^【】]*】|[\ue203\ue204\ue206]"
)


def recognizes(document: Fields) -> bool:
    nodes = document.get("mapping")
    return isinstance(nodes, dict) and not isinstance(document.get("messages"), list)


def read(document: Fields, builder: ConversationBuilder) -> Conversation:
    nodes, messages = {}, {}
    for key, value in document["mapping"].items():
        node = fields(value)
        messages[key] = fields(node.get("message"))
        at = messages[key].get("createtime")
        nodes[key] = Node(node.get("parent"), items(node.get("children")), at)
    for key in shown(nodes, document.get("currentnode"), builder.file):
        _add(messages.pop(key), builder)
    others = (m for m in messages.values() if _speaker(m) in ("user", "assistant"))
    builder.left_out["left_out_branches"] += sum(_hidden_as(m) is None for m in others)
    return builder.visible_conversation(document.get("title"))


def _add(message: Fields, builder: ConversationBuilder) -> None:
    content = message.get("content")
    if not content:
        return
    if note := _hidden_as(message):
        parts = items(fields(content).get("parts"))
        pictures = sum("image" in string(fields(part).get("contenttype")) for part in parts)
        if pictures:
            builder.left_out["left_out_images"] += pictures
        elif _holds_something(content):
            builder.left_out[note] += 1
        return
    pictures = builder.left_out["left_out_images"]
    text = builder.text(
        first(fields(content), ("parts", "text")) or content, reply=_speaker(message) == "assistant"
    )
    files = items(fields(message.get("metadata")).get("attachments"))
    if builder.left_out["left_out_images"] > pictures:  # a picture is both a part and an attachment
        files = [file for file in files if "width" not in fields(file) and not _is_picture(file)]
    builder.count_attachments(files)
    if _speaker(message) == "assistant":
        text = _MARKUP.sub(_as_shown, text)
    builder.add_visible(_speaker(message), text, message.get("createtime"))


def _speaker(message: Fields) -> str:
    author = message.get("author")
    return string(fields(author).get("role") or message.get("role") or author).lower()


def _hidden_as(message: Fields) -> str | None:
    """The note that counts this message, if the page didn't show it as one."""
    kind = string(fields(message.get("content")).get("contenttype"))
    metadata = fields(message.get("metadata"))
    if kind.endswith("editable_context") or metadata.get("isusersystemmessage"):
        return "left_out_instructions"
    if kind in ("thoughts", "reasoning_recap") or message.get("channel") == "analysis":
        return "left_out_reasoning"
    if _speaker(message) == "tool" or (message.get("recipient") or "all") != "all":
        return "left_out_tool_steps"
    return "left_out_hidden" if metadata.get("isvisuallyhiddenfromconversation") else None


def _holds_something(content: object) -> bool:
    values = (value for key, value in fields(content).items() if key != "contenttype")
    return any(any(value) if isinstance(value, list) else value for value in values)


def _is_picture(file: object) -> bool:
    return string(fields(file).get("mimetype")).startswith("image/")


def _as_shown(markup: re.Match[str]) -> str:
    """An entity, such as a town, is shown by its name, in the middle of the sentence."""
    kind, _, details = (markup[1] or "").partition("\ue202")
    if kind.endswith("entity"):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return string(json.loads(details)[1])
    return ""
