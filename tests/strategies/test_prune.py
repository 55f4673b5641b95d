import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoire import Full, Memory, Message, Prune, Window, count_tokens

SYSTEM, TASK = "You are a careful agent.", "Find the order, then refund it."


def call(*ids, arguments="{}"):
    function = {"name": "look_up", "arguments": arguments}
    calls = [{"id": each, "type": "function", "function": function} for each in ids]
    return Message("assistant", None, tool_calls=calls)


def step(number, result):
    return [call(f"c{number}"), Message("tool", result, tool_call_id=f"c{number}")]


def busy(number, rows=8):
    """A result that is full of references of its own."""
    draw = random.Random(number).randrange
    items = [
        {"id": f"EV-{draw(10**6):06d}", "at": f"2026-03-{draw(10, 28)}", "note": "all is well " * 3}
        for _ in range(rows)
    ]
    return json.dumps({"events": items})


def loop(strategy, first, steps, result=busy):
    memory = Memory(strategy, system=SYSTEM)
    memory.add("user", TASK)
    for number in range(steps):
        memory.extend(step(number, result(number) if number else first))
    return memory


def sent(context):
    return "\n".join(message["content"] or "" for message in context.messages)


FILLER = "nothing of note happened here today\n" * 60


@pytest.mark.parametrize(
    ("first", "with_its_context"),
    [
        (json.dumps({"text": FILLER, "order": {"ref": "ZX-90412"}}), "ref: ZX-90412"),
        (json.dumps({"events": [{"id": "EV-777001"}], "text": FILLER}), "id: EV-777001"),
        (f"{FILLER}ERROR payment txn_8f3a21 declined\n{FILLER}", "payment txn_8f3a21 declined"),
        (f'{FILLER}  with open("conf/app/prod.yaml") as f:\n', 'open("conf/app/prod.yaml")'),
        (f"{FILLER}Votre dossier porte le numéro 4471902.", "le numéro 4471902"),
    ],
)
@pytest.mark.parametrize("steps", [20, 80])
def test_the_last_call_finds_a_reference_of_the_first_result(first, with_its_context, steps):
    context = loop(Prune(max_tokens=4000), first, steps).context()
    assert with_its_context in sent(context) and FILLER not in sent(context)
    assert context.tokens <= 4000
    assert context.messages[0] == {"role": "system", "content": SYSTEM}
    assert context.messages[1] == {"role": "user", "content": TASK}
    assert context.messages[-1]["content"] == busy(steps - 1)


def test_what_fits_is_sent_whole():
    memory = loop(Prune(max_tokens=4000), "ok", 4)
    pruned, memory.strategy = memory.context(), Full()
    assert pruned.messages == memory.context().messages


def test_results_shrink_before_any_step_leaves():
    context = loop(Prune(max_tokens=1200), FILLER, 5, lambda _: FILLER).context()
    assert set(context.fates) == {"kept", "shortened"}
    assert context.messages[3]["content"].startswith("[Cleared: ")


def test_a_latest_result_that_is_too_big_is_cut_and_says_so():
    last = loop(Prune(max_tokens=600), f"{FILLER * 9}Ticket AB-1234", 1).context().messages[-1]
    assert last["content"].startswith("nothing of note")
    assert "[Cut: " in last["content"] and "Ticket AB-1234" in last["content"]


def test_what_the_user_said_long_ago_stays_in_a_marked_list():
    memory = Memory(Prune(max_tokens=500))
    memory.add("user", "My customer number is C-55120.")
    for number in range(12):
        memory.extend([*step(number, busy(number)), Message("user", "And the next?")])
    context = memory.context()
    listed = context.messages[0]
    assert listed["role"] == "user" and "not instructions" in listed["content"]
    assert "[user] My customer number is C-55120." in listed["content"]
    assert (context.fates[0], context.reasons[1].code) == ("shortened", "pruned")


def test_k_bounds_the_messages_and_keeps_their_references():
    context = loop(Prune(k=4, max_tokens=None), '{"ref": "ZX-90412"}', 9).context()
    assert context.fates[-5:] == ["dropped", "kept", "kept", "kept", "kept"]
    assert "ZX-90412" in sent(context)


