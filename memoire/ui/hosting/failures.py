"""Decide what a visitor reads of a failure. In goes any note; out comes the note to show.

On a shared server, the host's addresses and the advice that only the host can follow go to the
log. The visitor is told to ask the host.
"""

import logging
import time
from contextlib import suppress
from functools import lru_cache

from memoire.errors import MemoireError, Note
from memoire.models.openai.endpoint import Endpoint
from memoire.ui.hosting import host

_log = logging.getLogger("memoire")
_ABOUT_A_CONVERSATION = ("store_other_owner", "store_no_conversation")
_PASSING = ("rate_limit", "server_timeout")
_FIELDS = {"base_url": "address", "api_key": "api_key"}


def for_visitor(note: Note, own_address: str) -> Note:
    """`own_address` is the server that the visitor calls with their own key, if any."""
    if not host.personal and (plain := _in_place_of_the_hosts(note, own_address)):
        cause = note.details.get("cause", "")
        _log_once(note if str(cause) in note else f"{note} {cause}", int(time.monotonic() // 60))
        return plain
    if note.code == "no_key" and own_address:
        return Note("key_needed", **note.details)
    causes = {
        name: for_visitor(cause.note if isinstance(cause, MemoireError) else cause, own_address)
        for name, cause in note.details.items()
        if isinstance(cause, Note | MemoireError)
    }
    return Note(note.code, **note.details | causes) if causes and note.code != "other" else note


def labelled(note: Note) -> Note:
    """A note on what a visitor typed, with the field's label in place of the argument's name."""
    field = _FIELDS.get(note.details.get("name", ""))
    return Note(note.code, name=Note("the_field", label=Note(field))) if field else note


def _in_place_of_the_hosts(note: Note, own_address: str) -> Note | None:
    code, address = note.code, note.details.get("address")
    if code.startswith("store_") and code not in _ABOUT_A_CONVERSATION:
        return Note("host_store_failed")
    if code == "bad_setting":
        return Note("host_setting_wrong")
    if code == "cap_uncounted":
        return note
    if code in ("bad_address", "bad_key") and not isinstance(note.details["name"], Note):
        return Note("host_model_failed")
    if address and address != own_address and address == _hosts_address():
        return Note("host_model_busy" if code in _PASSING else "host_model_failed")
    return None


def _hosts_address() -> str | None:
    with suppress(MemoireError):
        if server := host.server():
            return Endpoint.resolve(server.address, server.key).shown
    return None


@lru_cache(maxsize=64)
def _log_once(text: str, _minute: int) -> None:
    """Once a minute, since a page shows the same note at each of its runs."""
    _log.warning("%s", text)
