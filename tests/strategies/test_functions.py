"""A function from messages to messages is a strategy, wherever one is taken."""

import copy
import json
from pathlib import Path

import pytest

from memoire import (
    Conversation,
    MemoireError,
    Memory,
    Message,
    Probe,
    Window,
    advise,
    compare,
    count_tokens,
    example,
    fit,
)
from memoire.cli import main
from tests.fakes import chatter
from tests.lab.probes.test_tool_calls import booking

RIVALS = Path(__file__).parents[2] / "examples" / "rivals.py"
TRIP = example("trip", "en")
SAME = ("input_tokens", "peak_tokens", "evidence_kept", "cost")


def last(messages, count=5):
    return messages[-count:]


def copied(messages):
    return copy.deepcopy(messages[-5:])


def noted(messages):
    return [{"role": "user", "content": "Notes: the dog is Biscuit."}, *messages[-3:]]


def blanked(messages):
    return [m | {"content": "gone"} if m["role"] == "tool" else m for m in messages]


def figures(strategy, conversation=TRIP):
    row = compare(conversation, [strategy]).to_json()["strategies"][-1]
    return [row[name] for name in SAME]


def for_openai(messages):
    return [message.for_request() for message in messages]


@pytest.mark.parametrize("function", [last, copied, lambda messages: tuple(messages[-5:])])
def test_it_scores_as_the_strategy_that_sends_the_same(function):
    assert figures(function) == figures(Window(k=4))


def test_the_identity_scores_as_full_on_an_agents_log():
    assert figures(lambda messages: messages, booking()) == figures("full", booking())


def test_its_own_text_is_billed_and_counts_if_it_holds_the_answer():
    messages = [Message("user", "My dog is Biscuit, and I live in Lyon."), *chatter(12)[1:]]
    talk = Conversation("", messages, [Probe("Dog?", "Biscuit", [0]), Probe("Town?", "Lyon", [0])])
    tokens, _, kept, _ = figures(noted, talk)
    bare = figures(lambda messages: messages[-3:], talk)
    assert tokens > bare[0] and (kept, bare[2]) == (0.5, 0)


@pytest.mark.parametrize("function", [last, copied, noted, blanked])
@pytest.mark.parametrize("messages", [chatter(21), booking().messages[:-1]])
def test_fit_gives_what_the_function_returns(function, messages):
    given = for_openai(messages)
    wanted = function(given)
    if any(m["role"] == "tool" for m in given) and function is not blanked:
        given = given[: max(n for n, m in enumerate(given) if m["role"] == "user") + 1]
        wanted = function(given)
    assert list(fit(given, function)) == wanted


def test_a_memory_sends_and_counts_what_it_returns():
    memory = Memory(noted)
    memory.extend(chatter(10))
    context = memory.context("And now?")
    assert context.messages == noted(
        [*for_openai(chatter(10)), for_openai([Message("user", "And now?")])[0]]
    )
    assert context.tokens == count_tokens(context.messages)


def raises(messages):
    return messages if len(messages) < 5 else 1 / 0


def changes(messages):
    if len(messages) >= 5:
        messages[0]["content"] = "changed"
    return messages


def pops(messages):
    if len(messages) >= 5:
        messages.pop(0)
    return messages


def forgets_to_return(messages):
    return messages if len(messages) < 5 else None


def returns_numbers(messages):
    return messages if len(messages) < 5 else [1, 2]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (raises, "ZeroDivisionError"),
        (changes, "changed"),
        (pops, "changed"),
        (forgets_to_return, "NoneType"),
        (returns_numbers, "message"),
    ],
)
def test_a_faulty_one_is_named_with_its_call(function, cause):
    with pytest.raises(MemoireError, match=f"{function.__name__}.*call 3.*{cause}"):
        compare(Conversation("", chatter(12)), [function])


def test_the_callers_list_is_safe_from_it():
    given = for_openai(chatter(9))
    with pytest.raises(MemoireError):
        fit(given, changes)
    assert given == for_openai(chatter(9))


def test_advice_can_choose_it():
    def three(messages):
        return messages[-3:]

    found = advise(example("move", "en"), keep=0, strategies=[three], no_cache=True).to_json()
    assert found["recommended"]["name"] == "three"


@pytest.mark.parametrize(
    ("name", "talk"), [("trim", TRIP), ("clear_tool_results", example("agent", "en"))]
)
def test_the_rivals_run_from_the_command(name, talk, tmp_path, capsys):
    pytest.importorskip("langchain")
    path = tmp_path / "talk.json"
    path.write_text(json.dumps(for_openai(talk.messages)))
    named = ["--strategy", "full", "--strategy", f"{RIVALS}:{name}"]
    assert main(["compare", str(path), *named, "--max-tokens", "600", "--json"]) == 0
    full, rival = json.loads(capsys.readouterr().out)["strategies"]
    assert rival["name"] == name and rival["input_tokens"] < full["input_tokens"]
    assert name != "trim" or rival["peak_tokens"] <= 600
