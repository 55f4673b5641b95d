"""SQLite's side of `Database`: one file, which several processes may share."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import OperationalError

from memoire.stores.backend import Clock, StoreError
from memoire.stores.database import Database

BUSY_SECONDS = 20

_ERRORS = {
    sqlite3.SQLITE_NOTADB: "store_not_a_database",
    sqlite3.SQLITE_CORRUPT: "store_damaged",
    sqlite3.SQLITE_BUSY: "store_locked",
    sqlite3.SQLITE_CANTOPEN: "store_unwritable",
    sqlite3.SQLITE_READONLY: "store_unwritable",
    sqlite3.SQLITE_PERM: "store_unwritable",
    sqlite3.SQLITE_FULL: "store_unwritable",
    sqlite3.SQLITE_IOERR: "store_unwritable",
}


class SQLite(Database):
    now = "memoire_now()"
    format_table = "SELECT 1 FROM sqlite_master WHERE name = 'memoire_format'"

    def __init__(self, path: Path) -> None:
        clock = Clock()
        engine = create_engine(
            "sqlite://",
            creator=lambda: _connect(path, clock),
            poolclass=QueuePool,
            pool_size=8,
            max_overflow=-1,
            isolation_level="AUTOCOMMIT",
        )
        super().__init__(engine, str(path))

    def begin(self, link: Connection, key: str) -> None:
        link.exec_driver_sql("BEGIN IMMEDIATE")

    def configure(self, link: Connection) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                link.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                return
            except OperationalError as error:
                # When two processes switch at once, SQLite fails one without waiting.
                if _code(error.orig) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def erase_traces(self, link: Connection) -> None:
        # The log still holds the deleted text. Emptying it waits for readers, so not for long.
        link.exec_driver_sql("PRAGMA busy_timeout = 200").all()
        try:
            link.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        finally:
            link.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}").all()

    def lacks_table(self, error: BaseException) -> bool:
        return str(error).startswith("no such table")

    def explain(self, error: BaseException, *, committing: bool) -> StoreError:
        if isinstance(error, OSError):
            return StoreError("store_unwritable", where=self.where, cause=error.strerror)
        code = _ERRORS.get(_code(error), "store_failed")
        return StoreError(code, where=self.where, cause=str(error))


def _code(error: BaseException | None) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _connect(path: Path, clock: Clock) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):  # SQLite gives its other files the permissions of this one
        path.resolve().touch(mode=0o600, exist_ok=False)
    # SQLite takes a file of one byte for an empty database, and would write over it.
    if path.is_file() and path.stat().st_size == 1:
        raise StoreError("store_not_a_database", where=str(path))
    link = sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        link.create_function("memoire_now", 0, clock, deterministic=True)
        for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
            link.execute(f"PRAGMA {setting}")
    except sqlite3.Error:
        link.close()
        raise
    return link
