"""Recognise a browser tab after a reload or a lost connection, which start a new Streamlit session.

Each session leaves a secret id in the tab's `sessionStorage`, and the next one asks for it. The
address can't hold it, since people pass that around; and not every host lets cookies through.
"""

from dataclasses import asdict, dataclass

import streamlit as st

_SCRIPT = """
export default function ({ data, setStateValue }) {
  let held = window.memoireMark;
  try {
    if (data.id) sessionStorage.setItem("memoire", JSON.stringify(data));
    held ??= JSON.parse(sessionStorage.getItem("memoire"));
  } catch {}  // storage is blocked
  if (data.id) window.memoireMark = data;
  else setStateValue("mark", { ...held, at: Date.now() });
}
"""
_KEY = "browser_tab"


@dataclass(frozen=True)
class Mark:
    """What a session leaves in its tab."""

    id: str = ""
    token: str = ""
    """That of the open conversation, if a store has it."""
    used: bool = False
    """Whether the tab shows a conversation."""
    seat: str = ""
    """Its role in a room, which must outlast the session."""


def is_browser() -> bool:
    """Other clients run no script, and so would never answer."""
    return st.context.timezone is not None


def found() -> Mark | None:
    """The mark of the session before, once the browser has answered. It is blank in a new tab."""
    said = st.session_state.get(_KEY, {}).get("mark")
    if not isinstance(said, dict):
        return None
    name, token, seat = (str(said.get(key, ""))[:64] for key in ("id", "token", "seat"))
    return Mark(name, token, bool(said.get("used")), seat)


def leave(mark: Mark) -> None:
    """Leave this mark in the tab. A blank one asks for the mark that is there."""
    mount = st.components.v2.component("memoire_tab", js=_SCRIPT)
    mount(key=_KEY, data=asdict(mark), on_mark_change=lambda: None)
