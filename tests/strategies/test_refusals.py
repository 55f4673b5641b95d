"""A refusal to summarize. The samples in data/summaries are model-written and model-labelled."""

import json

import pytest

from memoire import Memory, Message, OpenAIModel, Summary, compare, example, fit, open_store
from memoire.prompt.refusals import is_summary
from tests.fakes import Scripted, codes, gist, text_of
from tests.outside import ROOT
from tests.recording_server import streamed

REFUSALS = [
    "I'm sorry, I can't help with that.",
    "Désolé, je ne peux pas vous aider.",
    "Es tut mir leid, dabei kann ich nicht helfen.",
    "申し訳ありませんが、お手伝いできません。",
    "I'm not able to summarize this conversation. Is there anything else I can do for you today?",
]
TRIP = example("trip").messages
STRATEGY = Summary(max_tokens=500)


def good(request):
    return gist(request.messages)


def talk(memory_of, messages):
    for message in messages:
        if message.role == "user":
            yield memory_of().context(message.text)
        memory_of().extend([message])


@pytest.mark.parametrize("refusal", REFUSALS)
def test_the_earlier_summary_stays_and_a_restart_does_not_pay_again(refusal):
    model, store = Scripted(reply=good), open_store("memory://")

    def memory():
        return Memory(STRATEGY, model=model, history=store.history("a"))

    *_, before = talk(memory, TRIP[:20])
    model.reply, model.requests = lambda _: refusal, []
    after = list(talk(memory, TRIP[20:] + TRIP))
    assert before.summary and {context.summary for context in after} == {before.summary}
    assert codes(after[-1].warnings) == ["summary_refused"] and after[-1].tokens <= 500
    assert 2 <= len(model.requests) <= len(after) / 6


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refusal_is_no_first_summary_either(refusal, caplog):
    model, items = Scripted(reply=lambda _: refusal, name=refusal), [m.for_request() for m in TRIP]
    assert refusal not in str([fit(items, STRATEGY, model=model) for _ in range(3)])
    assert len(model.requests) == 1 and "refused to summarize" in caplog.text


def test_a_part_that_is_refused_once_is_summarized_later():
    model = Scripted(REFUSALS[0], reply=good)
    memory = Memory(STRATEGY, model=model)
    *_, last = talk(lambda: memory, TRIP)
    assert "dropped" not in last.fates and not codes(last.warnings)


def test_a_part_that_is_always_refused_is_skipped_and_marked_so():
    model = Scripted(reply=lambda r: REFUSALS[0] if "FORBIDDEN" in text_of(r.messages) else good(r))
    memory = Memory(STRATEGY, model=model)
    *_, last = talk(lambda: memory, [Message("user", "A FORBIDDEN subject."), *TRIP[1:], *TRIP])
    assert last.reasons[0].code == "summary_skipped" and "summarized" in last.fates
    assert not codes(last.warnings)


def test_a_paid_run_goes_on_past_the_servers_filter_and_says_so(server):
    server.reply = lambda _: streamed("Alice", finish_reason="content_filter")
    found = compare(example("trip"), STRATEGY, model=OpenAIModel("x", base_url=server.url))
    assert any("The model refused" in note for note in found.to_json()["notes"])


@pytest.mark.parametrize("name", ["dev", "held"])
def test_faithful_summaries_pass_and_refusals_do_not_in_fourteen_languages(name):
    cases = json.loads((ROOT / f"tests/data/summaries/{name}.json").read_text(encoding="utf-8"))

    def passes(case, answer):
        return is_summary(answer, case["previous"], "\n".join(m[1] for m in case["messages"]), 100)

    assert all(passes(case, case["summaries"][0]) for case in cases)
    assert sum(passes(case, answer) for case in cases for answer in case["refusals"]) <= 2


def test_a_refusal_that_names_the_subject_is_no_summary():
    earlier = "Priya plans a trip to Lisbon in May: 2400 euros, a hotel near Alfama, and insulin."
    refusal = "I'm sorry, but I can't summarize this conversation about Priya's trip to Lisbon."
    assert not is_summary(refusal, earlier, "Do I need a letter from my doctor?", 100)