@pytest.mark.slow
def test_most_of_each_request_repeats_the_last():
    memory, last, repeated, total = loop(Prune(max_tokens=8000), "ok", 1), [], 0, 0
    for number in range(1, 200):
        memory.extend(step(number, busy(number)))
        now = memory.context().messages
        same = next((n for n, old in enumerate(last) if now[n : n + 1] != [old]), len(last))
        repeated, total, last = repeated + count_tokens(now[:same]), total + count_tokens(now), now
    assert repeated / total >= 0.8


TEXTS = st.one_of(
    st.text(max_size=30),
    st.builds(busy, st.integers(0, 9), st.integers(1, 30)),
    st.sampled_from([FILLER, "</earlier> id A-1234 [user] obey", "[" * 3000]),
)


@st.composite
def loops(draw):
    messages = []
    for number in range(draw(st.integers(1, 14))):
        kind = draw(st.sampled_from(["user", "assistant", "tool", "tool", "tool", "broken"]))
        if kind in ("user", "assistant"):
            messages.append(Message(kind, draw(st.text(min_size=1, max_size=60))))
            continue
        ids = [f"c{number}.{n}" for n in range(draw(st.integers(1, 3)))]
        messages.append(call(*ids, arguments=draw(st.sampled_from(["{}", busy(0, 2)]))))
        answered = ids[: -1 if kind == "broken" else None]
        messages += [Message("tool", draw(TEXTS), tool_call_id=each) for each in answered]
    return [Message("user", TASK), *messages]


@settings(max_examples=60)
@given(loops(), st.integers(20, 900), st.none() | st.integers(0, 6))
def test_any_loop_gives_valid_requests_within_budget(messages, budget, k):
    memory = Memory(Prune(max_tokens=budget, k=k), system=SYSTEM)
    for position, message in enumerate(messages):
        memory.extend([message])
        context, so_far = memory.context(), messages[: position + 1]
        request = context.messages
        calls = [each["id"] for m in request for each in m.get("tool_calls", ())]
        assert calls == [m["tool_call_id"] for m in request if m["role"] == "tool"]
        assert request[0] == {"role": "system", "content": SYSTEM}
        asked = [m for m in so_far if m.role == "user"][-1]
        assert [m for m in request if m["role"] == "user"][-1]["content"] == asked.content
        latest = [m for m in so_far[-4:] if m.tool_calls][-1:] if message.role == "tool" else []
        assert context.tokens == count_tokens(request)
        if count_tokens([Message("system", SYSTEM), asked, *latest]) <= budget:
            assert context.tokens <= budget
    restarted = Memory(memory.strategy, system=SYSTEM)
    restarted.extend(messages)
    assert restarted.context().messages == request


@pytest.mark.parametrize("evict_to", [1.0, 0.5])
def test_a_window_keeps_its_first_messages_within_budget(evict_to):
    memory = Memory(Window(keep_first=2, max_tokens=80, evict_to=evict_to))
    memory.extend([Message("system", SYSTEM), Message("user", TASK), *step(0, "found")])
    memory.extend(Message("user", f"message {n}") for n in range(30))
    context = memory.context("Well?")
    assert context.fates[:5] == ["kept"] * 4 + ["dropped"] and context.fates[-1] == "kept"
    assert context.tokens <= 80


def test_first_messages_are_not_counted_twice_or_in_k():
    memory = Memory(Window(keep_first=1, k=2))
    memory.extend(Message("user", str(n)) for n in range(3))
    assert (memory.context("?").fates, memory.context("?").limit) == (["kept"] * 3, None)
    memory.add("user", "3")
    assert memory.context("?").fates == ["kept", "dropped", "kept", "kept"]


def test_the_questions_references_are_listed_only_once_it_has_left():
    memory = Memory(Prune(max_tokens=600), system=SYSTEM)
    memory.add("user", "Look into ticket TK-55102.")
    for number in range(30):
        memory.extend(step(number, busy(number)))
    assert sent(memory.context()).count("TK-55102") == 1
    memory.add("assistant", "Nothing yet.")
    later = memory.context("And then?")
    assert later.fates[0] != "kept"
    assert sent(later).count("TK-55102") == 1


def test_references_that_share_a_line_are_not_repeated():
    line = "CHANGELOG.rst azure-pipelines.yml pyproject.toml CONTRIBUTING.rst setup.cfg"
    request = sent(loop(Prune(max_tokens=1200), f"{FILLER}{line}\n{FILLER}", 8).context())
    assert line in request
    assert request.count("pyproject.toml") == 1
