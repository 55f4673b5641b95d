"""Rebuild a request that the first release recorded. That release did not escape quoted text."""

from memoire.messages import NOTHING_FOUND, ChatMessage, Message
from memoire.prompt.context import Context
from memoire.text import blocks
from memoire.text.language import detect


def unescaped_request(context: Context, question: str) -> list[ChatMessage]:
    request, language = context.request(), detect(question)
    if context.summary:
        request[0]["content"] = blocks.joined(context.system, _block("summary", context.summary))
    earlier = blocks.quoted(map(context.sent, sorted(context.recalled)), _line)
    found = [passage for passage in context.passages if passage != NOTHING_FOUND]
    cited = "\n".join(f"[{' '.join(passage.title.split())}]\n{passage.text}" for passage in found)
    request[-1]["content"] = blocks.joined(
        earlier and _block("earlier", earlier, language),
        _block("documents", cited, language) if context.passages else "",
        question,
    )
    return request


def _block(tag: str, body: str, language: str | None = None) -> str:
    return blocks.framed(tag, body.replace(f"</{tag}>", f"<\\/{tag}>"), language)


def _line(message: Message) -> str:
    name = " ".join((message.name or "").replace("]", ")").split())
    return f"[{name or message.role}] {message.text}"
