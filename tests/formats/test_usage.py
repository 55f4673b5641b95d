"""A log's usage is read with its messages, and each call is counted once."""

import csv
import json
from dataclasses import replace

import pytest

from memoire import (
    Assistant,
    Conversation,
    Memory,
    OpenAIModel,
    Window,
    compare,
    read_conversations,
)
from memoire.formats import native
from memoire.lab.goal import Goal
from tests.fakes import codes
from tests.logs import APIS, CLAUDE, Session, as_pi, at, gateway, save
from tests.outside import shared
from tests.recording_server import streamed, usage


def result(source):
    return compare(source, "full").to_json()


def counts(source):
    recorded = result(source)["recorded"]
    return [recorded[key] for key in ("requests", "input_tokens", "cached_tokens")]


def truth(session):
    return [len(session.inputs), sum(session.inputs), sum(session.cached)]


@pytest.mark.slow
def test_real_logs_give_their_true_totals():
    with shared("data/logs/SOURCES.tsv").open(encoding="utf-8") as file:
        sources = list(csv.DictReader(file, delimiter="\t"))
    for source in sources:
        found = result(shared("data/logs") / source["file"])["recorded"]
        expected = [
            source[k] for k in ("calls", "input_tokens", "of_which_cached", "output_tokens")
        ]
        assert list(found.values())[:4] == list(map(int, expected)), source["file"]
        if source["cost_in_the_log"]:
            assert found["cost"] == pytest.approx(float(source["cost_in_the_log"]), rel=0.02)


def test_a_reply_on_several_lines_is_one_call(tmp_path):
    session = Session().work(4, calls=3)
    log = save(tmp_path / "a.jsonl", session.lines)
    assert counts(log) == truth(session) and result(log)["strategies"][0]["requests"] == 5
    assert len(read_conversations(log)[0].messages[1].tool_calls) == 3


@pytest.mark.parametrize("renamed", [True, False])
@pytest.mark.parametrize("in_one_file", [True, False])
def test_a_resumed_session_is_billed_once(tmp_path, renamed, in_one_file):
    session = Session().work(3)
    first, session.name = list(session.lines), "two"
    second = [line | ({"sessionId": "two"} if renamed else {}) for line in session.work(3).lines]
    save(tmp_path / "b.jsonl", first + second if in_one_file else second)
    if not in_one_file:
        save(tmp_path / "a.jsonl", first)
    assert counts(tmp_path) == truth(session)
    (full,) = result(tmp_path)["strategies"]
    assert (full["requests"], full["input_tokens"]) == (
        8,
        pytest.approx(sum(session.inputs), 0.002),
    )


@pytest.mark.parametrize("mark", [{"isSidechain": True}, {"parent_tool_use_id": "toolu_1"}])
def test_a_sub_agents_calls_are_paid_for_in_every_row(tmp_path, mark):
    session, helper = Session().work(3), Session("helper").work(2)
    lines = [line | mark | {"sessionId": "one"} for line in helper.lines]
    found = result(save(tmp_path / "a.jsonl", [*session.lines[:3], *lines, *session.lines[3:]]))
    total = sum(session.inputs + helper.inputs)
    assert (found["messages"], found["recorded"]["input_tokens"]) == (8, total)
    assert found["strategies"][0]["input_tokens"] == pytest.approx(total, rel=0.002)


def test_the_agent_sdks_stream_has_no_prompt_and_one_total_cost(tmp_path):
    session = Session().work(3)
    lines = [{"type": x["type"], "message": x["message"], "session_id": "s"} for x in session.lines]
    start = {"type": "system", "subtype": "init", "session_id": "s", "tools": ["Bash"]}
    end = {"type": "result", "session_id": "s", "total_cost_usd": 0.5, "result": "Done."}
    found = result(save(tmp_path / "a.jsonl", [start, *lines[1:], end]))
    assert found["recorded"]["cost"] == pytest.approx(0.5) and found["recorded"]["requests"] == 4
    assert found["strategies"][0]["cost"] == pytest.approx(0.5, rel=0.01)


def test_the_python_sdks_dataclasses_have_no_role_and_no_types(tmp_path):
    session, lines = Session().work(3, calls=2), []
    for message in (line["message"] for line in session.lines[1:]):
        blocks = [{k: v for k, v in block.items() if k != "type"} for block in message["content"]]
        own = {key: message.get(key) for key in ("model", "usage")} | {
            "message_id": message.get("id")
        }
        lines.append({"content": blocks, "parent_tool_use_id": None, **own})
    log = save(tmp_path / "a.jsonl", lines)
    assert counts(log) == truth(session) and result(log)["calibration"][0]["error"] < 0.002


