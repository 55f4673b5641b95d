"""Start the app's server, for `memoire app`."""

import socket
import tomllib
from collections.abc import Sequence
from ipaddress import ip_address

import streamlit as st

from memoire.errors import MemoireError
from memoire.strategies.base import Strategy
from memoire.ui.hosting import host
from memoire.ui.hosting.limits import PERSONAL_UPLOAD_MB


def launch(
    address: str, port: int | None, *, browser: bool, strategies: Sequence[Strategy] = ()
) -> None:
    """`strategies` are the user's own, which every visitor is offered beside ours."""
    port = _free_port(address, port)
    host.strategies = tuple(strategies)
    host.personal = _is_loopback(address)
    # Streamlit looks for its configuration in the working folder, which is not the app's.
    shipped = (host.SITE / ".streamlit" / "config.toml").read_text(encoding="utf-8")
    config = _dotted(tomllib.loads(shipped)) | {
        "server.address": address,
        "server.headless": not browser,
    }
    if host.personal:
        config["server.maxUploadSize"] = config["server.maxMessageSize"] = PERSONAL_UPLOAD_MB
        # Any web site can point its own name at loopback, and would then read the conversations.
        config["server.allowedHosts"] = ["localhost", "127.0.0.1", "::1", address]
    config["server.port"] = port
    shown = socket.gethostname() if address in ("0.0.0.0", "::") else address
    print(f"Mémoire is at http://{f'[{shown}]' if ':' in shown else shown}:{port}", flush=True)
    st.App(host.SITE / "app.py").run(config=config)


def _dotted(table: dict[str, object], prefix: str = "") -> dict[str, object]:
    options: dict[str, object] = {}
    for name, value in table.items():
        nested = isinstance(value, dict) and _dotted(value, f"{prefix}{name}.")
        options |= nested or {prefix + name: value}
    return options


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def _free_port(address: str, wanted: int | None) -> int:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for port in [wanted] if wanted else range(8501, 8601):
        try:
            socket.create_server((address, port), family=family).close()
            return port
        except OSError as error:
            cause = (error.strerror or type(error).__name__).partition(" (")[0]
    place = f"{address}:{wanted}" if wanted else address
    raise MemoireError("cannot_listen", place=place, cause=cause)
