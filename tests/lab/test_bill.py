import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import openai
import pytest

from memoire import (
    Conversation,
    Full,
    Memory,
    Message,
    OpenAIModel,
    Reader,
    Recall,
    Request,
    Summary,
    Usage,
    Window,
    compare,
    count_tokens,
    open_store,
    read_conversations,
)
from memoire.errors import Note
from memoire.lab.bill import Tariff
from memoire.lab.curve import Curve
from memoire.lab.steps import exchanges
from memoire.models.caps import UNLISTED, Cap, Caps, Spending, capped_price
from memoire.models.prices import Price, Rate, price_of
from tests.fakes import Scripted, chatter, codes, replayed
from tests.outside import need_vocabulary, shared
from tests.recording_server import as_json

GROQ, OPENROUTER = "https://api.groq.com/openai/v1", "https://openrouter.ai/api/v1"
CLAUDE = "claude-sonnet-4-5"
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "find_order",
            "description": "Look an order up.",
            "parameters": {"type": "object", "properties": {"id": {"type": "string"}}},
        },
    }
]


def call(id):
    function = {"name": "find_order", "arguments": json.dumps({"id": id})}
    return {"id": id, "type": "function", "function": function}


def run_agent(server, memory):
    """Six questions. Each takes two calls at once, then a third, then an answer."""
    client = openai.OpenAI(base_url=server.url, api_key="none")
    for n in range(6):
        memory.add("user", f"Where are my orders A-{n}001 and A-{n}002?")
        for calls in ([call(f"A-{n}001"), call(f"A-{n}002")], [call(f"A-{n}003")], None):
            written = {"role": "assistant", "content": None if calls else "All on their way."}
            choice = {"index": 0, "message": written | {"tool_calls": calls}}
            server.queue(as_json({"choices": [choice]}))
            sent = memory.context().messages
            reply = client.chat.completions.create(model="gpt-4o", messages=sent, tools=TOOLS)
            said = reply.choices[0].message
            memory.add("assistant", said.content, tool_calls=said.tool_calls)
            for each in said.tool_calls or ():
                memory.add("tool", f"{each.id} has left. " * 12, tool_call_id=each.id)


