"""From an address to a store. Drivers are imported here, only when they are asked for."""

import importlib
import os
import re
from pathlib import Path

from memoire.errors import BadArgumentError, require_text
from memoire.stores.address import parse_address
from memoire.stores.backend import SECOND, Backend, StoreError
from memoire.stores.memory import MemoryBackend
from memoire.stores.store import Store

_CENTURY = 100 * 365 * 24 * 3600


def open_store(url: str, *, ttl: float | None = None) -> Store:
    """Open `memory://`, `sqlite:///file`, `postgresql://…` or `redis://…`.

    A conversation is forgotten `ttl` seconds after its last message. Nothing is contacted or
    created before the first call that needs it.
    """
    require_text("url", url)
    life = None if ttl is None else _microseconds(ttl)
    return Store(*_backend(url.strip()), life)


def _microseconds(ttl: object) -> int:
    if isinstance(ttl, bool) or not isinstance(ttl, int | float) or not 0 < ttl <= _CENTURY:
        raise BadArgumentError("store_bad_ttl", value=repr(ttl))
    return max(1, round(ttl * SECOND))


def _backend(url: str) -> tuple[Backend, str]:
    scheme, separator, rest = url.partition("://")
    match scheme.lower() if separator else None:
        case "memory" if not rest.strip("/"):
            return MemoryBackend(), "memory://"
        case "sqlite" | "sqlite+pysqlite":
            path = _file(rest)
            _require("sqlalchemy", "SQLAlchemy")
            from memoire.stores.sql import SqlBackend
            from memoire.stores.sqlite import SQLite

            return SqlBackend(SQLite(path)), str(path)
        case "postgresql" | "postgres" | "postgresql+psycopg" | "postgresql+psycopg2":
            address = parse_address(url)
            _require("sqlalchemy", "SQLAlchemy")
            _require("psycopg", '"psycopg[binary]"')
            from memoire.stores.postgres import Postgres
            from memoire.stores.sql import SqlBackend

            return SqlBackend(Postgres(address)), repr(address)
        case "redis" | "rediss":
            address = parse_address(url)
            _require("redis", "redis")
            from memoire.stores.redis import RedisBackend

            return RedisBackend(address), repr(address)
    raise BadArgumentError("store_unknown")


def _file(rest: str) -> Path:
    name = rest[1:]
    if not rest.startswith("/") or name in ("", ":memory:") or re.search(r"\0|\?\w+=", name):
        raise BadArgumentError("store_bad_file")
    # Made absolute now, or a change of working folder would split the store in two.
    return Path(os.path.abspath(os.path.expanduser(name)))


def _require(module: str, package: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError as error:
        command = f"pip install {package}"
        raise StoreError("store_no_driver", driver=module, command=command) from error
