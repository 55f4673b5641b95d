"""Conversations in SQL: a row for each, and a row for each of its messages and summaries."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import Connection, Row, text

from memoire.stores.backend import (
    ANY_OWNER,
    COUNTER_LIFE,
    Entry,
    Label,
    Owner,
    Ref,
    StoreError,
    Tail,
    passes,
    resume,
)
from memoire.stores.base import Cursor
from memoire.stores.database import VERSION, Database, rows
from memoire.stores.encoding import require_format

_SWEEP_SECONDS = 60
_SWEEP_SIZE = 50
_DELETE = "DELETE FROM memoire_conversations WHERE key = :key"


class SqlBackend:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._now = database.now
        self._alive = f"(expires IS NULL OR expires > {database.now})"
        self._next_sweep = 0.0

    def read(self, ref: Ref, cursor: Cursor) -> Tail:
        while True:
            head = self._database.run(partial(self._head, key=ref.key))
            if head is None:
                return Tail()
            if not head.alive:
                self._drop_expired([ref.key])
                return Tail()
            ref.require_access(head.owner)
            end = Cursor(head.generation, head.messages, head.summaries)
            start = resume(cursor, end)
            if start == end:
                return Tail(start)
            tail = self._database.run(partial(self._between, key=ref.key, start=start, end=end))
            if tail is not None:
                return tail

    def append(self, ref: Ref, bodies: Sequence[str], generation: str, ttl: int | None) -> None:
        def work(link: Connection) -> None:
            head = self._own_head(link, ref)
            rows(
                link,
                f"""INSERT INTO memoire_conversations AS c
                    (key, id, owner, generation, messages, updated, expires)
                VALUES (:key, :id, :owner, :generation, :messages,
                    {self._now}, {self._now} + CAST(:ttl AS BIGINT))
                ON CONFLICT (key) DO UPDATE SET messages = c.messages + excluded.messages,
                    updated = excluded.updated, expires = excluded.expires""",
                key=ref.key,
                id=ref.id,
                owner=ref.new_owner,
                generation=generation,
                messages=len(bodies),
                ttl=ttl,
            )
            _insert(link, "messages", ref.key, 0 if head is None else head.messages, bodies)

        if time.monotonic() >= self._next_sweep:
            self._sweep()
        self._database.run(work, locking=ref.key)

    def add_summary(self, ref: Ref, generation: str, body: str) -> None:
        def work(link: Connection) -> None:
            head = self._live_head(link, ref.key)
            if head is not None and head.generation == generation:
                _insert(link, "summaries", ref.key, head.summaries, [body])
                sql = "UPDATE memoire_conversations SET summaries = summaries + 1 WHERE key = :key"
                rows(link, sql, key=ref.key)

        self._database.run(work, locking=ref.key)

    def delete(self, ref: Ref) -> None:
        def work(link: Connection) -> None:
            if self._own_head(link, ref) is not None:
                rows(link, _DELETE, key=ref.key)

        self._database.run(work, locking=ref.key)
        with suppress(StoreError):  # the deletion itself has worked
            self._database.run(self._database.erase_traces)

    def entries(self, owner: Owner) -> list[Entry]:
        condition = "owner IS NULL" if owner is None else "owner = :owner"
        condition = "1 = 1" if owner is ANY_OWNER else condition
        columns = f"key, {self._alive} AS alive, id, title, owner, messages, updated"
        found = self._database.run(lambda link: self._select(link, columns, condition, owner=owner))
        self._drop_expired([row.key for row in found if not row.alive][:_SWEEP_SIZE])
        return [Entry(r.id, r.title, r.owner, r.messages, r.updated) for r in found if r.alive]

    def notes(self, ref: Ref) -> str | None:
        condition = f"key = :key AND {self._alive}"
        found = self._database.run(
            lambda link: self._select(link, "key, owner, notes", condition, key=ref.key)
        )
        for row in found:
            ref.require_access(row.owner)
        return found[0].notes if found else None

    def label(self, ref: Ref, label: Label, text: str) -> bool:
        def work(link: Connection) -> bool:
            head = self._own_head(link, ref)
            sql = f"UPDATE memoire_conversations SET {label} = :text WHERE key = :key"
            rows(link, sql, text=text, key=ref.key)
            return head is not None

        return self._database.run(work, locking=ref.key)

    def count(self, key: str, amount: int, limit: int | None) -> int | None:
        def work(link: Connection) -> int | None:
            rows(link, f"DELETE FROM memoire_counters WHERE expires <= {self._now}")
            found = rows(link, "SELECT total FROM memoire_counters WHERE key = :key", key=key)
            total: int = found[0].total if found else 0
            if passes(total, amount, limit):
                return None
            sql = f"""INSERT INTO memoire_counters VALUES (:key, :total, {self._now} + :life)
                ON CONFLICT (key) DO UPDATE SET total = excluded.total"""
            rows(link, sql, key=key, total=total + amount, life=COUNTER_LIFE)
            return total + amount

        def look(link: Connection) -> int:
            sql = f"""SELECT {VERSION}, (SELECT total FROM memoire_counters
                WHERE key = :key AND expires > {self._now})"""
            found: Any = rows(link, sql, key=key)[0]
            version, total = found
            require_format(str(version), self._database.where)
            return int(total or 0)

        # One lock for all counters, since each change also removes the others that expired.
        return self._database.run(work, locking="1") if amount else self._database.run(look)

    def close(self) -> None:
        self._database.close()

    def _select(
        self, link: Connection, columns: str, condition: str, **values: Any
    ) -> list[Row[Any]]:
        """Conversations, with the format checked in the same round trip."""
        sql = f"""SELECT version, {columns} FROM (SELECT {VERSION} AS version) AS format
            LEFT JOIN memoire_conversations ON {condition}"""
        found = rows(link, sql, **values)
        require_format(str(found[0].version), self._database.where)
        return [row for row in found if row.key is not None]

    def _head(self, link: Connection, key: str) -> Row[Any] | None:
        columns = f"key, owner, generation, messages, summaries, {self._alive} AS alive"
        found = self._select(link, columns, "key = :key", key=key)
        return found[0] if found else None

    def _live_head(self, link: Connection, key: str) -> Row[Any] | None:
        head = self._head(link, key)
        if head is None or head.alive:
            return head
        rows(link, _DELETE, key=key)
        return None

    def _own_head(self, link: Connection, ref: Ref) -> Row[Any] | None:
        if (head := self._live_head(link, ref.key)) is not None:
            ref.require_access(head.owner)
        return head

    def _between(self, link: Connection, key: str, start: Cursor, end: Cursor) -> Tail | None:
        """None if the conversation was cleared since `end` was read."""
        sql = """SELECT 0, 0, generation FROM memoire_conversations WHERE key = :key
            UNION ALL SELECT 1, position, body FROM memoire_messages
                WHERE conversation = :key AND position >= :m0 AND position < :m1
            UNION ALL SELECT 2, position, body FROM memoire_summaries
                WHERE conversation = :key AND position >= :s0 AND position < :s1"""
        bounds = {"m0": start.messages, "m1": end.messages}
        bounds |= {"s0": start.summaries, "s1": end.summaries}
        parts: list[list[str]] = [[], [], []]
        found: list[Any] = rows(link, sql, key=key, **bounds)
        for part, _, body in sorted(map(tuple, found)):
            parts[part].append(body)
        generation, messages, summaries = parts
        if generation != [end.generation]:
            return None
        reached = start.messages + len(messages), start.summaries + len(summaries)
        if reached != (end.messages, end.summaries):
            raise StoreError("store_damaged", where=self._database.where)
        return Tail(start, messages, summaries)

    def _sweep(self) -> None:
        """Remove expired conversations that nobody comes back to, a few at a time."""
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        sql = f"""SELECT key FROM memoire_conversations WHERE expires <= {self._now}
            ORDER BY expires LIMIT {_SWEEP_SIZE}"""
        keys = [row.key for row in self._database.run(lambda link: rows(link, sql))]
        if len(keys) == _SWEEP_SIZE:
            self._next_sweep = 0.0
        self._drop_expired(keys)

    def _drop_expired(self, keys: Sequence[str]) -> None:
        # They are hidden already, so a reader that may not write has lost nothing.
        with suppress(StoreError):
            for key in keys:
                self._database.run(partial(self._live_head, key=key), locking=key)
            if keys:
                self._database.run(self._database.erase_traces)


def _insert(link: Connection, table: str, key: str, start: int, bodies: Sequence[str]) -> None:
    sql = f"""INSERT INTO memoire_{table} (conversation, position, body)
        VALUES (:key, :position, :body)"""
    values = [{"key": key, "position": i, "body": body} for i, body in enumerate(bodies, start)]
    link.execute(text(sql), values)