def test_what_pi_sends_for_the_user_is_read_and_an_abandoned_compaction_is_not(tmp_path):
    def said(role, content):
        return {"type": "message", "message": {"role": role, "content": content}}

    ran = {"type": "message", "message": {"role": "bashExecution", "command": "ls", "output": "a"}}
    tree = [(said("user", "Hi"), None), (said("assistant", "Yes?"), 0)]
    tree += [({"type": "compaction", "summary": "Greetings."}, 1), (said("user", "No"), 2)]
    tree += [(ran, 1), (said("assistant", "One file."), 4)]
    entries = [entry | {"id": str(n), "parentId": up} for n, (entry, up) in enumerate(tree)]
    (found,) = read_conversations(save(tmp_path / "a.jsonl", entries))
    assert [m.text for m in found.messages] == ["Hi", "Yes?", "$ ls\na", "One file."]
    assert not any(message.logged for message in found.messages)


def test_mini_swe_agent_may_log_whole_responses(tmp_path):
    said = {"type": "message", "role": "assistant", "content": "I will look."}
    call = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": "{}"}
    spent = {"input_tokens": 700, "input_tokens_details": {"cached_tokens": 0}, "output_tokens": 9}
    response = {"object": "response", "model": "gpt-5", "output": [said, call], "usage": spent}
    answer = {"type": "function_call_output", "call_id": "c", "output": "a"}
    run = {"messages": [{"role": "user", "content": "Go."}, response, answer, response, answer]}
    found = result(save(tmp_path / "a.json", [run]))
    assert (found["conversations"], found["messages"], found["recorded"]["requests"]) == (1, 5, 2)


@pytest.mark.parametrize("layout", [lambda session: session.lines, as_pi])
def test_a_compaction_is_not_the_users_words_and_is_what_savings_are_measured_on(tmp_path, layout):
    session = Session().work(130).compact().work(130).compact().work(10)
    log = save(tmp_path / "a.jsonl", layout(session))
    assert "Summary:" not in str([m.text for m in read_conversations(log)[0].messages])
    found = compare(log, ["full", "window:max_tokens=1000000"]).to_json()
    assert counts(log) == truth(session) and found["calibration"][0]["error"] < 0.002
    assert found["decision"].startswith("Keep what you run") and "overflow" not in found["decision"]
    paid = f"${found['recorded']['cost']:.2f}"
    assert f"about {paid} where you paid {paid}" in found["decision"]
    pruned = replace(compare(log, "prune:max_tokens=4000").report, goal=Goal(0))
    assert "less than what was run" in pruned.verdict.decision


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_gateways_calls_are_chained_by_their_shared_start(tmp_path, api, newest_first):
    ann, bob = gateway(api, "ann", 3), gateway(api, "bob", 3)
    failed = bob[1] | {"response": {"error": {"message": "Overloaded"}}}
    lines = [ann[0], bob[0], failed, bob[1], ann[1], ann[2], bob[2]]
    log = save(tmp_path / "a.jsonl", lines[::-1] if newest_first else lines)
    found = read_conversations(log)
    assert ["".join(m.role[0] for m in each.messages) for each in found] == ["suauaua"] * 2
    assert sorted("".join(m.text[-3:] for m in c.messages[2:]) for c in found) == [
        "ann" * 5,
        "bob" * 5,
    ]
    assert counts(log) == [6, 1200, 60] and "left_out_failed" in codes(found[0].notes)


def test_a_past_that_the_gateway_did_not_log_is_not_billed(tmp_path):
    found = result(save(tmp_path / "a.jsonl", gateway("chat", "ann", 5)[3:]))
    assert (found["messages"], found["strategies"][0]["requests"]) == (11, 2)


