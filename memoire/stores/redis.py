"""Conversations in Redis: the connection, and calls to the script that does the work."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode

import redis
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, NoPermissionError, NoScriptError
from redis.retry import Retry

from memoire.stores.address import Address
from memoire.stores.backend import (
    ANY_OWNER,
    CONNECT_SECONDS,
    COUNTER_LIFE,
    SILENCE_SECONDS,
    Entry,
    Label,
    Owner,
    Ref,
    StoreError,
    Tail,
    reaches,
)
from memoire.stores.base import Cursor
from memoire.stores.encoding import digest, require_format
from memoire.stores.redis_script import CONVERSATION, COUNTER, EVERYBODY, OWNER, SCRIPT, VERSION

T = TypeVar("T")

_LISTED_AT_ONCE = 500


class RedisBackend:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._where = repr(address)
        self._pool = address.given_to("redis", _pool, redis.RedisError)
        self._sha = redis.Redis(connection_pool=self._pool).register_script(SCRIPT).sha

    def read(self, ref: Ref, cursor: Cursor) -> Tail:
        position = cursor.generation, cursor.messages, cursor.summaries
        found = self._call("read", ref.key, ref.owner, *position, writes=False)
        if found is None:
            return Tail()
        return Tail(Cursor(*found[:3]), *found[3:])

    def append(self, ref: Ref, bodies: Sequence[str], generation: str, ttl: int | None) -> None:
        life = "" if ttl is None else max(1, ttl // 1000)
        self._call(
            "append", ref.key, ref.owner, ref.id, ref.new_owner or "", generation, life, *bodies
        )

    def add_summary(self, ref: Ref, generation: str, body: str) -> None:
        self._call("summary", ref.key, ANY_OWNER, generation, body)

    def delete(self, ref: Ref) -> None:
        self._call("delete", ref.key, ref.owner)

    def entries(self, owner: Owner) -> list[Entry]:
        keys = self._call("list", "", owner, writes=False)
        entries = []
        for start in range(0, len(keys), _LISTED_AT_ONCE):
            batch = keys[start : start + _LISTED_AT_ONCE]
            commands = [("HMGET", CONVERSATION + key, *Entry._fields) for key in batch]
            found = self._run(partial(_exchange, commands=commands), writes=False)
            for name, title, holder, messages, updated in found:
                # It may have been deleted, or even begun again by another, since it was listed.
                if name is not None and reaches(owner, holder):
                    entries.append(Entry(name, title or "", holder, int(messages), int(updated)))
        return entries

    def notes(self, ref: Ref) -> str | None:
        notes: str | None = self._call("notes", ref.key, ref.owner, writes=False)
        return notes

    def label(self, ref: Ref, label: Label, text: str) -> bool:
        return bool(self._call("label", ref.key, ref.owner, label, text))

    def count(self, key: str, amount: int, limit: int | None) -> int | None:
        settings = amount, "" if limit is None else limit, COUNTER_LIFE // 1000
        total = self._call("count", key, None, *settings, writes=amount != 0)
        return None if total is None else int(total)

    def close(self) -> None:
        self._pool.disconnect()

    def _call(
        self, operation: str, key: str, owner: Owner, *values: str | int, writes: bool = True
    ) -> Any:
        owner_key = digest(owner) if isinstance(owner, str) else ""
        item = (COUNTER if operation == "count" else CONVERSATION) + key
        status, result = "owned", [owner_key]
        while status == "owned":  # the script names an owner whose list was not declared
            keys = [VERSION, item, EVERYBODY, *[OWNER + each for each in result if each]]
            arguments = (
                len(keys),
                *keys,
                operation,
                key,
                "*" if owner is ANY_OWNER else owner_key,
                *values,
            )
            status, *result = self._run(partial(self._evaluate, arguments), writes=writes)
        if status == "format":
            require_format(result[0], self._where)
        if status == "owner":
            raise StoreError("store_other_owner")
        return result[0]

    def _evaluate(self, arguments: tuple[str | int, ...], link: Any) -> Any:
        try:
            return _exchange(link, [("EVALSHA", self._sha, *arguments)])[0]
        except NoScriptError:
            return _exchange(link, [("EVAL", SCRIPT, *arguments)])[0]

    def _run(self, work: Callable[[Any], T], *, writes: bool) -> T:
        """A read is tried twice. A write never is: the pool replaces a closed link beforehand."""
        for last_try in (writes, True):
            link = None
            try:
                link = self._pool.get_connection()
                return work(link)
            except (redis.RedisError, OSError, UnicodeError) as error:
                failure = self._explain(error, sent=writes and link is not None)
                if last_try or link is None or failure.code != "store_down":
                    break
            finally:
                if link is not None:
                    self._pool.release(link)
        raise failure  # outside the handler: a driver's error may hold the password

    def _explain(self, error: Exception, *, sent: bool) -> StoreError:
        if isinstance(error, AuthenticationError | NoPermissionError):
            code = "store_denied"
        elif isinstance(error, redis.ResponseError):
            code = "store_failed"
        elif isinstance(error, UnicodeDecodeError):
            code = "store_damaged"
        else:
            code = "store_unconfirmed" if sent else "store_down"
        return StoreError(code, where=self._where, cause=self._address.cause(error))


def _exchange(link: Any, commands: Sequence[tuple[Any, ...]]) -> list[Any]:
    try:
        link.send_packed_command(link.pack_commands(commands))
        return [link.read_response() for _ in commands]
    except NoScriptError:
        raise
    except BaseException:
        link.disconnect()  # or a reply left unread would answer the next request
        raise


def _pool(address: Address) -> Any:
    named = {
        "host": address.host,
        "port": address.port,
        "username": address.user,
        "password": address.password,
    }
    if not re.fullmatch(r"\d*/?", address.database):
        raise ValueError
    # The driver's own parser knows the type of each option, and the class for TLS.
    options = redis.connection.parse_url(f"{address.scheme}://?{urlencode(address.options)}")  # type: ignore[no-untyped-call]
    settings = {
        "socket_connect_timeout": CONNECT_SECONDS,
        "socket_timeout": SILENCE_SECONDS,
        "socket_keepalive": True,
        "timeout": SILENCE_SECONDS,
        **{name: value for name, value in named.items() if value},
        "db": int(address.database.rstrip("/") or 0),
        **options,
        "protocol": 2,
        "decode_responses": True,
        "encoding": "utf-8",
        "retry": Retry(NoBackoff(), 0),
    }
    pool = redis.BlockingConnectionPool(**settings)  # type: ignore[no-untyped-call]
    pool.connection_class(**pool.connection_kwargs)  # checks the options, and doesn't connect
    return pool
