"""The example conversations that ship with the app."""

from functools import cache
from importlib.resources import files

from memoire.formats import native
from memoire.formats.conversation import Conversation

TOPICS = ("trip", "support")
"""The plain chats."""
EXAMPLES = (*TOPICS, "agent")


@cache
def example(topic: str, language: str) -> Conversation:
    name = f"{topic}.{language}.json"
    return native.read(files("memoire").joinpath("data", "examples", name).read_bytes(), name)
