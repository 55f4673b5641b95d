"""All that belongs to one browser tab. Nothing here is shared between visitors."""

import copy
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from weakref import WeakSet, WeakValueDictionary

import streamlit as st

from memoire.assistant import Assistant
from memoire.documents import Documents, policy
from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.memory import Memory
from memoire.models.base import Model, is_simulated
from memoire.models.calls import Ledger
from memoire.ui.hosting import host
from memoire.ui.state import address, saved, tab
from memoire.ui.state.address import LINK
from memoire.ui.state.chat import Chat
from memoire.ui.state.comparison import ComparisonState
from memoire.ui.state.outbox import new_token
from memoire.ui.state.playback import Playback
from memoire.ui.state.providers import ModelChoice
from memoire.ui.state.settings import Settings
from memoire.ui.state.workshop import WorkshopState

_UNSET = object()
_MOST_LEFT = 10
_ADDRESS_LAG_SECONDS = 3
# Both are weak. Streamlit holds a closed session for `server.disconnectedSessionTTL` seconds, and
# holds 128 at most: that is what bounds them.
_visits: "WeakValueDictionary[str, Visit]" = WeakValueDictionary()
"""By the secret id of their tab."""
_personal_chats: WeakSet[Chat] = WeakSet()
"""The personal app has one visitor, so its tabs share a conversation's turn under way."""
_at_hand: "ContextVar[Visit | None]" = ContextVar("visit", default=None)


@dataclass
class Controls:
    """The values that the browser's controls are known to show.

    Streamlit sends a value only in the run that sets it. If that run is cut short, or the control
    is drawn on another page, the browser shows the control's default.
    """

    page: str = ""
    shown: dict[str, object] = field(default_factory=dict)
    sent: dict[str, object] = field(default_factory=dict)
    """Those of the run under way."""

    @contextmanager
    def drawing(self, page: str) -> Iterator[None]:
        if page != self.page:
            self.page, self.shown = page, {}
        sent = self.sent = {}
        yield
        self.shown = sent


@dataclass
class Visit:
    settings: Settings
    """Those of the open conversation."""
    choice: ModelChoice
    chat: Chat
    comparison: ComparisonState = field(default_factory=ComparisonState)
    workshop: WorkshopState = field(default_factory=WorkshopState)
    playback: Playback = field(default_factory=Playback)
    left: list[Chat] = field(default_factory=list)
    """The conversation that was last left, then those left with a message that isn't stored."""
    chosen: dict[str, str] = field(default_factory=dict)
    """The choice of model as the last run had it."""
    address: dict[str, str] = field(default_factory=dict)
    """The settings as the address last had them."""
    replaced: deque[tuple[float, dict[str, str]]] = field(default_factory=lambda: deque(maxlen=20))
    """The addresses before it, each with the time at which it was replaced."""

    controls: Controls = field(default_factory=Controls)

    def documents(self) -> Documents | None:
        if self.settings.documents == "policy":
            return policy(self.settings.lang)
        return self.chat.uploaded if self.settings.documents == "own" else None

    def assistant(self) -> Assistant:
        return Assistant(
            self.chat.memory, documents=self.documents(), rewrite=self.settings.rewrite
        )

    def answering_model(self) -> Model:
        """The chat's. Its calls are cached, since comparing this conversation makes them again."""
        model = self.choice.model(self.settings.window)
        if is_simulated(model) and not self.settings.side_by_side:
            return model  # only columns show the reader's cost, and prices are slow to load
        return replace(self.comparison.client(model), reuses=False, ledger=Ledger())

    def open(self, conversation: Conversation | None = None, *, example: bool = False) -> None:
        """Go to this conversation, or to an empty one. It starts with the present settings."""
        chat = saved.new_chat(conversation, example=example)
        chat.settings, chat.model = self.settings.copy(), self.choice.saved()
        chat.document_files, chat.uploaded = self.chat.document_files, self.chat.uploaded
        self._switch_to(chat)

    def resume(self, token: str) -> None:
        live = [self.chat, *self.left, *(_personal_chats if host.personal else ())]
        try:
            found = next((chat for chat in live if chat.token == token), None)
            if chat := found or saved.resumed(token, self.settings):
                self._switch_to(chat)
            elif token:
                self.chat.notices = [Note("link_unknown")]
        except MemoireError as error:
            self.chat.notices = [error.note]

    def delete(self) -> None:
        deleted = self.chat
        try:
            saved.delete(deleted)
        except MemoireError as error:
            deleted.notices = [error.note]
        else:
            deleted.keep_documents({})
            self.open()
            _personal_chats.discard(deleted)

    def _switch_to(self, chat: Chat) -> None:
        """A reply under way goes on in the conversation that is left."""
        if chat is self.chat:
            return
        with self.chat.lock:
            self.chat.outbox.end_edit()
        left = [each for each in self.left if each is not chat]
        with suppress(MemoireError):  # its store may be down
            if self.chat.pending() or self.chat.memory.messages:
                left = [self.chat, *(each for each in left if each.pending())]
                saved.describe(self.chat)
        for dropped in left[_MOST_LEFT:]:
            dropped.stop()
        self.left, self.chat, self.settings = left[:_MOST_LEFT], chat, chat.settings
        if (missing := self.choice.restore(chat.model)) and missing not in chat.notices:
            chat.notices.append(missing)
        self.chosen = self.choice.saved()
        st.session_state["memory"] = chat.memory


