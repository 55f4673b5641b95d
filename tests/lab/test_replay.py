from functools import partial
from itertools import takewhile

import pytest
from hypothesis import given

from memoire import (
    Assistant,
    Conversation,
    Full,
    MemoireError,
    Memory,
    Message,
    OpenAIModel,
    Probe,
    Reader,
    Recall,
    Summary,
    Window,
    count_tokens,
    example,
)
from memoire.errors import Note
from memoire.lab.bill import Tariff
from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from memoire.models.call_cache import CallCache
from memoire.models.client import Client
from memoire.models.prices import Price, Rate, price_of
from memoire.text import blocks
from tests.fakes import Scripted, chatter, codes, replayed
from tests.prompt.test_rules import strategies, transcripts
from tests.recording_server import error

FOUR = [Full(), Window(max_tokens=600), Summary(max_tokens=600), Recall(max_tokens=600)]


def tariff(cache_read=None, window=None, cache=True):
    return Tariff(Price(Rate(1, 4, cache_read), Note("price_typed")), window, cache)


def studied(messages, strategies, probes=(), model=None, **options):
    paid = model and Client(model, retries=True, cache=CallCache())
    study = Replayer(Setup(paid or Reader()))
    case = Case.of(Conversation("", messages, list(probes)))
    study.run([case], [Full(), *strategies], **options)
    return study, case


@pytest.mark.slow
@pytest.mark.parametrize("strategy", [*FOUR, Window(max_tokens=1800, evict_to=0.75)], ids=repr)
def test_the_replayed_bill_is_what_a_server_receives_in_a_real_chat(server, strategy):
    messages = example("trip", "en").messages
    replies = {q.text: a.text for q, a in zip(messages[::2], messages[1::2], strict=True)}
    sent = []

    def reply(body):
        last = body["messages"][-1]["content"]
        text = next((a for q, a in replies.items() if last.endswith(q)), "Alice plans a trip.")
        sent.append((body["messages"], text))
        return text

    server.reply = reply
    model = OpenAIModel("gpt-4o-mini", base_url=server.url)
    memory = Memory(strategy, model=model)
    for question in replies:
        Assistant(memory).ask(question)
    received, answers = list(sent), [m for m, text in sent if text in replies.values()]

    study, case = studied(memory.messages, [strategy], model=model)
    bill = study.row([case], strategy, tariff(cache=False))
    assert bill.input_tokens == sum(count_tokens(request) for request, _ in received)
    assert bill.output_tokens == sum(count_tokens(text) for _, text in received)
    assert bill.peak_tokens == max(map(count_tokens, answers))
    assert bill.summary_calls == len(received) - len(replies) == len(sent) - len(received)
    assert bill.cost == pytest.approx((bill.input_tokens + 4 * bill.output_tokens) / 1e6)


@given(transcripts, strategies)
def test_the_repeated_start_is_that_of_the_real_requests(stored, strategy):
    marked = [
        Message(m.role, f"{i} {m.text}", None, None, m.tool_calls, m.tool_call_id)
        for i, m in enumerate(stored)
    ]
    requests = []
    model, note = Scripted(), lambda context: requests.append(context.messages)
    steps = replayed(strategy, marked, each_call=note, model=model, system="Be brief.").steps
    count = partial(count_tokens, model=model.name)
    assert [step.tokens for step in steps] == list(map(count, requests))
    for step, before, now in zip(steps[1:], requests, requests[1:], strict=False):
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(before, now, strict=False))
        same = [message for message, _ in pairs]
        prompts = {blocks.split(request[0]["content"], "system")[1] for request in (before, now)}
        same = same or [Message("system", prompt) for prompt in prompts if len(prompts) == 1]
        assert step.repeated == count(same) - 3


