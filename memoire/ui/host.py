"""What the person who runs the server has set up: the mode, and their own model if any."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from memoire.models.endpoint import OPENAI_URL
from memoire.tokens import DEFAULT_MODEL

_PACKAGE = Path(__file__).resolve().parents[1]
SITE = _PACKAGE / "site" if (_PACKAGE / "site").is_dir() else _PACKAGE.parent
"""Where app.py and pages/ are: inside the package in a wheel, beside it in a clone."""

personal = False
"""Set by `memoire app` on loopback, where the only visitor is the host."""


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


def setting(name: str) -> str:
    """`name` in the `[memoire]` section of the secrets, or `MEMOIRE_NAME` in the environment."""
    section = _section()
    found = section.get(name) or section.get(f"memoire_{name}")
    return found or os.environ.get(f"MEMOIRE_{name.upper()}", "").strip()


def _section() -> dict[str, str]:
    try:
        section = st.secrets.get("memoire", {})
    except FileNotFoundError:
        return {}
    if not isinstance(section, Mapping):
        return {}
    return {name.lower(): str(value).strip() for name, value in section.items()}
