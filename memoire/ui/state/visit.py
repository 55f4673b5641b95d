"""All that belongs to one browser session. Nothing here is shared between visitors."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from memoire.assistant import Assistant
from memoire.documents import Documents, policy
from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.memory import Memory
from memoire.messages import Passage
from memoire.ui.hosting import host
from memoire.ui.state import address, saved
from memoire.ui.state.address import LINK
from memoire.ui.state.chat import Chat
from memoire.ui.state.comparison import ComparisonState
from memoire.ui.state.providers import ModelChoice
from memoire.ui.state.settings import Settings
from memoire.ui.state.workshop import WorkshopState

_UNSET = object()


@dataclass
class Visit:
    settings: Settings
    choice: ModelChoice
    chat: Chat
    comparison: ComparisonState = field(default_factory=ComparisonState)
    workshop: WorkshopState = field(default_factory=WorkshopState)
    document_files: dict[str, tuple[Passage, ...]] = field(default_factory=dict)
    """The visitor's documents, by file name."""
    uploaded: Documents | None = None
    previous: Chat | None = None
    """The conversation that was last replaced, so that a wrong click loses nothing."""
    address: dict[str, str] = field(default_factory=dict)
    """The settings as the address last had them."""

    def documents(self) -> Documents | None:
        if self.settings.documents == "policy":
            return policy(self.settings.lang)
        return self.uploaded if self.settings.documents == "own" else None

    def assistant(self) -> Assistant:
        return Assistant(
            self.chat.memory, documents=self.documents(), rewrite=self.settings.rewrite
        )

    def open(self, conversation: Conversation | None = None) -> None:
        """Replace the open conversation with this one, or with an empty one."""
        self._switch_to(saved.new_chat(conversation))
        self.chat.notices = list(conversation.notes) if conversation else []

    def resume(self, token: str) -> None:
        try:
            if chat := saved.resumed(token):
                self._switch_to(chat)
                self.settings.system = chat.memory.system
            elif token:
                self.chat.notices = [Note("link_unknown")]
        except MemoireError as error:
            self.chat.notices = [error.note]

    def delete(self) -> None:
        try:
            saved.delete(self.chat)
        except MemoireError as error:
            self.chat.notices = [error.note]
        else:
            self.open()
            self.previous = None

    def go_back(self) -> None:
        if self.previous:
            chat, self.previous = self.previous, None
            self._switch_to(chat)

    def _switch_to(self, chat: Chat) -> None:
        self.chat.stop()
        with suppress(MemoireError):  # its store may be down
            self.previous = self.chat if self.chat.memory.messages else self.previous
        self.chat = chat
        st.session_state["memory"] = chat.memory


def current_visit() -> Visit:
    if "visit" not in st.session_state:
        settings = Settings(lang=_browser_language())
        given = st.session_state.get("memory")
        chat = saved.new_chat() if given is None else Chat(given)
        st.session_state["memory"] = chat.memory
        st.session_state["visit"] = Visit(settings, ModelChoice.opening(), chat)
    visit: Visit = st.session_state["visit"]
    return visit


def apply_settings(visit: Visit) -> Memory:
    """The session's memory, under the settings that the controls show."""
    memory = st.session_state.setdefault("memory", visit.chat.memory)
    if memory is not visit.chat.memory:
        visit.chat = Chat(memory)
    memory.strategy = visit.settings.built()
    memory.system = visit.settings.system
    memory.model = visit.choice.model(visit.settings.window)
    return visit.chat.memory


def follow_address(visit: Visit) -> None:
    """Take the settings from the address if it has changed, then write them back to it."""
    known = address.names()
    found = {name: value for name, value in st.query_params.items() if name in known}
    changed = {name: value for name, value in found.items() if visit.address.get(name) != value}
    # Under another strategy, the same parameter can stand for another setting.
    address.read(found if "strategy" in changed else changed, visit.settings, _browser_language())
    if visit.settings.documents == "own" and not visit.uploaded:
        visit.settings.documents = "none"
    if changed.get(LINK, visit.chat.token) != visit.chat.token:
        visit.resume(changed[LINK])
    wanted = address.written(visit.settings)
    # On a shared server people pass the address around for its settings, so the token leaves it.
    if host.personal and visit.chat.token and visit.chat.started:
        wanted[LINK] = visit.chat.token
    if wanted != found:
        others = {name: value for name, value in st.query_params.items() if name not in found}
        st.query_params.from_dict(wanted | others)
    visit.address = wanted


def bound(owner: object, name: str, key: str | None = None) -> dict[str, Any]:
    """The arguments that tie a widget to an attribute, which outlives the widget and the page."""
    return tied(key or name, getattr(owner, name), partial(setattr, owner, name))


def tied(key: str, value: object, store: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and give each change to `store`."""
    # A widget remembers its option by the label, so each language needs its own.
    key = f"{key}_{current_visit().settings.lang}"
    if st.session_state.get(key, _UNSET) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: store(st.session_state[key])}


def _browser_language() -> str:
    return "fr" if (st.context.locale or "").lower().startswith("fr") else "en"
