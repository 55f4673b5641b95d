"""Read a conversation of Open WebUI's export: the current branch, without reasoning or tools."""

import re

from memoire.formats.conversation import Conversation
from memoire.formats.json.branches import Node, shown
from memoire.formats.json.builder import ConversationBuilder
from memoire.shapes.fields import Fields, fields, items, string

_FOLDED = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)".*?(?:</details>\s*|\Z)'
    r"|\A\s*<think>.*?</think>\s*",
    re.DOTALL,
)


def recognizes(document: Fields) -> bool:
    chat = fields(document.get("chat"))
    return "messages" in chat or "messages" in fields((chat or document).get("history"))


def read(document: Fields, builder: ConversationBuilder) -> Conversation:
    chat = fields(document.get("chat")) or document
    history = fields(chat.get("history"))
    tree = history.get("messages")
    if isinstance(tree, dict) and tree:
        messages = {key: fields(message) for key, message in tree.items()}
        nodes = {
            key: Node(each.get("parentid"), items(each.get("childrenids")), each.get("timestamp"))
            for key, each in messages.items()
        }
        branch = [messages[key] for key in shown(nodes, history.get("currentid"), builder.file)]
        builder.left_out["left_out_branches"] += len(messages) - len(branch)
    else:
        branch = [fields(message) for message in items(chat.get("messages") or tree)]
    if chat.get("system") or fields(chat.get("params")).get("system"):
        builder.left_out["left_out_instructions"] += 1
    for message in branch:
        _add(message, builder)
    return builder.visible_conversation(document.get("title") or chat.get("title"))


def _add(message: Fields, builder: ConversationBuilder) -> None:
    def count(folded: re.Match[str]) -> str:
        thought = folded[1] in (None, "reasoning")
        builder.left_out["left_out_reasoning" if thought else "left_out_tool_steps"] += 1
        return ""

    role = string(message.get("role"))
    text = builder.text(message.get("content") or message.get("output"), reply=role == "assistant")
    if role.lower() == "assistant":
        text = _FOLDED.sub(count, text)
    builder.count_attachments(items(message.get("files")))
    builder.add_visible(role, text, message.get("timestamp"))
