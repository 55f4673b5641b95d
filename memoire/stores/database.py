"""What SQLite and PostgreSQL share: the tables, transactions, and recovery from a lost link."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, Row, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from memoire.stores.backend import StoreError
from memoire.stores.encoding import FORMAT, require_format

T = TypeVar("T")

_SCHEMA = """
CREATE TABLE memoire_format (version INTEGER NOT NULL PRIMARY KEY);
CREATE TABLE memoire_conversations (
    key TEXT NOT NULL PRIMARY KEY,
    id TEXT NOT NULL,
    owner TEXT,
    title TEXT NOT NULL DEFAULT '',
    generation TEXT NOT NULL,
    messages BIGINT NOT NULL DEFAULT 0,
    summaries BIGINT NOT NULL DEFAULT 0,
    updated BIGINT NOT NULL,
    expires BIGINT,
    notes TEXT
);
CREATE INDEX memoire_conversations_owner ON memoire_conversations {owner_index} (owner);
CREATE INDEX memoire_conversations_expires ON memoire_conversations (expires)
    WHERE expires IS NOT NULL;
CREATE TABLE memoire_messages (
    conversation TEXT NOT NULL REFERENCES memoire_conversations (key) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
CREATE TABLE memoire_summaries (
    conversation TEXT NOT NULL REFERENCES memoire_conversations (key) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);
CREATE TABLE memoire_counters (
    key TEXT NOT NULL PRIMARY KEY,
    total BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX memoire_counters_expires ON memoire_counters (expires);
INSERT INTO memoire_format VALUES ({version})
"""
VERSION = "(SELECT max(version) FROM memoire_format)"


def rows(link: Connection, sql: str, /, **values: Any) -> list[Row[Any]]:
    result = link.execute(text(sql), values)
    return list(result.all()) if result.returns_rows else []


class Database(ABC):
    """The engine is in autocommit, so that a read is one round trip; writes say BEGIN."""

    now: str
    """SQL for the time in microseconds."""
    owner_index = ""
    format_table: str
    """SQL that gives a row if the table memoire_format exists."""

    def __init__(self, engine: Engine, where: str) -> None:
        self.where = where
        self._engine = engine
        self._process = os.getpid()
        self._ready = False

    @abstractmethod
    def begin(self, link: Connection, key: str) -> None:
        """Start a transaction that excludes any other on this hexadecimal key."""

    @abstractmethod
    def explain(self, error: BaseException, *, committing: bool) -> StoreError: ...

    @abstractmethod
    def lacks_table(self, error: BaseException) -> bool: ...

    def configure(self, link: Connection) -> None:  # noqa: B027
        """Called once the data is known not to be from a newer version."""

    def erase_traces(self, link: Connection) -> None:  # noqa: B027
        """Called after a deletion."""

    def run(self, work: Callable[[Connection], T], *, locking: str | None = None) -> T:
        """Do some reading; or, with the key to lock, some writing, all of it or none."""
        if self._process != os.getpid():  # after a fork, the connections are the parent's
            self._engine.dispose(close=False)
            self._process = os.getpid()
        for last_try in (False, True):
            committing = False
            try:
                with self._engine.connect() as link:
                    if not self._ready:
                        self._prepare(link)
                    if locking is None:
                        return work(link)
                    # If this fails, the pool rolls back as it takes the connection in.
                    self.begin(link, locking)
                    self._check(link)
                    result = work(link)
                    committing = True
                    link.exec_driver_sql("COMMIT")
                    return result
            except (SQLAlchemyError, OSError, UnicodeError) as error:
                cause = getattr(error, "orig", None) or error
                failure = self.explain(cause, committing=committing)
                stale = isinstance(error, DBAPIError) and error.connection_invalidated
                if self.lacks_table(cause):
                    self._ready, stale = False, True
                # A COMMIT that got no answer may have worked, so it is never sent again.
                if last_try or committing or not stale:
                    break
        raise failure  # outside the handler: a driver's error may hold the password

    def close(self) -> None:
        self._engine.dispose(close=self._process == os.getpid())

    def _prepare(self, link: Connection) -> None:
        if rows(link, self.format_table):
            self._check(link)
            self.configure(link)
        else:
            self.configure(link)
            self.begin(link, "0")
            if not rows(link, self.format_table):  # another process may have been quicker
                schema = _SCHEMA.format(owner_index=self.owner_index, version=FORMAT)
                for statement in schema.split(";"):
                    link.exec_driver_sql(statement)
            link.exec_driver_sql("COMMIT")
        self._ready = True

    def _check(self, link: Connection) -> None:
        require_format(str(rows(link, f"SELECT {VERSION}")[0][0]), self.where)
