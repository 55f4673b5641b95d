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


def replay_of(strategy, messages=None, words=1500):
    return replayed(strategy, messages or chatter(60, words=100), system="word " * words)


def bill(tariff, replay):
    return tariff.bill([replay]).spent


def cached(model, replay):
    return [call.usage.cached_tokens for call in Tariff.of(model).bill([replay])]


def test_a_sliding_window_keeps_only_what_each_rule_can_match():
    window = replay_of(Window(max_tokens=3000))
    fixed = window.steps[-1].fixed
    assert cached("gpt-4o-mini", window)[-1] == fixed // 128 * 128
    assert cached(CLAUDE, window)[-1] == round(1.15 * fixed)
    for model in ("gpt-5.6-luna", "gpt-5.5", "claude-haiku-4-5", "gemini-2.5-flash"):
        assert cached(model, window)[-1] == 0


def test_a_breakpoint_is_read_whole_and_the_rest_is_written_at_a_premium():
    full, typed = replay_of(Full()), Price(Rate(1, 0, 0.1), Note("price_typed"))
    read, sent = full.steps[-2].tokens - 3, full.steps[-1].tokens
    last = replace(Tariff.of("gpt-5.6-luna"), price=typed).bill([full])[-1]
    assert last.cost == pytest.approx((0.1 * read + 1.25 * (sent - read)) / 1e6)


@pytest.mark.parametrize(("calls", "hit"), [(9, True), (11, False)])
def test_claudes_breakpoint_looks_back_twenty_blocks(calls, hit):
    made = [call(str(n)) for n in range(calls)]
    results = [Message("tool", "Done.", tool_call_id=each["id"]) for each in made]
    asked = [Message("user", "word " * 3000), Message("assistant", None, tool_calls=made)]
    loop = replay_of(Full(), [*asked, *results, Message("assistant", "Done.")], words=0)
    assert (cached(CLAUDE, loop)[-1] > 3000) == hit


@pytest.mark.parametrize(
    ("model", "url"),
    [
        (CLAUDE, None),
        (CLAUDE, "https://api.anthropic.com/v1"),
        ("anthropic/claude-sonnet-4.5", OPENROUTER),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", None),
        ("mistral-small-latest", "https://api.mistral.ai/v1"),
    ],
)
def test_a_cache_that_must_be_asked_for_is_ranked_as_on(model, url):
    full, window = replay_of(Full()), replay_of(Window(max_tokens=3000))
    tariff, off = Tariff.of(model, base_url=url), Tariff.of(model, cache=False, base_url=url)
    assert bill(tariff, full) < bill(tariff, window) < bill(off, window) < bill(off, full)


@pytest.mark.parametrize(
    ("model", "minimum", "block", "minutes", "limit", "ratio"),
    [
        ("gpt-5", 1024, 128, 5, 272_000, 1),
        ("gpt-5.4", 1024, 128, 30, 922_000, 1),
        ("gpt-4.1", 1024, 128, 30, 1_000_000, 1),
        ("gpt-5.5", 1024, 2048, 30, 1_000_000, 1),
        ("claude-sonnet-4-20250514", 1024, 1, 5, 200_000, 1.15),
        ("anthropic.claude-opus-4-6-v1", 4096, 1, 5, 1_000_000, 1.15),
        ("claude-opus-4-7", 2048, 1, 5, 1_000_000, 1.42),
        ("claude-sonnet-5", 1024, 1, 5, 1_000_000, 1.42),
        ("global.anthropic.claude-sonnet-5-5", 512, 1, 5, 1_000_000, 1.42),
        ("deepseek-chat", 128, 128, 120, 64_000, 1),
    ],
)
def test_each_providers_rule_limit_and_tokens(model, minimum, block, minutes, limit, ratio):
    tariff, full = Tariff.of(model), replay_of(Full())
    rule = tariff.rule
    assert (rule.minimum, rule.block, rule.minutes, tariff.window) == (
        minimum,
        block,
        minutes,
        limit,
    )
    assert tariff.price and tariff.sizes(full)[-1] == round(ratio * full.steps[-1].tokens)


@pytest.mark.parametrize(("model", "expired"), [("gpt-4o-mini", 2), ("gpt-5.6-luna", 1)])
def test_the_cache_expires_in_a_long_pause(model, expired):
    start = datetime(2026, 1, 5, 9)
    dates = [start + timedelta(minutes=n) for n in (0, 1, 20, 21, 300)]
    dates[1] = dates[1].replace(tzinfo=UTC)
    messages = [replace(m, at=dates[n // 2]) for n, m in enumerate(chatter(10))]
    tariff, dated = Tariff.of(model), replay_of(Full(), messages)
    assert cached(model, dated)[1:].count(0) == expired
    assert f"in {expired} of the 4" in tariff.notes(dated.steps)[-1]
    assert tariff.notes(replay_of(Full()).steps)[-1].code == "cache_undated"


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
    assert "assumed" in Tariff.of("grok-3-mini").notes()[0]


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
    run = replayed(Summary(max_tokens=600), chatter(40, 60), model=Scripted())
    alone, small = Tariff.of("gpt-4o"), Tariff.of("gpt-4o-mini")
    both = alone.summarized_by(Reader(priced_as="gpt-4o-mini"))
    saved = alone.bill([run]).of("summary").cost - small.bill([run]).of("summary").cost
    assert bill(alone, run) - bill(both, run) == pytest.approx(saved) and saved > 0
    unknown = alone.summarized_by(Reader(priced_as="no-such-model"))
    assert bill(unknown, run) == bill(alone, run)
    assert "summarizer_unpriced" in codes(unknown.notes())