def test_the_cache_puts_off_the_turn_at_which_a_window_is_cheaper():
    study, case = studied(chatter(120, words=60), [Window()])
    replays = [study.get(case, strategy) for strategy in (Window(), Full())]
    first_cut = next(n for n, step in enumerate(replays[0].steps, 1) if step.limited)
    assert tariff(cache=False).cheaper_from(*replays) == first_cut
    assert tariff(0.5).cheaper_from(*replays) > first_cut
    report = study.report("", [case], [Window()], tariff(0.01))
    assert codes(report.against_full(report.rows[0])) == ["never_cheaper"]
    assert all(call.usage.cached_tokens % 128 == 0 for call in tariff(0.5).bill(replays[1:]))
    assert study.row([case], Full(), tariff(cache=False)).cached_share == 0


def test_the_replay_goes_on_past_an_overflow():
    study, case = studied(chatter(80), [])
    steps = study.get(case, Full()).steps
    turn = tariff(window=500).overflow_turn(study.get(case, Full()))
    assert steps[turn - 2].tokens <= 500 < steps[turn - 1].tokens
    assert len(steps) == 40


def test_an_unknown_price_is_unknown_and_not_zero():
    study, case = studied(chatter(6), [])
    assert price_of("no-such-model") is None
    assert study.row([case], Full(), Tariff.of("no-such-model")).cost is None
    assert study.row([case], Full(), Tariff.of("gpt-4o-mini")).cost > 0


def test_a_dearer_tier_and_cache_writes_are_billed():
    price = Price(Rate(1, 2, 0.1, 1.25), Note("price_typed"), ((100, Rate(10, 20)),))
    assert price.of(100, 10, cached=50, stored=40) == pytest.approx((10 + 5 + 50 + 20) / 1e6)
    assert price.of(101, 10) == pytest.approx(1210 / 1e6)


@pytest.mark.usefixtures("any_summary")
def test_each_miss_says_why():
    messages = [Message("user", "My name is Alice."), *chatter(21)[1:]]
    name = Probe("What is my name?", "Alice", [0])
    for summary, code in (("She is Alice.", "hit_summary"), ("A chat.", "miss_summary")):
        model = Scripted(reply=lambda _, text=summary: text)
        study, case = studied(messages, [Window(k=4), Summary(k=4)], [name], model)
        [lost], [folded] = (
            study.get(case, s).outcomes.values() for s in (Window(k=4), Summary(k=4))
        )
        assert lost.why == "Message 1 left the window at turn 4."
        assert (folded.why.code, folded.kept) == (code, code == "hit_summary")


def test_being_in_the_prompt_is_not_being_answered():
    messages, probe = [Message("user", "I am Alice.")], Probe("Who am I?", "Alice", [0])
    study, case = studied(messages, [], [probe], Scripted())
    assert study.row([case], Full(), tariff()).answered is None
    study.run([case], [Full()], ask=True)
    row = study.row([case], Full(), tariff())
    assert (row.evidence_kept, row.answered) == (1, 0)


@pytest.mark.usefixtures("any_summary")
def test_the_forecast_calls_no_server_and_is_near_the_run(server):
    server.reply = lambda body: "and " * 150
    study = Replayer(
        Setup(Client(OpenAIModel("gpt-4o-mini", base_url=server.url), cache=CallCache()))
    )
    cases = [Case.of(example("trip", "fr"))]
    expected = study.forecast(cases, FOUR, ask=True)
    assert server.requests == []
    study.run(cases, FOUR, ask=True)
    assert len(server.requests) == len(study.setup.ledger) == pytest.approx(len(expected), abs=1)
    assert study.forecast(cases, FOUR, ask=True) == []


def test_a_failed_summary_stops_the_run_at_once(server):
    server.reply = lambda body: error(401)
    with pytest.raises(MemoireError, match="replay stopped"):
        studied(chatter(200), [Summary()], model=OpenAIModel("gpt-4o-mini", base_url=server.url))
    assert len(server.requests) == 1


def test_a_passing_refusal_does_not_cost_a_paid_run(server, monkeypatch):
    monkeypatch.setattr("memoire.models.client.PAUSES", (0, 0))
    server.queue("A summary.", error(429), error(503))
    model = OpenAIModel("gpt-4o-mini", base_url=server.url)
    study, _ = studied(chatter(200), [Summary()], model=model)
    assert len(study.setup.ledger) == len(server.requests) - 2
