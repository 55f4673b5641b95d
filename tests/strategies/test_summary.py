import re
import threading

import pytest

from memoire import (
    Assistant,
    Memory,
    Message,
    OpenAIModel,
    Summary,
    Usage,
    Window,
    count_tokens,
    open_store,
)
from memoire.models.base import overflow
from tests.fakes import Scripted, chatter, codes, holding, text_of
from tests.recording_server import RecordingServer, broken, error, streamed, usage

pytestmark = pytest.mark.usefixtures("any_summary")


def marks(model):
    sent = "\n".join(text_of(request.messages) for request in model.sent("summary"))
    return [int(mark) for mark in re.findall(r"#(\d+)#", sent)]


def replay(memory, messages):
    for message in messages:
        if message.role == "user":
            yield memory.context(message.content)
        memory.extend([message])


@pytest.mark.parametrize("words", [20, 40])
def test_200_turns_take_few_calls_and_stay_in_budget(words):
    model = Scripted(reply=lambda request: "remember " * 200)
    contexts = list(replay(Memory(Summary(max_tokens=800), model=model), chatter(400, words)))
    assert len(model.requests) <= 60
    assert max(count_tokens(context.messages) for context in contexts) <= 800
    assert marks(model) == list(range(contexts[-1].fates.count("summarized")))
    assert "dropped" not in contexts[-1].fates


def test_each_round_builds_on_the_last_summary():
    model = Scripted(reply=lambda request: f"Round {len(model.requests)}.")
    *_, context = replay(Memory(Summary(max_tokens=300), model=model), chatter(40))
    assert len(model.requests) > 2
    for number, request in enumerate(model.requests[1:], start=1):
        assert f"Round {number}." in text_of(request.messages)
    assert context.summary == f"Round {len(model.requests)}."


@pytest.mark.parametrize(("window", "known"), [(2048, False), (700, False), (700, True)])
def test_600_messages_at_once_go_in_requests_that_fit(window, known):
    accepted = Scripted()

    def reply(request):
        if count_tokens(request.messages) + request.max_tokens > window:
            assert not known
            return overflow()
        accepted.requests.append(request)
        return "So far so good."

    model = Scripted(reply=reply, name="local")
    model.context_window = window if known else None
    context = holding(Summary(max_tokens=600), chatter(600), model=model).context("And?")
    assert codes(context.warnings) == []
    assert marks(accepted) == list(range(context.fates.count("summarized")))
    assert context.fates.count("summarized") > 580


def test_a_message_larger_than_the_model_reaches_it_in_slices():
    huge = Message("user", " ".join(f"#{i}#" for i in range(3000)))
    model = Scripted(name="local")
    holding(Summary(), [huge, Message("assistant", "Seen.")], model=model).context("And?")
    assert marks(model) == list(range(3000))
    assert max(count_tokens(request.messages) for request in model.requests) < 2000


def test_a_summarizer_that_writes_ever_more_is_cut():
    model = Scripted(reply=lambda request: "It goes on. " * 100 * len(model.requests))
    for context in replay(Memory(Summary(max_tokens=400), model=model), chatter(80)):
        assert count_tokens(context.messages) == context.tokens <= 400
    assert context.summary.endswith("on.")


@pytest.mark.parametrize(
    "fault", [error(429, "Rate limit reached"), broken("Alice", " lives"), streamed(" ")]
)
def test_failed_summary_keeps_every_message(fault):
    with RecordingServer(lambda body: "The real summary.") as server:
        model = OpenAIModel("gpt-4o-mini", base_url=server.url)
        memory = holding(Summary(max_tokens=300), chatter(20), model=model)
        server.queue(fault)
        failed = memory.context("And?")
        retried = memory.context("And?")
    assert failed.messages == holding(Window(max_tokens=300), chatter(20)).context("And?").messages
    assert codes(failed.warnings) == ["summary_failed"]
    assert failed.summary is None
    assert "summarized" not in failed.fates
    assert retried.summary == "The real summary."
    assert "#0#" in text_of(server.requests[-1].body["messages"])


def test_a_foreign_error_is_named_but_not_quoted():
    model = Scripted(RuntimeError("key sk-secret"))
    warning = holding(Summary(k=2), chatter(6), model=model).context("And?").warnings[0]
    assert "RuntimeError" in warning
    assert "sk-secret" not in warning


