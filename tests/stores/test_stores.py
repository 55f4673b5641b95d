"""One suite for the four stores. The fixtures here serve the other test_stores files too."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoire import ANY_OWNER, Full, MemoireError, Memory, Message, Summary, open_store
from memoire.messages import RollingSummary
from memoire.stores.base import Cursor
from tests.fakes import Scripted, call, chatter, text_of

ODD = [
    *["a", "A", "a ", " a", "ab", "a:", "a:b", "a:messages", "a*", "*", "a%", "%", "a_", "a?"],
    *["{a}", "{}", "[a]", "e", "é", "e\u0301", "ß", "ss", "", "1", "01", "1.0", "'; --", "a\n"],
    *["a\0", "a\0b", "a\\0", "a\x1b0000", "\x1b", "\ud83d", "\ude42", "\ufffd", "🙂"],
    *["\ud83d" + "\ude42", "DOMAIN\\ann", "x" * 100_000, "x" * 100_000 + "y"],
    "".join(chr(0x4E00 + i * i % 20_000) for i in range(9000)),
]
TABLES = ("format", "conversations", "messages", "summaries", "counters")


class Place:
    """An empty place to keep conversations, which tests can also look into and make older."""

    def __init__(self, kind, url, server=None):
        self.kind, self.url, self.server, self.stores = kind, url, server, []

    def open(self, **options):
        if self.kind != "memory" or not self.stores:
            self.stores.append(open_store(self.url, **options))
        return self.stores[-1]

    def sql(self, statement):
        path = self.url.removeprefix("sqlite:///")
        link = self.server.connect() if self.server else sqlite3.connect(path, isolation_level=None)
        with closing(link):
            result = link.execute(statement)
            return result.fetchall() if result.description else []

    def contents(self):
        if self.kind == "memory":
            return repr(self.stores[0]._backend._conversations)
        if self.kind != "redis":
            return repr([self.sql(f"SELECT * FROM memoire_{table}") for table in TABLES])
        with self.server.connect() as client:
            read = {"hash": client.hgetall, "string": client.get}
            read["zset"] = lambda key: client.zrange(key, 0, -1)
            return repr({key: read[client.type(key)](key) for key in sorted(client.keys())})

    def age(self, seconds):
        if self.kind == "memory":
            self.stores[0]._backend._now._last += seconds * 10**6
        elif self.kind != "redis":
            for table in "conversations", "counters":
                self.sql(f"UPDATE memoire_{table} SET expires = expires - {seconds * 10**6}")
        else:
            with self.server.connect() as client:
                for key in client.keys("*"):
                    for member in client.zrange(key, 0, -1) if client.type(key) == "zset" else ():
                        client.zincrby(key, -seconds * 1000, member)
                    if (left := client.pttl(key)) > 0:
                        client.pexpire(key, left - seconds * 1000)


@pytest.fixture(params=["memory", "sqlite", "postgresql", "redis"])
def place(request, servers, tmp_path):
    urls = {"memory": "memory://", "sqlite": f"sqlite:///{tmp_path}/new folder/é 100%.db"}
    if request.param in urls:
        place = Place(request.param, urls[request.param])
    else:
        server = servers(request.param)
        server.empty()
        place = Place(request.param, server.url(), server)
    yield place
    for store in place.stores:
        store.close()


def on(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)


def say(store, conversation, *texts, owner=None):
    store.history(conversation, owner=owner).append([Message("user", text) for text in texts])


def said(store, conversation):
    return [message.content for message in store.history(conversation).messages]


def refusal(action, *arguments, **options):
    with pytest.raises(MemoireError) as caught:
        action(*arguments, **options)
    return caught.value


def fill(store):
    """A conversation with every part, each holding the word "private"."""
    say(store, "private id", "private text", owner="private owner")
    history = store.history("private id", owner="private owner")
    generation = history.read(Cursor()).generation
    history.add_summary(generation, RollingSummary("private summary", 1, "m", 9))
    store.rename("private id", "private title", owner="private owner")
    store.set_notes("private id", {"private": 1}, owner="private owner")
    return history


def test_no_id_reads_or_clears_another(place):
    store = place.open()
    for number, name in enumerate(ODD):
        say(store, name, str(number))
    assert [entry.id for entry in store.conversations()] == ODD[::-1]
    for number, name in enumerate(ODD):
        assert said(store, name) == [str(number)]
        store.history(name).clear()
    assert store.conversations() == []


def test_any_owner_title_or_note_comes_back_and_stays_apart(place):
    store = place.open()
    for number, text in enumerate(ODD):
        say(store, str(number), "hi", owner=text)
        store.rename(str(number), text, owner=text)
    for number, text in enumerate(ODD):
        [entry] = store.conversations(text)
        assert (entry.id, entry.owner, entry.title) == (str(number), text, text)
    store.set_notes("0", notes := {"probes": ["a\0", "\ud83d", "🙂", 1.5, None]}, owner=ODD[0])
    assert [place.open().notes(n, owner=ANY_OWNER) for n in ("0", "1", "no")] == [notes, {}, {}]


def test_messages_come_back_as_given(place):
    kathmandu = timezone(timedelta(hours=5, minutes=45))
    record = {"usage": {"in": 2**70, "cost": 0.1}, "none": None, "empty": [], "nul": "\0"}
    given = [
        Message("system", ""),
        Message("user", "PDF\0\x01\x0c\x1b0000\r\n\u2028\\u0000 :key %s", "Zoë\0", datetime.min),
        Message("assistant", None, tool_calls=[call("c1"), call("c2", "{broken\0")]),
        Message("tool", "中文 🙂 \ud83d", tool_call_id="c1", at=datetime.now(kathmandu)),
        Message("assistant", "long " * 400_000, at=datetime.now(UTC), record=record),
    ]
    Memory(Full(), history=place.open().history("a")).extend(given)
    back = place.open().history("a").messages
    assert back == given
    assert [json.dumps(m.to_json()) for m in back] == [json.dumps(m.to_json()) for m in given]


def test_any_text_comes_back(place):
    store, text = place.open(), st.text(st.characters(exclude_categories=()))

    @settings(max_examples=25)
    @given(text, text, text)
    def check(name, owner, content):
        store.history(name, owner=owner).add_message(message := Message("user", content))
        assert store.history(name, owner=owner).messages == [message]
        assert [(e.id, e.owner) for e in store.conversations(owner)] == [(name, owner)]
        store.delete(name, owner=owner)

    check()


def test_messages_within_one_tick_keep_their_order(place):
    history, now = place.open().history("a"), datetime.now()
    given = [Message("user", str(number % 7), at=now) for number in range(30)]
    for message in given:
        history.add_message(message)
    assert history.messages == given


def test_lists_are_by_owner_and_latest_message(place):
    store = place.open()
    assert store.history("only read", owner="ann").messages == []
    for name, owner in ("a", "ann"), ("b", "bob"), ("c", "ann"), ("d", None), ("a", ANY_OWNER):
        say(store, name, "hi", owner=owner)
    store.rename("c", "Trip", owner="ann")
    listed = [(e.id, e.title, e.owner, e.messages) for e in store.conversations("ann")]
    assert listed == [("a", "", "ann", 2), ("c", "Trip", "ann", 1)]
    assert [entry.id for entry in store.conversations(ANY_OWNER)] == ["a", "d", "c", "b"]
    assert [entry.id for entry in store.conversations(None)] == ["d"]
    assert abs(store.conversations()[0].updated - datetime.now(UTC)) < timedelta(hours=0.25)


@pytest.mark.parametrize(
    ("owner", "other"), [("ann", "bob"), ("ann", None), (None, "bob"), ("", None)]
)
def test_every_call_checks_the_owner(place, owner, other):
    store = place.open()
    say(store, "a", "mine", owner=owner)
    history = store.history("a", owner=other)
    for action in (
        lambda: history.messages,
        lambda: say(store, "a", "x", owner=other),
        history.clear,
        lambda: store.rename("a", "Theirs", owner=other),
        lambda: store.delete("a", owner=other),
        lambda: store.notes("a", owner=other),
        lambda: store.set_notes("a", {"x": 1}, owner=other),
    ):
        assert refusal(action).code == "store_other_owner"
    assert store.conversations(other) == []
    say(place.open(), "a", "no lock was left", owner=ANY_OWNER)
    assert [(e.owner, e.title, e.messages) for e in store.conversations(owner)] == [(owner, "", 2)]
    store.delete("a", owner=ANY_OWNER)
    assert store.conversations(ANY_OWNER) == []


def test_what_a_refusal_skipped_and_openrouters_reasoning_come_back(place):
    history, summary = place.open().history("a"), RollingSummary("In short.", 2, "m", 9, ((0, 1),))
    details = [{"type": "reasoning.encrypted", "data": "abc"}]
    history.append(
        [Message("assistant", "Hi", reasoning_details=details), Message("tool", "x", failed=True)]
    )
    history.add_summary(history.read(Cursor()).generation, summary)
    back = place.open().history("a").read(Cursor())
    assert (back.messages[0].reasoning_details, back.messages[1].failed) == (details, True)
    assert back.summaries == [summary]


def test_clearing_leaves_nothing(place):
    store = place.open()
    history = fill(store)
    assert place.contents().count("private") >= 6
    history.clear()
    store.set_notes("private id", {"private": "too late"})
    assert refusal(store.rename, "private id", "private").code == "store_no_conversation"
    store.delete("private id")
    assert "private" not in place.contents()
    assert store.conversations(ANY_OWNER) == store.conversations("private owner") == []


@pytest.mark.usefixtures("any_summary")
def test_a_new_memory_for_each_question_pays_for_nothing_twice(place):
    def prompts(memory_for_turn):
        model, messages = Scripted(reply=lambda request: "In short."), chatter(80)
        for turn in range(0, 80, 2):
            memory = memory_for_turn(model)
            memory.context(messages[turn].content)
            memory.extend(messages[turn : turn + 2])
        return [text_of(request.messages) for request in model.requests]

    store, kept = place.open(), Memory(Summary(max_tokens=400))
    fresh = prompts(lambda model: Memory(kept.strategy, history=store.history("a"), model=model))
    assert fresh == prompts(lambda model: setattr(kept, "model", model) or kept)
    assert len(fresh) > 2 and all("In short." in prompt for prompt in fresh[1:])
    assert [sum(f"#{n}#" in prompt for prompt in fresh) for n in range(40)] == [1] * 40
    again = Memory(kept.strategy, history=place.open().history("a"), model=Scripted())
    assert again.context().summary == "In short." and again.model.requests == []


@pytest.mark.parametrize("refilled", [False, True])
def test_a_summary_that_arrives_after_a_clear_is_thrown_away(place, refilled):
    store = place.open()

    def clear_meanwhile(request):
        place.open().delete("a")
        say(store, "a", *["new"] * refilled)
        return "private summary"

    model = Scripted(reply=clear_meanwhile)
    memory = Memory(Summary(max_tokens=400), history=store.history("a"), model=model)
    memory.extend(chatter(40))
    assert "private" not in text_of(memory.context("So?").messages) + place.contents()
    assert model.requests and len(store.conversations()) == refilled


def test_each_message_renews_the_time_to_live_and_expiry_takes_everything(place):
    store = place.open(ttl=1000)
    memory = Memory(Full(), history=fill(store))
    place.age(600)
    memory.add("user", "private again")
    place.age(600)
    store.rename("private id", "private, and no renewal", owner=ANY_OWNER)
    assert len(memory.messages) == store.conversations("private owner")[0].messages == 2
    place.age(600)
    assert store.notes("private id") == {}
    assert (
        memory.messages
        == store.conversations(ANY_OWNER)
        == store.conversations("private owner")
        == []
    )
    assert "private" not in place.contents() and "memoire:owner" not in place.contents()


def test_a_message_after_expiry_starts_afresh(place):
    store = place.open(ttl=1000)
    fill(store)
    place.age(1001)
    say(store, "private id", "new", owner="bob")
    changes, [entry] = (
        store.history("private id", owner="bob").read(Cursor()),
        store.conversations("bob"),
    )
    assert (len(changes.messages), len(changes.summaries), store.notes(entry.id, owner="bob")) == (
        1,
        0,
        {},
    )
    assert (entry.title, entry.owner, entry.messages) == ("", "bob", 1)


def test_conversations_expire_by_the_real_clock(place):
    store = place.open(ttl=0.05)
    say(store, "a", "private", owner="ann")
    time.sleep(0.1)
    assert store.conversations("ann") == [] and "private" not in place.contents()


@on("sqlite", "postgresql", "redis")
def test_the_last_writers_time_to_live_holds_and_the_abandoned_are_removed(place):
    brief, lasting = place.open(ttl=1000), place.open()
    fill(brief)
    say(brief, "a", "one")
    say(lasting, "a", "two")
    place.age(1001)
    say(place.open(), "b", "any write sweeps")
    assert "private" not in place.contents()
    assert [entry.id for entry in brief.conversations(ANY_OWNER)] == ["b", "a"]


def test_counters_stop_at_their_limit_and_vanish(place):
    store = place.open(ttl=1)
    steps = [(0, None), (6, 5), (5, 5), (1, 5), (0, 1), (-2, 1), (10**15, None)]
    totals = [store.count("day", amount, limit) for amount, limit in steps]
    assert totals == [0, None, 5, None, 5, 3, 10**15 + 3]
    place.age(2 * 86_400)
    assert (place.open().count("day", 0), store.count("Day", 0)) == (10**15 + 3, 0)
    place.age(86_401)
    assert (store.count("day", 0), store.count("day", 1, 1)) == (0, 1)


def test_thirty_threads_share_a_store(place):
    store = place.open()

    def session(number):
        memory = Memory(Full(), history=store.history(str(number)))
        for turn in range(3):
            memory.add("user", f"{number}.{turn}")
            say(store, "shared", "question", "answer")
            assert [m.content for m in memory.messages] == said(store, str(number))
        return len(memory.messages), store.count("seats", 1, 20)

    with ThreadPoolExecutor(30) as pool:
        lengths, seats = zip(*pool.map(session, range(30)), strict=True)
    assert set(lengths) == {3} and sorted(filter(None, seats)) == list(range(1, 21))
    assert said(store, "shared") == ["question", "answer"] * 90


def test_wrong_types_and_a_closed_store_are_named(place):
    with place.open() as store:
        assert "conversation_id" in str(refusal(store.history, 42))
        assert "owner" in str(refusal(store.conversations, 42))
        assert "title" in str(refusal(store.rename, "a", None))
        history = store.history("a")
    assert refusal(history.clear).code == "store_closed"
