"""PostgreSQL's side of `Database`: locks, time limits, and errors that hold no password."""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import Connection, create_engine

from memoire.stores.address import Address
from memoire.stores.backend import CONNECT_SECONDS, SILENCE_SECONDS, StoreError
from memoire.stores.database import Database

T = TypeVar("T")

# The first half of our advisory locks, "memo" in ASCII. Every version must use the same.
_LOCKS = 0x6D656D6F


class Postgres(Database):
    now = "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)"
    # A B-tree refuses values over 2,700 bytes.
    owner_index = "USING hash"
    format_table = """SELECT 1 FROM pg_tables
        WHERE tablename = 'memoire_format' AND schemaname = ANY (current_schemas(false))"""

    def __init__(self, address: Address) -> None:
        self._address = address
        settings = address.given_to("psycopg", _settings, psycopg.Error)
        engine = create_engine(
            "postgresql+psycopg://",
            # Nothing is prepared, so that a pooler such as PgBouncer may stand in between.
            creator=lambda: _Impatient.connect(settings, prepare_threshold=None),
            pool_size=10,
            max_overflow=10,
            pool_timeout=SILENCE_SECONDS,
            pool_use_lifo=True,
            isolation_level="AUTOCOMMIT",
            use_native_hstore=False,
        )
        super().__init__(engine, repr(address))

    def begin(self, link: Connection, key: str) -> None:
        # The time limits free the lock from a frozen client, and the server from one that left.
        link.exec_driver_sql(
            f"""BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL idle_in_transaction_session_timeout = '30s';
            SET LOCAL lock_timeout = '30s';
            SELECT pg_advisory_xact_lock({_LOCKS}, {int(key[:7], 16)})"""
        )

    def lacks_table(self, error: BaseException) -> bool:
        return isinstance(error, psycopg.errors.UndefinedTable)

    def explain(self, error: BaseException, *, committing: bool) -> StoreError:
        cause, state = self._address.cause(error), getattr(error, "sqlstate", None) or ""
        if state.startswith(("28", "42501")) or "authentication" in cause or "password" in cause:
            code = "store_denied"
        elif isinstance(error, psycopg.OperationalError) and state[:2] in ("", "08", "57"):
            code = "store_unconfirmed" if committing else "store_down"
        else:
            code = "store_failed" if state else "store_down"
        return StoreError(code, where=self.where, cause=cause)


class _Impatient(psycopg.Connection[Any]):
    """libpq limits only the wait to connect: after that, it waits on a frozen server for ever."""

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._until_silence(gen), *args, **kwargs)

    def _until_silence(self, gen: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        heard = time.monotonic()
        try:
            wanted = next(gen)
            while True:
                ready = yield wanted
                if not ready and time.monotonic() - heard > SILENCE_SECONDS:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("timeout expired")
                wanted = gen.send(ready)
                if ready:
                    heard = time.monotonic()
        except StopIteration as stop:
            result: T = stop.value
            return result


def _settings(address: Address) -> str:
    named = {
        "host": address.host,
        "port": address.port,
        "user": address.user,
        "password": address.password,
        "dbname": address.database or None,
    }
    defaults = {"connect_timeout": CONNECT_SECONDS, "application_name": "memoire"}
    settings: dict[str, Any] = defaults | named | address.options | {"client_encoding": "UTF8"}
    return make_conninfo("", **settings)