@contextmanager
def visit_at_hand() -> Iterator[None]:
    """Each word of a page asks for the language, and `st.session_state` is slow to read."""
    held = _at_hand.set(current_visit())
    try:
        yield
    finally:
        _at_hand.reset(held)


def current_visit() -> Visit:
    visit = _at_hand.get() or st.session_state.get("visit")
    if visit is None:
        given = st.session_state.get("memory")
        chat = saved.new_chat() if given is None else Chat(given)
        chat.settings.lang = _browser_language()
        _hold(visit := Visit(chat.settings, ModelChoice.opening(), chat))
    return visit


def recognise_tab() -> bool:
    """Give a new session the visit that its tab had. False until the browser has said which."""
    if "tab_id" in st.session_state or not tab.is_browser():
        return True
    mark = tab.found()
    if mark is None:
        return False
    if earlier := _visits.get(mark.id):
        with earlier.chat.lock:
            earlier.chat.outbox.end_edit()
        # A copy, so that a duplicated tab can go its own way.
        choice, found = copy.copy(earlier.choice), dict(earlier.address)
        _hold(replace(earlier, choice=choice, address=found, controls=Controls()))
        if LINK in earlier.address and LINK not in _address_meant(earlier):
            current_visit().open()
    elif LINK not in st.query_params and mark.used:
        visit = current_visit()
        chat = visit.chat
        visit.resume(mark.token)
        if visit.chat is chat:
            minutes = st.get_option("server.disconnectedSessionTTL") // 60
            chat.notices = chat.notices or [Note("visit_lost", minutes=minutes)]
    current_visit().workshop.seat = mark.seat or current_visit().workshop.seat
    tab_id = st.session_state["tab_id"] = new_token()
    _visits[tab_id] = current_visit()
    return True


def mark_tab(visit: Visit) -> None:
    chat = visit.chat
    used = chat.typed_in or chat.described is not None
    # The personal app has the token in its address.
    token = chat.token if chat.store and not host.personal else ""
    if tab.is_browser():
        tab_id, seat = st.session_state.get("tab_id", ""), visit.workshop.seat
        tab.leave(tab.Mark(tab_id, token, used and not host.personal, seat))


def _hold(visit: Visit) -> None:
    st.session_state["visit"], st.session_state["memory"] = visit, visit.chat.memory


def apply_settings(visit: Visit) -> Memory:
    """The session's memory, under the settings that the controls show."""
    memory = st.session_state.setdefault("memory", visit.chat.memory)
    if memory is not visit.chat.memory:
        visit.chat = Chat(memory)
    chat = visit.chat
    memory.strategy = visit.settings.built()
    memory.system = visit.settings.system
    memory.model = visit.answering_model()
    chat.settings, chosen = visit.settings, visit.choice.saved()
    # A server that could not be restored stays the conversation's until the visitor picks another.
    if chosen != visit.chosen or not chat.model:
        chat.model = visit.chosen = chosen
    if host.personal:
        _personal_chats.add(chat)
    saved.refresh(chat)
    return chat.memory


def follow_address(visit: Visit) -> None:
    """Take the settings from the address if it has changed, then write them back to it."""
    found, meant = _address_found(), _address_meant(visit)
    changed = {name: value for name, value in meant.items() if visit.address.get(name) != value}
    if changed.get(LINK, visit.chat.token) != visit.chat.token:
        visit.resume(changed[LINK])
        changed = meant  # what the address says wins over what was stored
    # Under another strategy, the same parameter can stand for another setting.
    address.read(meant if "strategy" in changed else changed, visit.settings, _browser_language())
    if visit.settings.documents == "own" and not visit.chat.uploaded:
        visit.settings.documents = "none"
    wanted = address.written(visit.settings)
    # On a shared server people pass the address around for its settings, so the token leaves it.
    if host.personal and visit.chat.started and (visit.chat.store or visit.chat.typed_in):
        wanted[LINK] = visit.chat.token
    if wanted != found or wanted != visit.address:  # the browser may have either by now
        others = {name: value for name, value in st.query_params.items() if name not in found}
        st.query_params.from_dict(wanted | others)
    if wanted != visit.address:
        visit.replaced.append((time.monotonic(), visit.address or found))
    visit.address = wanted


def _address_found() -> dict[str, str]:
    known = address.names()
    return {name: value for name, value in st.query_params.items() if name in known}


def _address_meant(visit: Visit) -> dict[str, str]:
    """A click that comes just after another still carries the address from before the first."""
    found, since = _address_found(), time.monotonic() - _ADDRESS_LAG_SECONDS
    late = any(at > since and old == found for at, old in list(visit.replaced))
    return visit.address if late and tab.is_browser() else found


def bound(owner: object, name: str, key: str | None = None) -> dict[str, Any]:
    """The arguments that tie a widget to an attribute, which outlives the widget and the page."""
    return tied(key or name, getattr(owner, name), partial(setattr, owner, name))


def tied(key: str, value: object, store: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and give each change to `store`."""
    # A widget remembers its option by the label, so each language needs its own.
    visit = current_visit()
    key, controls = f"{key}_{visit.settings.lang}", visit.controls
    if controls.shown.get(key, _UNSET) != value or st.session_state.get(key, _UNSET) != value:
        st.session_state[key] = value
    controls.sent[key] = value

    def changed() -> None:
        controls.shown[key] = st.session_state[key]
        store(st.session_state[key])

    return {"key": key, "on_change": changed}


def _browser_language() -> str:
    return "fr" if (st.context.locale or "").lower().startswith("fr") else "en"
