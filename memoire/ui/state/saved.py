"""The app's conversations in the host's store, each named by an unguessable token.

The messages are the store's history. All else that goes with them is in the store's notes.
The token alone gives access. The owner only marks those that the personal app lists.
"""

import re
from collections.abc import Mapping
from typing import Any

from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation, Probe
from memoire.memory import Memory
from memoire.messages import Message, Passage
from memoire.stores.backend import ANY_OWNER
from memoire.stores.base import History
from memoire.stores.store import Listing, Store
from memoire.strategies import BASELINE
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting import host
from memoire.ui.state import address
from memoire.ui.state.chat import Chat
from memoire.ui.state.columns import Columns
from memoire.ui.state.outbox import Pending, new_token
from memoire.ui.state.settings import Settings, settings_in

# The prefix keeps a link from naming a conversation that another program put in the same store.
_PREFIX = "app:"
_TOKEN = re.compile(r"[A-Za-z0-9_-]{32}")
_OWNER = "app:personal"
_DRAFT = ":draft"
"""A store keeps notes only beside a message. Until there is one, they go under this suffix."""


def new_chat(conversation: Conversation | None = None, *, example: bool = False) -> Chat:
    chat = Chat(Memory(BASELINE))
    if conversation:
        chat.memory.extend(conversation.messages)
        chat.memory.tools = conversation.tools
        chat.title, chat.probes = conversation.title, list(conversation.probes)
        chat.notices = list(conversation.notes)
    if example:
        chat.example = conversation
    else:
        _move_to_store(chat)
    return chat


def resumed(token: str, usual: Settings) -> Chat | None:
    """A conversation that was stored with no settings takes the `usual` ones."""
    store = host.store()
    if not store or not _TOKEN.fullmatch(token):
        return None
    memory = Memory(BASELINE, history=store.history(_PREFIX + token, owner=ANY_OWNER))
    chat = Chat(memory, usual.copy(), token=token, store=store)
    started = bool(chat.memory.messages)
    name = _PREFIX + token + ("" if started else _DRAFT)
    if not (started or store.history(name, owner=ANY_OWNER).messages):
        return None
    chat.settings.system = ""
    notes = store.notes(name, owner=ANY_OWNER)
    try:
        _restore(chat, notes)
    except (TypeError, ValueError, AttributeError, KeyError, MemoireError):
        chat.notices.append(Note("settings_damaged"))
    chat.described, chat.drafted = (_notes(chat), None) if started else (None, _notes(chat))
    return chat


def refresh(chat: Chat) -> None:
    """Catch up with the store and with the turn under way, before the page is drawn."""
    with chat.lock:
        messages = chat.memory.messages
        if chat.store and chat.described is not None and not messages:
            _start_over(chat, chat.store)
        chat.settle()
        chat.outbox.unsent = [
            each
            for each in chat.outbox.unsent
            if each.position is None or all(m.text != each.text for m in messages[each.position :])
        ]
        describe(chat)


def describe(chat: Chat) -> None:
    """Save all that goes with the messages, if it has changed and there is a message."""
    with chat.lock:
        example = chat.example
        if example and not chat.current and (chat.typed_in or chat.probes != list(example.probes)):
            _move_to_store(chat)
        if not (store := chat.store):
            return
        notes, started = _notes(chat), bool(chat.memory.messages)
        if started and notes != chat.described:
            _write(chat, store, chat.token, notes)
            chat.described = notes
        if started or chat.described is not None or not chat.pending():
            _delete_draft(chat, store)
        elif notes != chat.drafted and not (chat.outbox.waiting and chat.drafted is None):
            if chat.drafted is None:
                _new_history(store, chat.token + _DRAFT).add_message(Message("user", "…"))
            _write(chat, store, chat.token + _DRAFT, notes)
            chat.drafted = notes


def _write(chat: Chat, store: Store, name: str, notes: dict[str, object]) -> None:
    store.rename(_PREFIX + name, title_of(chat), owner=ANY_OWNER)
    store.set_notes(_PREFIX + name, notes, owner=ANY_OWNER)


def _delete_draft(chat: Chat, store: Store) -> None:
    if chat.drafted is not None:
        store.delete(_PREFIX + chat.token + _DRAFT, owner=ANY_OWNER)
        chat.drafted = None


