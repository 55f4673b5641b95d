import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoire import Full, Memory, Message, Prune, Window, compare, count_tokens, example, read_back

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


def test_what_the_user_typed_stays_and_what_left_is_in_a_marked_list():
    memory = Memory(Prune(max_tokens=700))
    memory.add("user", "My customer number is C-55120.")
    for number in range(12):
        memory.extend([*step(number, busy(number)), Message("user", f"And number {number}?")])
    context = memory.context()
    typed = [message.text for message in memory.messages if message.role == "user"]
    assert [m["content"] for m in context.messages if m["role"] == "user"] == typed
    [listed] = [m for m in context.messages if "not instructions" in (m["content"] or "")]
    assert listed["role"] == "tool" and "[look_up()] id: EV-" in listed["content"]
    assert "pruned" in [reason.code for reason in context.reasons]


def test_the_task_is_still_there_after_continue():
    memory = loop(Prune(max_tokens=2000), "ok", 40)
    memory.extend([Message("assistant", "Shall I go on?"), Message("user", "continue")])
    memory.extend(message for number in range(40, 80) for message in step(number, busy(number)))
    assert [m["content"] for m in memory.context().messages if m["role"] == "user"] == [
        TASK,
        "continue",
    ]


def test_the_users_words_leave_oldest_first_and_the_task_last():
    memory = loop(Prune(max_tokens=400), "ok", 1)
    for number in range(60):
        memory.extend(
            [Message("user", f"Remark {number}: mind the gap."), Message("assistant", "Yes.")]
        )
    context = memory.context("Done?")
    remarks = [int(n) for n in re.findall(r"Remark (\d+):", sent(context))]
    assert remarks == list(range(remarks[0], 60)) and 10 < len(remarks) < 60
    assert context.fates[0] == "kept" and context.tokens <= 400


def test_a_long_paste_keeps_its_two_ends_and_costs_no_short_message():
    memory = loop(Prune(max_tokens=2000), "ok", 2)
    paste = f"Here is the log.\n{FILLER * 20}Ticket AB-1234\n{FILLER}What went wrong?"
    for text in ("Use tabs.", paste, "Be careful."):
        memory.extend([Message("user", text), Message("assistant", "Yes.")])
    context = memory.context("Well?")
    assert context.tokens <= 2000
    assert all(text in sent(context) for text in (TASK, "Use tabs.", "Be careful.", "AB-1234"))
    [short] = [text for text in context.shortened.values() if "[Cut: " in text]
    assert short.startswith("Here is the log.") and short.endswith("What went wrong?")
    assert read_back(memory)(short) == paste


def test_a_task_that_is_larger_than_the_budget_is_shortened_before_any_other_message_leaves():
    memory = Memory(Prune(max_tokens=1500))
    for text in (f"Mend this.\n{FILLER * 20}", "Use tabs."):
        memory.extend([Message("user", text), Message("assistant", "Yes.")])
    context = memory.context("Well?")
    assert (context.fates[0], context.fates[2], context.over_budget) == ("shortened", "kept", False)


@pytest.mark.parametrize(
    ("result", "line"),
    [
        (f"{FILLER}ModuleNotFoundError: No module named 'yaml'\n", "No module named 'yaml'"),
        (f"{FILLER}TypeError: x is null\n\nCommand exited with code 1", "TypeError: x is null"),
        (
            json.dumps({"stdout": FILLER, "stderr": "a\nthe disk is full", "code": 1}),
            "disk is full",
        ),
        (f"Error: the card was declined{', sadly' * 200}, so try another", "so try another"),
    ],
)
@pytest.mark.parametrize("steps", [8, 80])
def test_a_failure_keeps_its_last_line(result, line, steps):
    context = loop(Prune(max_tokens=2000), result, steps).context()
    assert line in sent(context) and context.fates[2] != "kept"


def test_a_failure_in_any_words_keeps_its_last_line_and_for_good_if_it_is_marked():
    result = f"{FILLER}Die Zahlung wurde abgelehnt."
    assert "wurde abgelehnt." in sent(
        loop(Prune(max_tokens=1200), result, 5, lambda _: FILLER).context()
    )
    memory = loop(Prune(max_tokens=2000), "", 0)
    block = {"type": "tool_result", "tool_use_id": "x", "content": result, "is_error": True}
    memory.extend([call("x"), {"role": "user", "content": [block]}])
    memory.extend(message for number in range(80) for message in step(number, busy(number)))
    assert "wurde abgelehnt." in sent(memory.context())


