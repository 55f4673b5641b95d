"""Check that a conversation has its two sides, and say so when it hasn't."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.formats.roles import role_of


def system_answers(roles: Iterable[str | None], mapped: Mapping[str, str]) -> bool:
    """Whether "system" is the bot's name, as in dialogue data sets: it alone answers the user."""
    order = list(roles)
    if "assistant" in order or "system" in map(role_of, mapped.values()):
        return False
    return ("user", "system") in pairwise(order)


def with_system_as_bot(found: list[Conversation], mapped: Mapping[str, str]) -> list[Conversation]:
    """The conversations of one file, with "system" as the assistant if it is the bot's name."""
    roles = (role for each in found for role in (None, *(m.role for m in each.messages)))
    if not system_answers(roles, mapped):
        return found
    return [
        replace(
            each,
            messages=[
                replace(m, role="assistant") if m.role == "system" else m for m in each.messages
            ],
            notes=[*each.notes, Note("system_as_assistant")],
        )
        for each in found
    ]


def missing_side(conversation: Conversation) -> list[Note]:
    silent = conversation.silent_sides
    if silent[1:]:
        return [Note("read_empty")]
    return [Note("read_one_sided", side=Note(f"side_{side}")) for side in silent]
