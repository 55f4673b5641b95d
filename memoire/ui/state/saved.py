"""The app's conversations in the host's store, each named by an unguessable token."""

import re
import secrets

from memoire.errors import MemoireError
from memoire.formats.conversation import Conversation, Probe
from memoire.memory import Memory
from memoire.stores.store import Listing, Store
from memoire.strategies import BASELINE
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting import host
from memoire.ui.state.chat import Chat

# The prefix keeps a link from naming a conversation that another program put in the same store.
_PREFIX = "app:"
_TOKEN = re.compile(r"[A-Za-z0-9_-]{32}")
_OWNER = "app:personal"


def new_chat(conversation: Conversation | None = None) -> Chat:
    """If the store fails, the chat lives in the session and says why."""
    try:
        held = host.store()
        return _filled(
            _saved(held, secrets.token_urlsafe(24)) if held else _unsaved(), conversation
        )
    except MemoireError as error:
        chat = _filled(_unsaved(), conversation)
        chat.unsaved = error.note
        return chat


def resumed(token: str) -> Chat | None:
    held = host.store()
    if not held or not _TOKEN.fullmatch(token):
        return None
    chat = _saved(held, token)
    if not chat.memory.messages:
        return None
    notes = held.notes(_PREFIX + token)
    chat.title = notes.get("title", "")
    chat.probes = [Probe(**probe) for probe in notes.get("probes", ())]
    chat.memory.system = notes.get("system", "")
    chat.described = _notes(chat)
    return chat


def describe(chat: Chat) -> None:
    """Save the title, the system prompt and the probes, once there is a message to go with."""
    notes = _notes(chat)
    held = host.store() if chat.token and chat.described != notes else None
    if held and (messages := chat.memory.messages):
        first = next((m.text for m in messages if m.role == "user"), messages[0].text)
        name = f"{_PREFIX}{chat.token}"
        held.rename(name, chat.title or excerpt(first, 60))
        held.set_notes(name, notes)
        chat.described = notes


def _notes(chat: Chat) -> dict[str, object]:
    probes = [dict(vars(probe)) for probe in chat.probes]
    return {"title": chat.title, "system": chat.memory.system, "probes": probes}


def listed() -> dict[str, Listing]:
    """By token, latest first. Only the personal app has a list."""
    held = host.store() if host.personal else None
    found = held.conversations(_OWNER) if held else []
    return {each.id.removeprefix(_PREFIX): each for each in found}


def delete(chat: Chat) -> None:
    chat.stop()
    if chat.token and (held := host.store()):
        held.delete(_PREFIX + chat.token)


def _unsaved() -> Chat:
    return Chat(Memory(BASELINE))


def _saved(held: Store, token: str) -> Chat:
    history = held.history(_PREFIX + token, owner=_OWNER if host.personal else None)
    memory = Memory(BASELINE, history=history)
    memory.preview()  # so that a store that is down fails now
    return Chat(memory, token=token)


def _filled(chat: Chat, conversation: Conversation | None) -> Chat:
    if conversation:
        chat.memory.extend(conversation.messages)
        chat.title, chat.probes = conversation.title, list(conversation.probes)
        describe(chat)
    return chat