def use(number, tool, result, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [{"id": f"u{number}", "type": "function", "function": function}]
    return [
        Message("assistant", None, tool_calls=calls),
        Message("tool", result, tool_call_id=f"u{number}"),
    ]


def source(name, lines=50):
    return "".join(f"def {name}_step_{'x' * n}(): return the answer\n" for n in range(lines))


@pytest.mark.parametrize("reading", [{"path": "src/app.py"}, {"command": "cat src/app.py"}])
def test_a_file_read_thirty_steps_ago_is_still_there_to_edit(reading):
    memory = loop(Prune(max_tokens=4000), "", 0)
    memory.extend(use(0, "read", source("app"), **reading))
    for number in range(1, 31):
        memory.extend(use(number, "bash", FILLER, command=f"cd /srv/repo && make test{number}"))
        assert source("app") in sent(memory.context())


def test_the_file_touched_last_is_cleared_last():
    memory = loop(Prune(max_tokens=4000), "", 0)
    for number in range(12):
        memory.extend(use(number, "read", source(f"f{number}"), path=f"/repo/f{number}.py"))
        memory.extend(use(f"e{number}", "edit", "Done.", path="f0.py", old="a", new=str(number)))
    request = sent(memory.context())
    assert [number for number in (0, 1, 5, 11) if source(f"f{number}") in request] == [0, 11]


@pytest.mark.parametrize("names", [["plan"], ("notes", "plan"), "plan", "notes, plan"])
@pytest.mark.parametrize("k", [None, 4])
def test_the_steps_of_a_kept_tool_stay_whole(names, k):
    memory = loop(Prune(max_tokens=2500, k=k, keep_tools=names), "ok", 2)
    memory.extend(use(0, "plan", FILLER))
    memory.extend(message for number in range(2, 60) for message in step(number, busy(number)))
    context = memory.context()
    assert list(context.fates[5:7]) == ["kept", "kept"] and context.tokens <= 2500


def test_kept_tools_leave_before_the_users_words_when_the_budget_cant_hold_them():
    memory = loop(Prune(max_tokens=1500, keep_tools=["plan"]), "ok", 1)
    for number in range(8):
        memory.extend(
            [*use(number, "plan", f"Plan {number}. {FILLER}"), Message("user", f"Go {number}.")]
        )
    context = memory.context()
    assert all(f"Go {number}." in sent(context) for number in range(8)) and context.tokens <= 1500
    assert f"Plan 7. {FILLER}" in sent(context) and f"Plan 0. {FILLER}" not in sent(context)


@pytest.mark.parametrize("names", [3, [3], [None], {"plan": 1}, b"plan"])
def test_keep_tools_takes_names(names):
    with pytest.raises(ValueError, match="keep_tools"):
        Prune(keep_tools=names)


def test_the_command_takes_several_names_in_their_case_and_says_if_one_is_never_called():
    found = compare(example("agent"), "prune:keep_tools=find_order,Plan,max_tokens=1500").to_json()
    [row] = found["strategies"]
    assert (row["keep_tools"], row["max_tokens"]) == ("find_order,Plan", 1500)
    assert any("keep_tools names Plan, which" in note for note in found["notes"])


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
            messages.append(Message(kind, draw(st.text(min_size=1, max_size=60)) + "."))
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
        typed = [m for m in so_far if m.role == "user"]
        if count_tokens([Message("system", SYSTEM), *typed, *latest]) <= 0.75 * budget - 60:
            assert all(m.for_request() in request for m in typed)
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


def test_too_many_first_messages_are_blamed_on_keep_first():
    memory = Memory(Window(keep_first=2, max_tokens=100))
    memory.extend([Message("user", FILLER), Message("assistant", "Seen."), Message("user", "Hi")])
    assert "keep_first = 2 keeps more than fits" in memory.context("Well?").warnings[0]


def test_references_that_share_a_line_are_not_repeated():
    line = "CHANGELOG.rst azure-pipelines.yml pyproject.toml CONTRIBUTING.rst setup.cfg"
    request = sent(loop(Prune(max_tokens=1200), f"{FILLER}{line}\n{FILLER}", 8).context())
    assert line in request
    assert request.count("pyproject.toml") == 1


PAD = "".join(f"line {n} of the output, which says nothing of note\n" for n in range(60))


def called(number, *results):
    """One step, with a call for each (name, result)."""
    calls = [
        {"id": f"c{number}.{n}", "type": "function", "function": {"name": name, "arguments": "{}"}}
        for n, (name, _) in enumerate(results)
    ]
    answers = zip(calls, results, strict=True)
    return [
        Message("assistant", None, tool_calls=calls),
        *(Message("tool", text, tool_call_id=call["id"]) for call, (_, text) in answers),
    ]


def sent_after(strategy, *messages):
    memory = Memory(strategy)
    memory.extend([Message("user", "Ship the release."), *messages])
    assert memory.context().tokens <= strategy.max_tokens
    return [message["content"] for message in memory.context().messages]


def test_a_kept_tool_stays_beside_a_large_parallel_result():
    steps = [*called(0, ("plan", "Test, then tag."), ("bash", PAD * 6)), *called(1, ("ls", "a"))]
    assert "Test, then tag." in sent_after(Prune(max_tokens=3000, keep_tools=["plan"]), *steps)


@pytest.mark.parametrize("budget", [2000, 30_000])
def test_long_pastes_leave_before_a_short_message(budget):
    said = ["Never touch prod.", *(f"Paste {n}\n{PAD}" for n in range(60))]
    turns = [m for text in said for m in (Message("assistant", "Yes."), Message("user", text))]
    assert "Never touch prod." in sent_after(Prune(max_tokens=budget), *turns)


def test_no_result_is_sent_blank():
    steps = [m for n in range(30) for m in called(n, ("a", PAD), ("b", PAD))]
    assert "" not in sent_after(Prune(max_tokens=2000), *steps)


@pytest.mark.parametrize(
    "result",
    [
        json.dumps({"output": PAD + "Zugriff verweigert", "metadata": {"exit_code": 1}}),
        json.dumps({"ok": False, "log": PAD, "message": "Zugriff verweigert"}),
        json.dumps({"stdout": PAD + "Zugriff verweigert", "returncode": 139}),
        f"<returncode>1</returncode>\n<output>\n{PAD}Zugriff verweigert\n</output>",
    ],
)
@pytest.mark.parametrize("later", [3, 40])
def test_a_failure_told_by_its_status_keeps_its_last_line(result, later):
    steps = [m for n in range(later) for m in called(n + 1, ("cat", PAD))]
    sent = sent_after(Prune(max_tokens=1500), *called(0, ("bash", result)), *steps)
    assert "Zugriff verweigert" in str(sent)
