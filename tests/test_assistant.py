from dataclasses import replace

import pytest

from memoire import (
    Assistant,
    Full,
    MemoireError,
    Memory,
    OpenAIModel,
    Summary,
    Usage,
    Window,
    count_tokens,
)
from memoire.prompt.record import Record
from tests.fakes import Scripted, chatter, codes, holding
from tests.recording_server import broken, error, streamed, usage, web_page


def served(server, strategy, messages=()):
    return holding(strategy, messages, model=OpenAIModel("gpt-4o-mini", base_url=server.url))


def test_the_context_is_what_the_server_received(server):
    memory = served(server, Summary(k=2), chatter(6))
    reply = Assistant(memory).ask("And?")
    assert server.requests[-1].body["messages"] == reply.context.messages
    assert reply.usage.input_tokens == reply.context.tokens
    assert [call.purpose for call in reply.calls] == ["summary", "answer"]
    assert [m.content for m in memory.messages[6:]] == ["And?", reply.text]


def test_a_stream_stores_its_exchange_once_at_its_end():
    memory = Memory(Full(), model=Scripted(["Bon", "jour"]))
    stream = Assistant(memory).stream("Salut")
    assert [next(stream), next(stream)] == ["Bon", "jour"]
    assert (stream.reply, memory.messages) == (None, [])
    assert list(stream) == list(stream) == []
    assert (stream.reply.text, len(memory.messages)) == ("Bonjour", 2)
    assert stream.reply.usage.estimated


def test_an_abandoned_stream_stores_nothing():
    memory = Memory(Full(), model=Scripted(["Bon", "jour"]))
    stream = Assistant(memory).stream("Salut")
    next(stream)
    stream.close()
    assert (list(stream), stream.reply, memory.messages) == ([], None, [])


@pytest.mark.parametrize("fault", [error(401), error(429), broken("Bon"), streamed(), web_page()])
def test_a_failed_turn_stores_nothing_and_can_be_sent_again(server, fault):
    memory = served(server, Full())
    server.queue(fault)
    with pytest.raises(MemoireError):
        Assistant(memory).ask("Salut")
    assert memory.messages == []
    Assistant(memory).ask("Salut")
    assert len(memory.messages) == 2


def test_a_summary_paid_for_by_a_failed_turn_is_billed_to_the_next():
    memory = holding(Summary(k=2), chatter(6), model=Scripted("Summary.", MemoireError("Down.")))
    with pytest.raises(MemoireError, match="Down"):
        Assistant(memory).ask("And?")
    assert [call.purpose for call in Assistant(memory).ask("And?").calls] == ["summary", "answer"]


def test_a_server_that_reads_less_than_was_sent_is_reported(server):
    server.queue(streamed("Hm.", usage=usage(500, 2)))
    assistant = Assistant(served(server, Full(), chatter(100)))
    assert codes(assistant.ask("And?").context.warnings) == ["server_read_less"]
    assert codes(assistant.ask("And?").context.warnings) == []


def test_settings_changed_in_mid_reply_apply_to_the_next():
    memory = holding(Full(), chatter(6), model=Scripted())
    stream = Assistant(memory).stream("And?")
    memory.strategy = Window(k=0)
    list(stream)
    assert len(stream.reply.context.messages) == 7


def test_alice_is_remembered_forgotten_and_remembered_again():
    memory = Memory(Full())
    assistant = Assistant(memory)
    for text in ["Je m'appelle Alice.", "J'aime le thé.", "Il pleut.", "Quel est mon prénom ?"]:
        assistant.ask(text)
    stored = memory.messages
    assert "Alice" in stored[-1].content
    for memory.strategy, remembers in [(Window(k=2), False), (Full(), True)]:
        assert ("Alice" in Assistant(memory.as_of(6)).ask(stored[6].text).text) == remembers
    assert memory.messages == stored


