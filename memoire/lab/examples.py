"""The example conversations that ship with the app."""

from functools import cache
from importlib.resources import files

from memoire.errors import BadArgumentError
from memoire.formats import native
from memoire.formats.conversation import Conversation
from memoire.words import LANGUAGES

TOPICS = ("trip", "support")
"""The plain chats, each held in one sitting."""
LONG = "move"
"""A chat over a month: the provider's cache expires between visits, so forgetting saves money."""
EXAMPLES = (*TOPICS, LONG, "agent")


@cache
def example(topic: str, language: str = "en") -> Conversation:
    """One of `EXAMPLES`, in "en" or "fr"."""
    for name, value, choices in (("topic", topic, EXAMPLES), ("language", language, LANGUAGES)):
        if value not in choices:
            listed = ", ".join(choices)
            raise BadArgumentError("bad_choice", name=name, value=repr(value), choices=listed)
    name = f"{topic}.{language}.json"
    return native.read(files("memoire").joinpath("data", "examples", name).read_bytes(), name)
