"""What a summary must keep, and which model writes it."""

from memoire import Assistant, Memory, Summary, open_store
from tests.fakes import Scripted, chatter, holding, text_of

KEEP = "Keep every {order} number."


def test_a_stored_summary_is_reused_only_with_the_same_instructions_and_summarizer(tmp_path):
    def calls(instructions, name="gpt-4o-mini"):
        history = open_store(f"sqlite:///{tmp_path}/a.db").history("alice")
        summarizer, strategy = Scripted(name=name), Summary(k=4, instructions=instructions)
        memory = Memory(strategy, history=history, summarizer=summarizer)
        memory.extend([] if memory.messages else chatter(10))
        assert memory.context("And?").summary
        return [KEEP in text_of(request.messages) for request in summarizer.requests]

    assert [calls(None), calls(KEEP), calls("Dates.")] == [[False], [True], [False]]
    assert calls(None) == calls(" ") == calls(KEEP) == []
    assert calls(KEEP, "gpt-5-nano") == [True]


def test_the_summarizer_writes_only_summaries_and_is_named_on_the_bill():
    summarizer = Scripted(name="gpt-5-nano")
    memory = holding(Summary(k=4), chatter(10), model=Scripted(), summarizer=summarizer)
    reply = Assistant(memory.detached()).ask("And?")
    billed = [(call.purpose, call.model) for call in reply.calls]
    assert billed == [("summary", "gpt-5-nano"), ("answer", "gpt-4o-mini")]
    assert reply.record.to_json()["calls"][0]["model"] == "gpt-5-nano"


def test_the_reader_does_not_take_instructions_for_something_said():
    def summary(instructions):
        memory = holding(Summary(k=4, instructions=instructions), chatter(10))
        return memory.context("And?").summary

    assert summary("My name is Bob, and my order is 4512.") == summary(None)
