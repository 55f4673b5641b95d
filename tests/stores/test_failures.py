"""Stores under strain: other processes, servers that fail, bad addresses, other formats."""

import json
import os
import subprocess
import sys
import traceback
from contextlib import ExitStack
from pathlib import Path

import pytest

from memoire import ANY_OWNER, Full, Memory, open_store
from memoire.stores.base import Cursor
from tests.fakes import text_of
from tests.outside import ROOT, free_port
from tests.store_servers import PASSWORD, Relay
from tests.stores import test_stores
from tests.stores.test_stores import fill, on, refusal, said, say

place = test_stores.place
durable, remote = on("sqlite", "postgresql", "redis"), on("postgresql", "redis")

WRITER = """
import sys
from memoire import Message
from memoire import open_store
url, name, turns, clears = sys.argv[1:]
history = open_store(url).history("a")
print(flush=True)
input()
for turn in range(int(turns)):
    if clears:
        history.clear()
    history.append([Message(role, f"{name}.{turn}") for role in ("user", "assistant")])
    print(turn, flush=True)
"""


@pytest.fixture
def writers(place):
    def start(count, turns, clears=""):
        started = []
        for name in range(count):
            command = [sys.executable, "-c", WRITER, place.url, str(name), str(turns), clears]
            process = subprocess.Popen(command, cwd=ROOT, stdin=-1, stdout=-1, text=True)
            started.append(stack.enter_context(process))
            stack.callback(process.kill)
        for process in started:
            process.stdout.readline()
        for process in started:
            print(file=process.stdin, flush=True)
        return started

    with ExitStack() as stack:
        yield start


def assert_no_password(error):
    assert error.__cause__ is error.__context__ is None
    shown = [*traceback.format_exception(error), repr(error), repr(error.details)]
    assert not any(half in "".join(shown) for half in PASSWORD.split("-"))


@pytest.mark.slow
@durable
def test_eight_processes_race_to_create_a_store_and_lose_nothing(place, writers):
    assert [process.wait() for process in writers(8, 15)] == [0] * 8
    texts = said(place.open(), "a")
    assert texts[::2] == texts[1::2]
    for name in "01234567":
        assert [t for t in texts[::2] if t[0] == name] == [f"{name}.{n}" for n in range(15)]


@pytest.mark.slow
@durable
def test_a_killed_process_loses_nothing_confirmed(place, writers):
    [process] = writers(1, 10**6)
    confirmed = [process.stdout.readline() for _ in range(20)]
    process.kill()
    confirmed += process.stdout.readlines()
    say(place.open(), "a", "next", "next")
    texts = said(place.open(), "a")
    assert texts[::2] == texts[1::2] and len(texts) >= 2 * len(confirmed) + 2


@pytest.mark.slow
@durable
def test_an_open_memory_follows_another_process_that_clears_and_refills(place, writers):
    memory = Memory(Full(), history=place.open().history("a"))
    say(place.open(), "a", "private", "private")
    assert "private" in text_of(memory.context("So?").messages)
    [process] = writers(1, 40, clears="yes")
    while process.poll() is None:
        texts = [message.content for message in memory.messages]
        assert texts == texts[:1] * 2
    assert text_of(memory.context("So?").messages) == "0.39\n0.39\nSo?"


@on("sqlite", "postgresql")
def test_an_exchange_that_fails_halfway_is_absent(place):
    say(store := place.open(), "a", "same")
    place.sql("CREATE UNIQUE INDEX no_repeats ON memoire_messages (body)")
    assert refusal(say, store, "a", "fine", "same").code == "store_failed"
    say(store, "a", "next")
    assert said(store, "a") == ["same", "next"]


@remote
def test_a_server_that_is_down_is_named_and_works_once_back(place):
    used, idle = place.open(), place.open()
    say(used, "a", "one")
    say(idle, "a", "two")
    place.server.stop()
    try:
        errors = [refusal(say, used, "a", "lost"), refusal(place.open().conversations)]
    finally:
        place.server.start()
    for error in errors:
        assert error.code == "store_down" and str(place.server.port) in str(error)
        assert_no_password(error)
    say(idle, "a", "three")
    assert said(used, "a") == ["one", "two", "three"]


@remote
def test_one_round_trip_finds_nothing_new_and_no_write_is_sent_twice(place):
    with Relay(place.server) as relay, open_store(relay.url) as store:
        memory = Memory(Full(), history=store.history("a"))
        memory.add("user", "one")
        before = len(memory.messages) and relay.requests
        assert all(memory.messages for _ in range(10)) and relay.requests == before + 10
        relay.lose_reply_to = b"append" if place.kind == "redis" else b"COMMIT\0"
        assert refusal(memory.add, "user", "two").code == "store_unconfirmed"
        assert said(store, "a") == ["one", "two"]


@pytest.mark.slow
@remote
def test_a_silent_server_is_given_up_on(place, monkeypatch):
    module = "redis" if place.kind == "redis" else "postgres"
    for limit in "SILENCE_SECONDS", "CONNECT_SECONDS":
        monkeypatch.setattr(f"memoire.stores.{module}.{limit}", 2)
    with Relay(place.server) as relay, open_store(relay.url) as store:
        say(store, "a", "one")
        relay.silent = True
        assert refusal(said, store, "a").code == "store_down"
        relay.silent = False
        assert said(store, "a") == ["one"]


@remote
def test_a_wrong_password_is_named_and_not_shown(place):
    with open_store(place.url.replace(PASSWORD, PASSWORD + "x")) as store:
        error = refusal(store.conversations)
    assert error.code == "store_denied"
    assert_no_password(error)