def test_a_record_gives_the_exact_request_after_settings_change():
    model = Scripted(reply=lambda request: ["Fine.", Usage(7, 2, 1)])
    memory = holding(Summary(k=2), chatter(6), model=model, system="Be brief.")
    Assistant(memory).ask("And?")
    memory.strategy, memory.system = Full(), "Other."
    messages = memory.messages
    record = Record.read(messages[7])
    assert record.request(messages, 7) == model.requests[-1].messages
    assert record.usage == Usage(7, 2, 1)
    messages[5] = replace(messages[5], content="edited")
    assert record.request(messages, 7) is None
    assert Record.read(messages[1]) is None
    assert Record.read(replace(messages[7], record={**messages[7].record, "kept": [1]})) is None


def test_a_blank_question_is_refused():
    with pytest.raises(ValueError, match="empty"):
        Assistant(Memory(Full())).ask("  \n")


def test_a_reply_that_ends_after_a_clear_is_not_stored():
    memory = Memory(Window())
    memory.add("user", "My secret code is 4471.")
    stream = Assistant(memory).stream("What is my secret code?")
    next(stream)
    memory.clear()
    list(stream)
    assert memory.messages == []


@pytest.mark.parametrize("given", [None, [{"content": "Hello"}]])
def test_a_model_that_yields_no_text_is_named(given):
    model = type("Mine", (), {"name": "mine", "stream": lambda self, request: given})()
    with pytest.raises(MemoireError, match=r"Mine\.stream must yield"):
        Assistant(Memory(Window(), model=model)).ask("Hello")


def test_a_usage_of_zeros_is_no_usage():
    model = Scripted(["Hi.", Usage(0, 0, None)])
    reply = Assistant(Memory(Window(), model=model)).ask("word " * 300)
    assert (reply.usage.estimated, codes(reply.context.warnings)) == (True, [])


def test_a_cut_reply_is_kept_and_marked(server):
    server.queue(streamed("It begins", finish_reason="length"))
    memory = served(server, Full())
    cut, whole = Assistant(memory).ask("Tell me."), Assistant(memory).ask("Go on.")
    assert (cut.text, cut.cut, codes(cut.context.warnings)) == ("It begins", True, ["reply_cut"])
    assert [Record.read(m).cut for m in memory.messages[1::2]] == [True, False]
    assert not whole.cut and "cut" not in memory.messages[3].record


@pytest.mark.parametrize("pieces", [["Hm, so.", "</thi", "nk>\nOui"], ["[THINK]Hm[/THINK]Oui"]])
def test_only_the_answer_is_stored(server, pieces):
    server.queue(streamed(*pieces))
    for memory in served(server, Full()), Memory(Full(), model=Scripted(pieces)):
        assert Assistant(memory).ask("?").text == memory.messages[1].content == "Oui"


@pytest.mark.slow
@pytest.mark.parametrize("ratio", [0.8, 1, 1.3])
@pytest.mark.parametrize("words", [8, 40])
def test_a_server_that_drops_old_messages_is_noticed_within_five_turns(ratio, words):
    dropped = []

    def reply(request):
        kept = request.messages
        while count_tokens(kept) * ratio > 2048:
            kept = kept[1:]
        dropped.append(kept != request.messages)
        return ["Noted.", Usage(int(count_tokens(kept) * ratio), 2)]

    assistant = Assistant(Memory(Full(), model=Scripted(reply=reply, name="local")))
    for message in chatter(400, words):
        if codes(assistant.ask(message.text).context.warnings).count("server_read_less"):
            break
    assert 1 <= sum(dropped) <= 5


def test_each_call_is_priced_from_the_usage_that_the_server_gave(server):
    calls = Assistant(served(server, Summary(k=2), chatter(6))).ask("And?").calls
    # gpt-4o-mini's prices, for a million tokens in and out.
    listed = [(0.15 * c.usage.input_tokens + 0.6 * c.usage.output_tokens) / 1e6 for c in calls]
    assert [call.cost for call in calls] == pytest.approx(listed)
    assert calls.cost == pytest.approx(sum(listed))
    assert len(listed) == 2 and all(listed)