@pytest.mark.parametrize(
    "strategy",
    [Full(), Window(max_tokens=900), Summary(max_tokens=900), Recall(max_tokens=900)],
    ids=repr,
)
def test_a_real_tool_loop_replayed_gives_the_same_requests_and_tokens(server, strategy):
    options = {"system": "You track orders.", "tools": TOOLS}
    memory = Memory(strategy, **options)
    run_agent(server, memory)
    received = [request.body["messages"] for request in server.requests]
    tokens = [
        count_tokens(each.body["messages"], tools=each.body["tools"]) for each in server.requests
    ]

    contexts = []
    again = replayed(strategy, memory.messages, each_call=contexts.append, **options)
    assert [context.messages for context in contexts] == received
    assert [again.context_at(step.position).messages for step in again.steps] == received
    assert [step.tokens for step in again.steps] == tokens
    assert [step.turn for step in again.steps] == [1 + n // 3 for n in range(18)]
    assert any(step.limited for step in again.steps) == (strategy != Full())

    curve = Curve(strategy, "You track orders.", Reader(), TOOLS)
    assert curve.points(memory.messages) == list(enumerate(tokens, start=1))
    transcript = [Message("system", "You track orders."), *memory.messages]
    result = compare([Conversation("", transcript, tools=TOOLS)], [strategy]).to_json()
    row = result["strategies"][-1]
    summaries = sum(each.usage.input_tokens for context in contexts for each in context.calls)
    assert (row["requests"], row["input_tokens"]) == (18, sum(tokens) + summaries)


def test_recorded_agents_are_billed_for_every_reply():
    need_vocabulary()
    coding = read_conversations(shared("data/agents/coding.jsonl"))
    steps = [step for each in coding for step in replayed(Full(), each.messages).steps]
    assert sum(step.tokens for step in steps) == pytest.approx(145_503, rel=0.02)
    airline = read_conversations(shared("data/agents/airline.jsonl"))
    assert sum(len(exchanges(each.messages)) for each in airline) == 1381


def test_a_call_is_rebuilt_with_the_summary_that_it_had_and_not_a_later_one():
    tools = json.loads(shared("data/agents/airline-tools.json").read_text())
    for each in read_conversations(shared("data/agents/airline.jsonl"))[:20]:
        sent = []
        again = replayed(Summary(max_tokens=4200), each.messages, (), sent.append, tools=tools)
        rebuilt = [again.context_at(step.position).messages for step in again.steps]
        assert rebuilt == [context.messages for context in sent]


@pytest.mark.parametrize(
    ("roles", "ends"),
    [("uau", [0, 2]), ("suau", [1]), ("sau", [2]), ("uaa", [0]), ("uCt", [0]), ("uCtau", [0, 2])],
)
def test_where_the_model_was_called(roles, ends):
    kinds = {
        "s": Message("system", "Be brief."),
        "u": Message("user", "Hello"),
        "a": Message("assistant", "Hello"),
        "C": Message("assistant", None, tool_calls=[call("1")]),
        "t": Message("tool", "Done", tool_call_id="1"),
    }
    assert [each.position for each in exchanges([kinds[role] for role in roles])] == ends


def steps_of(strategy, messages=None, words=1500):
    return replayed(strategy, messages or chatter(60, words=100), system="word " * words).steps


def bill(tariff, steps):
    return tariff.bill(steps).spent


def test_a_sliding_window_keeps_only_what_each_rule_can_match():
    last = steps_of(Window(max_tokens=3000))[-1]
    assert Tariff.of("gpt-4o-mini").cached(last) == last.fixed // 128 * 128
    assert Tariff.of("gpt-5.6-luna").cached(last) == 0
    assert Tariff.of(CLAUDE).opted_in().cached(last) == last.fixed
    assert Tariff.of("claude-haiku-4-5").opted_in().cached(last) == 0
    assert Tariff.of("gemini-2.5-flash").cached(last) == 0


def test_a_breakpoint_is_read_whole_and_the_rest_is_written_at_a_premium():
    before, last = steps_of(Full())[-2:]
    typed = Price(Rate(1, 0, 0.1), Note("price_typed"))
    tariff = replace(Tariff.of("gpt-5.6-luna"), price=typed)
    read = before.tokens - 3
    assert tariff.bill([last]).spent == pytest.approx(
        (0.1 * read + 1.25 * (last.tokens - read)) / 1e6
    )


@pytest.mark.parametrize(
    ("model", "url"),
    [
        (CLAUDE, None),
        (CLAUDE, "https://api.anthropic.com/v1"),
        (CLAUDE, "http://127.0.0.1:4000/v1"),
        ("anthropic/claude-sonnet-4.5", OPENROUTER),
        ("mistral-small-latest", "https://api.mistral.ai/v1"),
    ],
)
def test_an_opt_in_cache_is_left_out_of_the_bill_and_given_apart(model, url):
    full, window = steps_of(Full()), steps_of(Window(max_tokens=3000))
    tariff, off = Tariff.of(model, base_url=url), Tariff.of(model, cache=False, base_url=url)
    assert bill(tariff, full) == bill(off, full) > bill(tariff, window)
    assert bill(tariff.opted_in(), full) < bill(tariff.opted_in(), window)
    assert any(code.startswith("cache_needs") for code in codes(tariff.notes(full)))
    assert off.opted_in() is None is Tariff.of("gpt-4o-mini").opted_in()


@pytest.mark.parametrize(("model", "expired"), [("gpt-4o-mini", 2), ("gpt-5.6-luna", 1)])
def test_the_cache_expires_in_a_long_pause(model, expired):
    start = datetime(2026, 1, 5, 9)
    dates = [start + timedelta(minutes=n) for n in (0, 1, 20, 21, 300)]
    dates[1] = dates[1].replace(tzinfo=UTC)
    messages = [replace(m, at=dates[n // 2]) for n, m in enumerate(chatter(10))]
    tariff, steps = Tariff.of(model), steps_of(Full(), messages)
    assert [tariff.cached(step) for step in steps[1:]].count(0) == expired
    assert f"in {expired} of the 4" in tariff.notes(steps)[-1]
    assert tariff.notes(steps_of(Full()))[-1].code == "cache_undated"


def test_prices_are_those_of_the_server():
    name = "openai/gpt-oss-20b"
    groq = Tariff.called(OpenAIModel(name, base_url=GROQ, api_key="key"))
    assert (groq.price.provider, groq.rule.name) == ("groq", "Groq")
    assert groq.price.rate.input > 2 * price_of(name).rate.input
    assert price_of(name, "http://127.0.0.1:8080/v1") is None
    assert price_of("gpt-4o-mini", GROQ) is None
    assert price_of("models/gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta")
    proxied = Tariff.of("gpt-4o-mini", base_url="http://127.0.0.1:4000/v1")
    assert proxied.price.rate == price_of("gpt-4o-mini").rate
    assert proxied.notes()[0].code == "rates_of_maker"
    assert "assumed" in Tariff.of("deepseek-chat").notes()[0]


def test_the_caps_count_at_the_servers_price():
    class AtGroq:
        name, base_url = "openai/gpt-oss-20b", GROQ

        def stream(self, request):
            yield Usage(100_000, 1000)

    capped = Cap(Caps(), Spending(), open_store("memory://"), capped_price(AtGroq()))
    list(capped.stream(AtGroq(), Request([{"role": "user", "content": "Hello"}])))
    price = price_of(AtGroq.name, GROQ)
    assert price != UNLISTED
    assert capped.spending.dollars == pytest.approx(price.of(100_000, 1000), abs=1e-5)


def test_a_cheaper_summarizer_is_priced_apart():
    steps = replayed(Summary(max_tokens=600), chatter(40, 60), model=Scripted()).steps
    alone, small = Tariff.of("gpt-4o"), Tariff.of("gpt-4o-mini")
    both = alone.summarized_by(Reader(priced_as="gpt-4o-mini"))
    saved = alone.bill(steps).of("summary").cost - small.bill(steps).of("summary").cost
    assert bill(alone, steps) - bill(both, steps) == pytest.approx(saved) and saved > 0
    unknown = alone.summarized_by(Reader(priced_as="no-such-model"))
    assert bill(unknown, steps) == bill(alone, steps)
    assert "summarizer_unpriced" in codes(unknown.notes())