def test_a_model_that_only_reasons_gets_one_more_try_with_more_room():
    with RecordingServer(lambda body: streamed(finish_reason="length")) as server:
        model = OpenAIModel("o4-mini", base_url=server.url)
        memory = holding(Summary(k=4), chatter(6), model=model)
        server.queue("The first summary.")
        memory.context("And?")
        memory.extend(chatter(6))
        context = memory.context("And?")
    _, first, second = (request.body["max_tokens"] for request in server.requests)
    assert second > 2 * first
    assert context.summary == "The first summary."
    assert codes(context.warnings) == ["summary_failed"]
    assert context.fates == ["summarized"] * 4 + ["dropped"] * 4 + ["kept"] * 4


def test_the_second_try_counts_and_both_are_billed():
    model = Scripted([Usage(100, 300)], "At last.")
    context = holding(Summary(k=2), chatter(6), model=model).context("And?")
    assert (context.summary, len(context.calls)) == ("At last.", 2)


def test_clear_leaves_no_trace_of_the_summary():
    model = Scripted("Old secret.", reply=lambda request: "New.")
    memory = holding(Summary(k=2), chatter(6), model=model)
    memory.context("And?")
    memory.clear()
    memory.extend(chatter(6))
    assert memory.context("And?").summary == "New."
    assert "Old secret" not in text_of(model.requests[-1].messages)


def test_a_summary_that_arrives_after_clear_is_thrown_away():
    def clear_then_answer(request):
        clearing = threading.Thread(target=memory.clear)
        clearing.start()
        clearing.join()
        return "Old secret."

    memory = holding(Summary(k=2), chatter(6), model=Scripted(reply=clear_then_answer))
    assert memory.context("And?").messages == [{"role": "user", "content": "And?"}]
    memory.extend(chatter(6))
    assert memory.preview("And?").summary is None


def test_paid_summaries_are_reused_when_settings_come_back():
    model = Scripted(reply=lambda request: f"Round {len(model.requests)}.")
    memory = holding(Window(), chatter(60), model=model)
    settings = [Summary(k=10), Summary(k=2), Summary(max_tokens=500), Window()]

    def tour():
        for memory.strategy in settings:
            yield memory.context("And?").messages

    first, paid = list(tour()), len(model.requests)
    assert list(tour()) == first
    assert len(model.requests) == paid


def test_a_summary_belongs_to_its_model():
    memory = holding(Summary(k=2), chatter(6), model=Scripted("By the first."))
    memory.context("And?")
    memory.model = Scripted("By the second.", name="gpt-4o")
    assert memory.context("And?").summary == "By the second."


def test_an_earlier_view_sees_no_later_summary():
    model = Scripted(reply=lambda request: text_of(request.messages[1:]))
    memory = holding(Summary(k=2, max_tokens=4000), chatter(12, words=2), model=model)
    memory.context("And?")
    assert "#7#" not in text_of(memory.as_of(6).context("And?").messages)


def test_preview_calls_nothing_and_counts_the_cap():
    model = Scripted(reply=lambda request: "long " * 900)
    memory = holding(Summary(max_tokens=600), chatter(40), model=model)
    preview = memory.preview("And?")
    assert model.requests == []
    assert preview.summary_pending
    context = memory.context("And?")
    assert context.tokens <= preview.tokens <= min(600, context.tokens + 10)
    assert preview.fates == context.fates


@pytest.mark.parametrize(
    ("said", "asked"), [("Je suis à Lyon avec ma sœur.", "français"), ("I am in Lyon.", "Write")]
)
def test_the_summary_is_asked_for_in_the_conversations_language(said, asked):
    model = Scripted()
    holding(Summary(k=0), [Message("user", said)], model=model).context("?")
    assert asked in model.requests[0].messages[-1]["content"]


def test_no_call_is_made_for_a_summary_that_has_no_room():
    model = Scripted()
    context = holding(Summary(max_tokens=100), chatter(20), model=model).context("word " * 80)
    assert model.requests == []
    assert codes(context.warnings) == ["summary_no_room"]


def test_a_prepared_summary_spares_the_next_question_and_is_billed_to_it():
    model = Scripted()
    memory = Memory(Summary(max_tokens=400), model=model)
    billed = 0
    for question in chatter(40):
        reply = Assistant(memory).ask(question.content[:60])
        assert reply.context.calls == []
        billed += len(reply.calls)
        assert billed == len(model.requests)
        memory.prepare()
    assert len(model.sent("summary")) > 2


