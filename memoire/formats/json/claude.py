"""Read a conversation of Claude's export: the text blocks of the current branch."""

from memoire.formats.conversation import Conversation
from memoire.formats.json.branches import Node, shown
from memoire.formats.json.builder import ConversationBuilder
from memoire.shapes.fields import Fields, fields, first, items, string


def recognizes(document: Fields) -> bool:
    listed = items(document.get("chatmessages"))
    return "chatmessages" in document and all("sender" in fields(each) for each in listed[:1])


def read(document: Fields, builder: ConversationBuilder) -> Conversation:
    nodes: dict[str, Node] = {}
    messages = {}
    previous = None
    for position, message in enumerate(map(fields, items(document["chatmessages"]))):
        key = string(message.get("uuid"))
        if not key or key in nodes:
            key = f"#{position}"
        # Older exports name no parent: each message follows the one before.
        parent = message.get("parentmessageuuid", previous)
        nodes[key], messages[key] = Node(parent, [], message.get("createdat")), message
        previous = key
    for key in shown(nodes, document.get("currentleafmessageuuid"), builder.file):
        _add(messages.pop(key), builder)
    builder.left_out["left_out_branches"] += len(messages)
    return builder.visible_conversation(first(document, ("name", "title")))


def _add(message: Fields, builder: ConversationBuilder) -> None:
    # `text` repeats the blocks, with the reasoning and a placeholder for each tool.
    blocks = message.get("content")
    sender = string(first(message, ("sender", "role")))
    text = builder.text(blocks, reply=sender == "assistant")
    if all(fields(block).get("type") == "text" for block in items(blocks)):
        text = text or string(message.get("text"))
    attachments = items(message.get("attachments"))
    names = {string(fields(each).get("filename")) for each in attachments}
    files = items(message.get("filesv2") or message.get("files"))
    builder.count_attachments(
        attachments + [f for f in files if string(fields(f).get("filename")) not in names]
    )
    builder.add_visible(sender, text, message.get("createdat"))
