"""What the person who runs the server has set up: the mode, their model and their store."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import streamlit as st
from platformdirs import user_data_dir

from memoire.errors import MemoireError
from memoire.models.openai.endpoint import OPENAI_URL
from memoire.stores.opening import open_store
from memoire.stores.store import Store
from memoire.strategies import STRATEGIES, create, name_of
from memoire.strategies.base import Strategy
from memoire.text.tokens import DEFAULT_MODEL

_PACKAGE = Path(__file__).resolve().parents[2]
SITE = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent
"""Where app.py and pages/ are: inside the package in a wheel, beside it in a clone."""

personal = False
"""Set by `memoire app` on loopback, where the only visitor is the host."""
strategies: tuple[Strategy, ...] = ()
"""Those of `memoire app --strategy`. Nothing that a visitor sends adds to them."""


@dataclass(frozen=True)
class Server:
    model: str
    address: str = field(repr=False)
    key: str = field(repr=False)


def server() -> Server | None:
    """From the `[memoire]` section of the secrets, or else from the environment."""
    section = _section()
    address = section.get("base_url") or section.get("openai_base_url", "")
    key = section.get("api_key") or section.get("openai_api_key", "")
    usual = os.environ.get("OPENAI_BASE_URL", "").strip()
    # The two sources are never mixed, so that a key goes only to the address beside it.
    if not key and address in ("", usual or OPENAI_URL):
        address, key = address or usual, os.environ.get("OPENAI_API_KEY", "").strip()
    if not (address or key):
        return None
    return Server(setting("model") or DEFAULT_MODEL, address or OPENAI_URL, key)


def offered_strategies() -> dict[str, Strategy]:
    """Ours at their defaults, then the host's as they were launched, by name."""
    return {name_of(each): each for each in (*_built_in(*STRATEGIES.values()), *strategies)}


@cache
def _built_in(*kinds: type) -> list[Strategy]:
    return [create(kind) for kind in kinds]


def setting(name: str) -> str:
    """`name` in the `[memoire]` section of the secrets, or `MEMOIRE_NAME` in the environment."""
    section = _section()
    found = section.get(name) or section.get(f"memoire_{name}")
    return found or os.environ.get(f"MEMOIRE_{name.upper()}", "").strip()


def number(name: str, default: float) -> float:
    text = setting(name).strip("$ ")
    if text and not re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?|\.[0-9]+", text):
        raise MemoireError("bad_setting", name=f"MEMOIRE_{name.upper()}")
    return float(text) if text else default


def store() -> Store | None:
    """`MEMOIRE_STORE`; or else, in the personal app, a file in the user's data folder."""
    url = setting("store")
    if not url and personal:
        folder = Path(setting("data") or user_data_dir("memoire", appauthor=False))
        url = f"sqlite:///{folder / 'conversations.db'}"
    return _opened(url, int(number("ttl", 0)) or None) if url else None


@cache
def _opened(url: str, ttl: int | None) -> Store:
    return open_store(url, ttl=ttl)


def _section() -> dict[str, str]:
    try:
        section = st.secrets.get("memoire", {})
    except FileNotFoundError:
        return {}
    if not isinstance(section, Mapping):
        return {}
    return {name.lower(): str(value).strip() for name, value in section.items()}