@pytest.mark.parametrize(
    "details",
    [
        {
            "input": 100,
            "input_cached_tokens": 900,
            "output": 5,
            "output_reasoning": 2,
            "total": 1007,
        },
        {"input": 1000, "prompt_details.cache_read": 900, "output": 7, "total": 1007},
        {
            "input": 40,
            "cache_read_input_tokens": 900,
            "cache_creation_input_tokens": 60,
            "output": 7,
        },
    ],
)
@pytest.mark.parametrize("held", [lambda o: {"observations": [o]}, lambda o: {"data": [o]}, dict])
def test_a_langfuse_generation_however_it_is_exported(tmp_path, details, held):
    generation = {"id": "g", "traceId": "t", "type": "GENERATION", "startTime": at(0)}
    generation |= {"model": "gpt-4o", "usageDetails": details, "totalCost": 0.5}
    generation |= {"input": json.dumps([{"role": "user", "content": "Hi"}]), "output": "Hello."}
    found = result(save(tmp_path / "a.json", [held(generation)]))
    assert (found["messages"], *found["recorded"].values()) == (2, 1, 1000, 900, 7, 0.5)


def test_tau2s_policy_is_the_system_prompt_and_its_simulated_user_is_not_billed(tmp_path):
    spent = {"usage": {"prompt_tokens": 700, "completion_tokens": 9}, "cost": 0.01}
    own_tool = [{"id": "c", "name": "restart_phone", "arguments": {}, "requestor": "user"}]
    messages = [
        {"role": "assistant", "content": "Hi!", "usage": None},
        {"role": "user", "content": None, "tool_calls": own_tool, **spent},
        {"role": "tool", "id": "c", "content": "Restarted.", "requestor": "user"},
        {"role": "user", "content": "No signal.", **spent},
        {"role": "assistant", "content": "Sorry.", **spent},
    ]
    info = {"agent_info": {"llm": "gpt-4o"}, "environment_info": {"policy": "Never refund."}}
    run = {"messages": [message | {"turn_idx": n} for n, message in enumerate(messages)]}
    log = save(tmp_path / "a.json", [{"info": info, "simulations": [run]}])
    texts = [message.text for message in read_conversations(log)[0].messages]
    assert texts == ["Never refund.", "Hi!", "No signal.", "Sorry."]
    assert (counts(log), result(log)["priced_as"]) == ([1, 700, 0], "gpt-4o")


def test_mini_swe_agent_states_one_cost_for_the_run(tmp_path):
    response = {"model": CLAUDE, "usage": {"prompt_tokens": 700, "completion_tokens": 9}}
    reply = {"role": "assistant", "content": "ls", "extra": {"response": response}}
    messages = [{"role": "user", "content": "Go."}, reply] * 2 + [{"role": "exit", "content": "."}]
    run = {"info": {"model_stats": {"instance_cost": 0.25}}, "messages": messages}
    assert result(save(tmp_path / "a.json", [run]))["recorded"]["cost"] == 0.25


@pytest.mark.parametrize("value", [-5, 10**12, "many", "12", 1.5, True, [3], {}, float("nan")])
@pytest.mark.parametrize("key", ["input_tokens", "cache_read_input_tokens", "output_tokens"])
def test_impossible_usage_is_left_out_with_a_note(tmp_path, key, value):
    session = Session().work(6)
    session.lines[4]["message"]["usage"][key] = value  # the lines of one reply share it
    found = result(save(tmp_path / "a.jsonl", session.lines))
    assert found["recorded"]["input_tokens"] == sum(session.inputs) - session.inputs[1]
    assert any("The usage of 1 call was left out" in note for note in found["left_out"])
    assert found["strategies"][0]["input_tokens"] == pytest.approx(sum(session.inputs), rel=0.002)


def test_a_broken_line_is_named_and_the_rest_is_billed(tmp_path):
    session = Session().work(3)
    log = save(tmp_path / "a.jsonl", session.lines)
    log.write_text(log.read_text() + '{"type": "assistant", "mess')
    assert counts(log) == truth(session) and "12" in result(log)["left_out"][0]


def test_our_own_file_keeps_the_usage(tmp_path):
    log = save(tmp_path / "a.jsonl", Session().work(3).compact().work(3).lines)
    (tmp_path / "ours.json").write_bytes(native.write(read_conversations(log)[0]))
    ours, theirs = result(tmp_path / "ours.json"), result(log)
    assert (ours["recorded"], ours["strategies"]) == (theirs["recorded"], theirs["strategies"])


def test_the_chats_records_count_if_a_server_gave_them(server):
    server.reply = lambda _: streamed("Noted.", usage=usage(500, 7, cached=100))
    paid, free = (
        Memory(Window(), model=OpenAIModel("gpt-4o", base_url=server.url)),
        Memory(Window()),
    )
    for memory in (paid, paid, free):
        Assistant(memory).ask("Hello")
    assert counts(Conversation("", paid.messages)) == [2, 1000, 200]
    assert result(Conversation("", free.messages))["recorded"] is None
