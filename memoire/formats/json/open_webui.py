"""Open WebUI's export: a tree of messages, with reasoning and tools folded into the replies."""

import re

from memoire.formats.conversation import Conversation
from memoire.formats.gathering import Gathering
from memoire.formats.json.branches import Node, shown
from memoire.formats.json.fields import Fields, fields, items, string

_FOLDED = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)".*?(?:</details>\s*|\Z)'
    r"|\A\s*<think>.*?</think>\s*",
    re.DOTALL,
)


def recognizes(document: Fields) -> bool:
    chat = fields(document.get("chat"))
    return "messages" in chat or "messages" in fields((chat or document).get("history"))


def read(document: Fields, into: Gathering) -> Conversation:
    chat = fields(document.get("chat")) or document
    history = fields(chat.get("history"))
    tree = history.get("messages")
    if isinstance(tree, dict) and tree:
        messages = {key: fields(message) for key, message in tree.items()}
        nodes = {
            key: Node(each.get("parentid"), items(each.get("childrenids")), each.get("timestamp"))
            for key, each in messages.items()
        }
        branch = [messages[key] for key in shown(nodes, history.get("currentid"), into.file)]
        into.left_out["left_out_branches"] += len(messages) - len(branch)
    else:
        branch = [fields(message) for message in items(chat.get("messages") or tree)]
    if chat.get("system") or fields(chat.get("params")).get("system"):
        into.left_out["left_out_instructions"] += 1
    for message in branch:
        _add(message, into)
    return into.seen(document.get("title") or chat.get("title"))


def _add(message: Fields, into: Gathering) -> None:
    def count(folded: re.Match[str]) -> str:
        thought = folded[1] in (None, "reasoning")
        into.left_out["left_out_reasoning" if thought else "left_out_tool_steps"] += 1
        return ""

    role = string(message.get("role"))
    text = into.text(message.get("content") or message.get("output"))
    if role.lower() == "assistant":
        text = _FOLDED.sub(count, text)
    into.attached(items(message.get("files")))
    into.show(role, text, message.get("timestamp"))