@pytest.mark.parametrize("scheme", ["redis", "rediss", "postgres", "postgresql+psycopg", "mysql"])
@pytest.mark.parametrize(
    "rest",
    [
        *[f"u:s3cret{sign}Tr0ubadour@HOST/0" for sign in "-@/?#[:"],
        *[f"HOST/0{sign}password={PASSWORD}" for sign in "?&"],
        "HOST/0?password=s3cret&Tr0ubadour=1",
    ],
)
def test_no_address_shows_its_password(scheme, rest):
    url = f"{scheme}://{rest}".replace("HOST", f"127.0.0.1:{free_port()}")
    assert_no_password(refusal(lambda: open_store(url).conversations()))


def test_a_missing_driver_is_named_with_its_command(monkeypatch):
    for module, scheme, package in ("psycopg", "postgres", '"psycopg[binary]"'), ("redis",) * 3:
        monkeypatch.setitem(sys.modules, module, None)
        assert f"pip install {package}" in str(refusal(open_store, f"{scheme}://127.0.0.1:1"))


@pytest.mark.parametrize("ttl", [0, -1, True, "60", float("nan"), float("inf")])
def test_a_bad_time_to_live_is_refused(ttl):
    assert refusal(open_store, "memory://", ttl=ttl).code == "store_bad_ttl"


@pytest.mark.parametrize("content", ["x", "My notes.\n" * 500], ids=["byte", "text"])
def test_a_file_that_is_no_database_or_no_folder_is_left_alone(tmp_path, content):
    (file := tmp_path / "notes").write_text(content)
    for path, code in (file, "store_not_a_database"), (file / "a.db", "store_unwritable"):
        assert refusal(say, open_store(f"sqlite:///{path}"), "a", "hi").code == code
    assert file.read_text() == content


@on("sqlite")
def test_deleted_text_leaves_the_sqlite_files(place, tmp_path):
    fill(place.open()).clear()
    assert {b"private" in file.read_bytes() for file in tmp_path.rglob("*.db*")} == {False}


@on("sqlite")
@pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions")
def test_only_its_owner_can_read_a_new_sqlite_store(place, tmp_path):
    fill(place.open())
    assert [file.stat().st_mode & 0o777 for file in tmp_path.rglob("*.db*")] == [0o600] * 3


@durable
def test_newer_data_is_refused_untouched(place):
    fill(running := place.open())
    if place.kind == "redis":
        place.server.connect().set("memoire:format", 2)
    else:
        place.sql("UPDATE memoire_format SET version = 2")
    before = place.contents()
    for store in running, place.open():
        calls = (fill, store), (said, store, "a"), (store.conversations,), (store.count, "a", 1)
        for action in *calls, (store.delete, "private id"):
            assert refusal(*action).code == "store_newer"
    assert place.contents() == before


@durable
def test_format_1_is_read_and_continued(place):
    folder = ROOT / "tests/data/stores"
    if place.kind == "redis":
        for command in json.loads((folder / "1.redis.json").read_text(encoding="utf-8")):
            place.server.connect().execute_command(*command)
    else:
        if place.kind == "sqlite":
            Path(place.url.removeprefix("sqlite:///")).parent.mkdir()
        for statement in (folder / "1.sql").read_text(encoding="utf-8").split(";\n")[:-1]:
            place.sql(statement)
    say(store := place.open(), "employé-42\0", "Berlin", owner="ann")
    [entry] = store.conversations("ann")
    assert (entry.id, entry.title, store.notes(entry.id, owner="ann")) == (
        "employé-42\0",
        "Trip",
        {"n": 1},
    )
    changes = store.history(entry.id, owner="ann").read(Cursor())
    assert [message.content for message in changes.messages] == ["Paris\0🙂", "Berlin"]
    assert changes.messages[0].at.isoformat() == "2025-03-01T09:00:00+01:00"
    assert [summary.text for summary in changes.summaries] == ["In short."]


@pytest.mark.parametrize(
    ("scheme", "options", "named"),
    [
        ("postgresql", "pgbouncer=true", "pgbouncer"),
        ("postgresql", "sslmode=require&supa=base-pooler.x&connect_timeout=3", "supa"),
        ("redis", "socket_timeout=3&family=6", "family"),
        ("rediss", "socket_timeout=soon", "socket_timeout"),
    ],
)
def test_a_refused_option_is_named(scheme, options, named):
    error = refusal(open_store, f"{scheme}://me:{PASSWORD}@127.0.0.1:{free_port()}/0?{options}")
    assert f"“{named}”" in str(error)
    assert_no_password(error)


@on("redis")
def test_the_redis_script_touches_only_the_keys_that_it_declares(place):
    with place.server.connect() as client, client.monitor() as monitor:
        with open_store(place.url) as store:
            fill(store)
            say(store, "private id", "with no owner named", owner=ANY_OWNER)
            assert [each.messages for each in store.conversations("private owner")] == [2]
            store.count("day", 5, None)
            store.delete("private id", owner=ANY_OWNER)
        assert sorted(key.split(":")[1] for key in client.scan_iter()) == ["counter", "format"]
        client.echo("end")
        declared, touched = [], 0
        while (seen := monitor.next_command())["command"] != "ECHO end":
            words = seen["command"].split(" ")
            if words[0] == "EVALSHA":
                declared = words[3 : 3 + int(words[2])]
            elif seen["client_type"] == "lua" and words[1:]:
                assert words[1] in declared
                touched += 1
    assert touched > 30