def test_two_threads_pay_for_one_summary():
    model = Scripted()
    memory = holding(Summary(k=2), chatter(10), model=model)
    threads = [threading.Thread(target=memory.context, args=("And?",)) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "said",
    [
        "Hola, me llamo Ana y vivo en la ciudad de Sevilla, que es muy bonita.",
        "Ciao, il mio nome è Luca e la mia casa è in un paese di montagna.",
        "Olá, é a primeira vez que viajo de comboio, mas não sei se há lugar.",
        "Ik denk dat je de trein en de bus kunt nemen.",
    ],
)
def test_no_other_language_is_taken_for_french(said):
    model = Scripted()
    holding(Summary(k=0), [Message("user", said)], model=model).context("?")
    asked = text_of(model.requests[0].messages)
    assert "in the language of the conversation" in asked and "français" not in asked


def on(server, messages, name="gpt-4o-mini", strategy=None):
    model = OpenAIModel(name, base_url=server.url)
    return holding(strategy or Summary(k=2), messages, model=model)


def test_three_words_cut_for_length_are_no_summary(server):
    server.reply = lambda body: streamed("The user said", finish_reason="length")
    context = on(server, chatter(38)).context("And?")
    assert (context.summary, codes(context.warnings)) == (None, ["summary_failed"])
    assert [call.end for call in context.calls] == ["cut", "cut"]


def test_a_model_that_needs_room_gets_it_from_then_on_and_its_reasoning_is_left_out(server):
    def reply(body):
        if body["max_tokens"] < 1000:
            return streamed("Let me think. " * 100, finish_reason="length")
        return "Let me think.</think>Alice lives in Lyon."

    server.reply = reply
    memory = on(server, chatter(6))
    assert memory.context("And?").summary == "Alice lives in Lyon."
    memory.extend(chatter(6))
    assert [call.end for call in memory.context("And?").calls] == ["whole"]


def test_reasoning_outside_the_limit_does_not_make_a_summary_cut(server):
    server.queue(streamed("Whole.", usage=usage(150, 5) | {"total_tokens": 5000}))
    assert [call.end for call in on(server, chatter(6)).context("And?").calls] == ["whole"]


LOG = [Message("user", "\n".join(f"#{i}# GET /a 200" for i in range(6000))), *chatter(3)[1:]]


def test_a_listed_window_takes_a_long_log_in_a_few_calls():
    model = Scripted()
    assert holding(Summary(), LOG, model=model).context("And?").summary
    assert len(model.requests) <= 6


@pytest.mark.slow
def test_slices_that_were_paid_for_outlast_failures_and_restarts(tmp_path):
    url, accepted, summaries = f"sqlite:///{tmp_path}/chat.db", Scripted(), []
    holding(Window(), LOG, history=open_store(url).history("a"))

    def reply(request):
        accepted.requests.append(request)
        return f"Round {len(accepted.requests)}."

    for _ in range(3):
        model = Scripted(name="local")
        model.reply = lambda r, m=model: reply(r) if len(m.requests) <= 20 else RuntimeError()
        memory = Memory(Summary(), history=open_store(url).history("a"), model=model)
        summaries.append(memory.context("And?").summary)
    assert marks(accepted)[:6000] == list(range(6000)) and len(marks(accepted)) <= 6002
    assert (summaries[0], summaries[-1]) == (None, f"Round {len(accepted.requests)}.")
    assert "Round 20." in text_of(accepted.requests[20].messages)


@pytest.mark.slow
@pytest.mark.parametrize("silent", [True, False])
def test_batches_shrink_for_a_server_that_takes_less_than_the_listed_window(server, silent):
    read = []

    def reply(body):
        if count_tokens(body["messages"]) <= 4096:
            read.extend(re.findall(r"#(\d+)# GET", text_of(body["messages"])))
            return "Seen."
        if silent:
            return streamed("Half seen.", usage=usage(2048, 3))
        return error(413, "Request too large: Limit 4096", code="rate_limit_exceeded")

    server.reply = reply
    assert on(server, LOG, strategy=Summary()).context("And?").summary == "Seen."
    assert len(read) == 6000
