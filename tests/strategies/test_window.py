from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as some
from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages

from memoire import Assistant, Full, MemoireError, Message, OpenAIModel, Window, count_tokens
from tests.fakes import call, chatter, codes, holding
from tests.recording_server import RecordingServer, error

TOOL_USE = [
    Message("user", "Weather in Paris and Lyon?"),
    Message("assistant", None, tool_calls=[call("a"), call("b")]),
    Message("tool", "18 °C", tool_call_id="a"),
    Message("tool", "21 °C", tool_call_id="b"),
    Message("assistant", "18 and 21 degrees."),
]


def roles(context):
    return [message["role"] for message in context.messages]


def by_langchain(messages, limit, counter):
    trimmed = trim_messages(
        convert_to_messages(messages),
        max_tokens=limit,
        token_counter=counter,
        strategy="last",
        include_system=True,
    )
    return convert_to_openai_messages(trimmed)


@given(some.integers(0, 30), some.integers(40, 600), some.booleans(), some.integers(0, 99))
def test_picks_what_trim_messages_picks(count, budget, with_system, seed):
    memory = holding(Full(), chatter(count, seed=seed), system="Be brief." * with_system)
    everything = memory.context("And then?").messages
    memory.strategy = Window(max_tokens=budget)

    # LangChain counts the system prompt apart, so the reply's 3 tokens come off the limit instead.
    def counter(messages):
        return count_tokens(convert_to_openai_messages(messages)) - 3

    assert memory.context("And then?").messages == by_langchain(everything, budget - 3, counter)


@pytest.mark.parametrize("k", range(8))
def test_k_counts_earlier_messages_only(k):
    memory = holding(Full(), chatter(6), system="Be brief.")
    everything = memory.context("And then?").messages
    memory.strategy = Window(k=k, max_tokens=None)
    assert memory.context("And then?").messages == by_langchain(everything, k + 2, len)


def test_an_oversize_question_goes_out_whole():
    question = "word " * 300
    context = holding(Window(max_tokens=100), chatter(4), system="Be brief.").context(question)
    assert [m["content"] for m in context.messages] == ["Be brief.", question]
    assert context.over_budget
    assert codes(context.warnings) == ["over_budget"]


def test_a_passage_pushes_nothing_out():
    memory = holding(Window(max_tokens=100), chatter(6, words=8))
    context = memory.context("Ceiling?", passages=["word " * 300])
    assert context.messages[-1]["content"].endswith("Ceiling?")
    assert context.messages[:-1] == memory.context("Ceiling?").messages[:-1] != []
    assert context.parts["passages"] > 300
    assert not context.over_budget


@pytest.mark.parametrize(
    "strategy", [Window(k=k) for k in range(6)] + [Window(max_tokens=n) for n in range(10, 110, 4)]
)
def test_a_call_and_its_results_stay_or_go_together(strategy):
    context = holding(strategy, TOOL_USE).context("Thanks")
    assert len(set(context.fates[1:4])) == 1
    assert roles(context)[0] != "tool"


def test_a_call_with_no_result_is_left_out():
    context = holding(Full(), TOOL_USE[:2]).context("Never mind. A joke?")
    assert roles(context) == ["user", "user"]
    assert context.fates[1] == "dropped"
    assert context.reasons[1].code == "call_unanswered"


def test_a_tool_loop_sends_its_whole_question():
    context = holding(Window(k=0, max_tokens=10), [*chatter(2), *TOOL_USE[:4]]).context()
    assert roles(context) == ["user", "assistant", "tool", "tool"]
    assert context.messages[1]["tool_calls"] == [call("a"), call("b")]


def test_a_strict_server_is_answered_by_whole_turns():
    def strict(body):
        if body["messages"][0]["role"] != "user":
            return error(400, "Conversation roles must alternate user/assistant/user/assistant/...")
        return "Fine."

    with RecordingServer(strict) as server:
        memory = holding(Window(k=3), chatter(6), model=OpenAIModel("gemma", base_url=server.url))
        with pytest.raises(MemoireError, match="whole_turns"):
            Assistant(memory).ask("And?")
        memory.strategy = Window(k=3, whole_turns=True)
        reply = Assistant(memory).ask("And?")
    assert reply.text == "Fine."
    assert codes(reply.context.reasons[2:5]) == ["beyond_k", "opens_on_user", "sent"]


def test_the_window_stops_at_a_huge_message_and_says_why():
    messages = [*chatter(2, words=4), Message("user", "log line " * 900), *chatter(3, words=4)]
    context = holding(Window(max_tokens=300), messages).context("And?")
    assert context.fates == ["dropped"] * 3 + ["kept"] * 3
    assert codes(context.reasons[1:3]) == ["beyond_budget", "does_not_fit"]
    assert context.reasons[2].details["tokens"] > 1500
    assert context.limit == "max_tokens"


@pytest.mark.parametrize(
    "settings", [{"k": -1}, {"k": 1.5}, {"k": True}, {"max_tokens": 0}, {"whole_turns": "yes"}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))) as raised:
        Window(**settings)
    assert isinstance(raised.value, MemoireError)


@pytest.mark.parametrize("share", [0, -0.5, 1.5, True, "0.75", None, float("nan")])
def test_evict_to_must_be_a_share(share):
    with pytest.raises(MemoireError, match="evict_to must be a share"):
        Window(evict_to=share)


def each_turn(window, messages, **options):
    memory = holding(window, messages, **options)
    return [memory.as_of(i).context(messages[i].text) for i in range(0, len(messages), 2)]


def test_k_fills_up_then_empties_to_its_share():
    turns = each_turn(Window(k=8, max_tokens=None, evict_to=0.5), chatter(22))
    assert [len(turn.messages) - 1 for turn in turns] == [0, 2, 4, 6, 8, 4, 6, 8, 4, 6, 8]
    assert codes(turns[5].reasons[5:7]) == ["evicted_ahead", "sent"]


@pytest.mark.parametrize("whole_turns", [False, True])
def test_evicting_ahead_keeps_the_start_of_the_prompt_in_place(whole_turns):
    window = Window(max_tokens=4000, evict_to=0.75, whole_turns=whole_turns)
    turns = each_turn(window, chatter(400), system="Be brief.")
    repeated = 0
    for before, after in pairwise(turns):
        if after.messages[: len(before.messages)] == before.messages:
            repeated += before.tokens
        else:
            assert 2850 < after.tokens < 3050
        assert after.tokens <= 4000
        assert not whole_turns or roles(after)[1] == "user"
    assert repeated / sum(turn.tokens for turn in turns) >= 0.9


def test_evicting_ahead_spares_the_last_exchange():
    turns = each_turn(Window(k=2, evict_to=0.5), chatter(10))
    assert [len(turn.messages) for turn in turns[1:]] == [3] * 4


def test_a_long_question_that_was_never_stored_evicts_nothing():
    memory = holding(Window(evict_to=0.75), chatter(100))
    before = memory.context("And?").messages
    assert len(memory.context("word " * 900).messages) < len(before)
    assert memory.context("And?").messages == before
