"""The example conversations that ship with the app."""

from functools import cache
from importlib.resources import files

from memoire.formats import native
from memoire.formats.conversation import Conversation

TOPICS = ("trip", "support")
"""The plain chats, each held in one sitting."""
LONG = "move"
"""A chat over a month: the provider's cache expires between visits, so forgetting saves money."""
EXAMPLES = (*TOPICS, LONG, "agent")


@cache
def example(topic: str, language: str) -> Conversation:
    name = f"{topic}.{language}.json"
    return native.read(files("memoire").joinpath("data", "examples", name).read_bytes(), name)