def title_of(chat: Chat) -> str:
    messages = chat.memory.messages
    questions = (message.text for message in messages if message.role == "user")
    others = [message.text for message in messages[:1]] + [each.text for each in chat.pending()]
    return chat.title or excerpt(next(questions, others[0] if others else ""), 60)


def listed() -> dict[str, Listing]:
    """By token, latest first. Only the personal app has a list."""
    store = host.store() if host.personal else None
    found = store.conversations(_OWNER) if store else []
    return {each.id.removeprefix(_PREFIX).removesuffix(_DRAFT): each for each in found}


def delete(chat: Chat) -> None:
    chat.stop()
    if chat.store:
        chat.store.delete(_PREFIX + chat.token, owner=ANY_OWNER)
        _delete_draft(chat, chat.store)
    with chat.lock:
        chat.hold_back(Note("stopped"))
        chat.outbox.unsent, chat.outbox.editing = [], None


def _new_history(store: Store, token: str) -> History:
    return store.history(_PREFIX + token, owner=_OWNER if host.personal else None)


def _move_to_store(chat: Chat) -> None:
    """With its summaries. If the store fails, the chat stays in the process and says why."""
    chat.example = None
    try:
        if store := host.store():
            chat.memory.move_to(_new_history(store, chat.token))
            chat.store = store
    except MemoireError as error:
        chat.unsaved = error.note


def _start_over(chat: Chat, store: Store) -> None:
    """It was deleted elsewhere, or it expired. What follows gets a new token."""
    chat.stop()
    chat.hold_back(Note("not_sent"))
    chat.token, chat.described, chat.title, chat.probes = new_token(), None, "", []
    chat.memory.move_to(_new_history(store, chat.token))
    chat.asked_again, chat.latest, chat.columns = None, None, Columns()
    chat.memory.tools, chat.notices = None, [Note("conversation_gone")]


def _notes(chat: Chat) -> dict[str, object]:
    settings = chat.settings
    return {
        "title": chat.title,
        "system": settings.system,
        "tools": chat.memory.tools,
        "probes": [dict(vars(probe)) for probe in chat.probes],
        "settings": address.written(settings),
        "texts": [
            [strategy, name, value]
            for strategy, values in list(settings.values.items())
            for name, value in list(values.items())
            if address.is_free_text(settings_in(strategy)[name])
        ],
        "model": chat.model,
        # A shared host keeps a visitor's documents in memory only.
        "documents": {
            name: [[p.title, p.text] for p in passages] if host.personal else None
            for name, passages in chat.document_files.items()
        },
        "columns": chat.columns.saved(),
        "unsent": [[each.text, each.position] for each in chat.pending()],
    }


def _restore(chat: Chat, notes: Mapping[str, Any]) -> None:
    """Settings are checked like those of an address: another host may have written them."""
    chat.title = str(notes.get("title", ""))
    chat.probes = [Probe(**probe) for probe in notes.get("probes", ())]
    offered = host.offered_strategies()
    if stored := notes.get("settings"):
        chat.settings = Settings(lang=chat.settings.lang)
        address.read(stored, chat.settings, chat.settings.lang)
        if stored.get("strategy") not in offered:
            chat.notices.append(Note("strategy_not_offered", name=stored.get("strategy")))
    chat.settings.system = str(notes.get("system", ""))
    for strategy, name, text in notes.get("texts", ()):
        setting = settings_in(strategy).get(name) if strategy in offered else None
        if setting and address.is_free_text(setting):
            chat.settings.set(strategy, setting, text and str(text))
    chat.memory.tools = notes.get("tools")
    chat.model = dict(notes.get("model", {}))
    chat.outbox.unsent = [
        Pending(str(text), Note("not_sent"), None if position is None else int(position))
        for text, position in notes.get("unsent", ())
    ]
    chat.columns.restore(notes.get("columns", {}))
    files = notes.get("documents", {})
    chat.keep_documents({n: tuple(Passage(*p) for p in held) for n, held in files.items() if held})
    if lost := [name for name, held in files.items() if not held]:
        chat.notices.append(Note("documents_not_kept", files=", ".join(lost)))
