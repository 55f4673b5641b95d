"""The example conversations that ship with the app."""

from dataclasses import replace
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


def example(topic: str, language: str = "en") -> Conversation:
    """One of `EXAMPLES`, in "en" or "fr". Its lists are the caller's to change."""
    for name, value, choices in (("topic", topic, EXAMPLES), ("language", language, LANGUAGES)):
        if value not in choices:
            listed = ", ".join(choices)
            raise BadArgumentError("bad_choice", name=name, value=repr(value), choices=listed)
    held = _read(f"{topic}.{language}.json")
    return replace(held, messages=list(held.messages), probes=list(held.probes))


@cache
def _read(name: str) -> Conversation:
    return native.read(files("memoire").joinpath("data", "examples", name).read_bytes(), name)
