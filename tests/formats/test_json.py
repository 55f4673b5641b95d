import csv
import json
from datetime import UTC, datetime

import pytest

from memoire import Conversation, Message, Probe, read_conversations
from memoire.cli import main
from memoire.formats import native
from memoire.formats.conversation import FileError
from memoire.formats.reading import read_data
from tests.outside import shared

PAIR = [("user", "Où ?"), ("assistant", "À Lyon.")]
LIST = [{"role": role, "content": text} for role, text in PAIR]
CALL = {"name": "weather", "arguments": '{"city": "Lyon"}'}


def read(document, **options):
    return read_data(json.dumps(document).encode(), "f.json", **options)


def lines(documents):
    return "\n".join(map(json.dumps, documents)).encode()


def said(conversation):
    return [(message.role, message.content) for message in conversation.messages]


def left_out(conversation):
    return {n.code.removeprefix("left_out_"): n.details["count"] for n in conversation.notes}


def node(parent, role, *parts, **more):
    content = {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content} | more}


def test_every_real_export_has_its_stated_counts_and_is_compared(capsys):
    folder = shared("data/exports")
    rows = list(csv.DictReader((folder / "SOURCES.tsv").read_text().splitlines(), delimiter="\t"))
    for row in rows:
        found = read_conversations(folder / row["file"])
        turns = [m for m in found[0].messages if m.role in ("user", "assistant") and m.content]
        assert len(found) == int(row["conversations"]), row
        assert len(turns) == int(row["first_conversation_turns"]), row
    assert read_conversations(folder).problems == []
    assert main(["compare", str(folder), "--json"]) == 0
    total = sum(int(row["conversations"]) for row in rows)
    assert json.loads(capsys.readouterr().out)["conversations"] == total


@pytest.mark.parametrize("title", ["Été 你好 🙂", ""])
def test_our_file_comes_back_identical(title, tmp_path):
    messages = [
        Message("user", " é 你好 🙂\r\n\u2028\0", "Zoé", datetime(2026, 3, 2, 9, 30)),
        Message("assistant", None, tool_calls=[{"id": "a", "function": CALL, "extra": 1}]),
        Message("tool", ""),
        Message("assistant", "", at=datetime(2026, 3, 2, tzinfo=UTC), record={"k": [1, None]}),
    ]
    for written in (
        Conversation(title, messages, [Probe("Où ?", "là", [3])]),
        Conversation("", []),
    ):
        (tmp_path / "saved").write_bytes(native.write(written))
        (back,) = read_conversations(tmp_path / "saved")
        assert back == written
        assert native.write(back) == native.write(written)


def test_a_newer_format_is_refused():
    with pytest.raises(FileError, match="Upgrade"):
        read({"format": 2, "turns": []})


@pytest.mark.parametrize(
    "document",
    [
        LIST,
        [LIST],
        PAIR,
        {"model": "llama3", "format": "json", "messages": LIST},
        {"custom_id": "1", "body": {"messages": LIST}},
        {"conversations": [{"messages": LIST}]},
        {"employe-42": LIST},
        [{"Rôle": role.upper(), "Contenu": text} for role, text in PAIR],
        [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in PAIR],
        {
            "conversations": [
                {"from": "human", "value": "Où ?"},
                {"from": "gpt", "value": "À Lyon."},
            ]
        },
        [{"question": "Où ?", "answer": "À Lyon."}],
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_every_spelling_gives_the_same_conversation(document, encoding):
    # Two accents alone don't tell Windows-1252 from Mac Roman.
    text = json.dumps(document, ensure_ascii=False, indent=1).replace("Lyon", "Orléans, près d’ici")
    [found] = read_data(text.replace("\n", "\r\n").encode(encoding), "named.csv")
    assert said(found) == [PAIR[0], ("assistant", "À Orléans, près d’ici.")]


def test_langchain_dicts_keep_their_tool_calls():
    load = pytest.importorskip("langchain_core.load")
    lc = pytest.importorskip("langchain_core.messages")
    calls = [{"name": "weather", "args": {"city": "Lyon"}, "id": "c"}]
    given = [lc.HumanMessage("?"), lc.AIMessage("", tool_calls=calls)]
    given.append(lc.ToolMessage("18", tool_call_id="c"))
    for document in (lc.messages_to_dict(given), load.dumpd(given)):
        _, call, result = read(document)[0].messages
        assert call.tool_calls == [{"id": "c", "type": "function", "function": CALL}]
        assert (result.role, result.content, result.tool_call_id) == ("tool", "18", "c")


@pytest.mark.parametrize(
    "pair",
    [
        [{"role": "assistant", "function_call": CALL}, {"role": "function", "content": "18"}],
        [
            {"from": "function_call", "value": json.dumps(CALL)},
            {"from": "observation", "value": "18"},
        ],
    ],
)
def test_calls_without_ids_get_ids_that_their_results_name(pair):
    messages = read([LIST[0], *pair] * 2)[0].messages
    ids = [m.tool_calls[0]["id"] for m in messages if m.tool_calls]
    assert ids == [m.tool_call_id for m in messages if m.role == "tool"]
    assert len(set(ids)) == 2


def test_a_message_per_line_is_split_by_session():
    rows = [message | {"sessionId": session} for message in LIST for session in "ab"]
    found = read_data(lines(rows), "log")
    assert [(each.title, said(each)) for each in found] == [("a", PAIR), ("b", PAIR)]


@pytest.mark.parametrize("current", ["new", None])
def test_only_the_branch_shown_is_read_from_nodes_that_name_only_their_parent(current):
    picture = {"content_type": "image_asset_pointer"}
    mapping = {
        "new": node(
            "think", "assistant", "À Lyon.\ue200cite\ue202x\ue201", create_time=1.7e9 + 1.5
        ),
        "old": node("q", "assistant", "À Nice.", create_time=1.7e9),
        "think": node("q", "assistant", content={"content_type": "thoughts", "thoughts": ["…"]}),
        "q": node("rules", "user", picture, "Où ?"),
        "rules": node("root", "user", content={"content_type": "user_editable_context", "a": "b"}),
        "root": {"message": None},
    }
    (found,) = read([{"mapping": mapping, "current_node": current}])
    assert said(found) == PAIR
    assert [m.at and m.at.timestamp() for m in found.messages] == [None, 1.7e9 + 1.5]
    assert left_out(found) == {"branches": 1, "images": 1, "instructions": 1, "reasoning": 1}


def test_claude_and_open_webui_show_the_chosen_branch_without_reasoning():
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "À Lyon."}]
    claude = [
        {"uuid": "q", "sender": "human", "text": "Où ?"},
        {"uuid": "a", "sender": "assistant", "content": blocks, "parent_message_uuid": "q"},
        {"uuid": "b", "sender": "assistant", "text": "À Nice.", "parent_message_uuid": "q"},
    ]
    folded = '<details type="reasoning" done="true">Hm</details>\nÀ Lyon.'
    tree = {"q": LIST[0], "a": {"role": "assistant", "content": folded, "parentId": "q"}}
    tree["b"] = tree["a"] | {"content": "À Nice."}
    found = read([{"chat_messages": claude, "current_leaf_message_uuid": "a"}])
    found += read([{"chat": {"history": {"messages": tree, "currentId": "a"}}}])
    assert [(said(c), left_out(c)) for c in found] == [(PAIR, {"branches": 1, "reasoning": 1})] * 2


def test_a_conversation_that_cannot_be_read_is_named_and_costs_no_other():
    loop = {"title": "Loop", "mapping": {"a": node("b", "user", "?"), "b": node("a", "user", "?")}}
    found = read([loop, {"messages": LIST}, {"title": "Odd"}])
    assert [said(each) for each in found] == [PAIR]
    assert "conversation 1, “Loop”" in found.problems[0]
    assert "conversation 3, “Odd”" in found.problems[1]


def test_all_unknown_roles_are_listed_and_can_be_mapped():
    document = [{"messages": [{"role": who, "content": "!"}]} for who in ("Zoé", "Hal")]
    with pytest.raises(FileError) as caught:
        read(document)
    assert caught.value.details["unknown"] == ["Zoé", "Hal"]
    found = read(document, roles={"zoé": "user", "Hal": "assistant"})
    assert [said(each) for each in found] == [[("user", "!")], [("assistant", "!")]]


def test_unknown_keys_can_be_mapped():
    records = [{"k1": role, "k2": text} for role, text in PAIR]
    assert said(read(records, columns={"role": "k1", "content": "k2"})[0]) == PAIR


@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_cut_line_is_named_and_costs_no_other(line):
    rows = [json.dumps({"messages": LIST})] * 3
    rows[line - 1] = '{"messages": ['
    found = read_data("\n".join(rows).encode(), "f")
    assert [said(each) for each in found] == [PAIR] * 2
    assert [(p.code, p.details["line"]) for p in found.problems] == [("file_broken_line", line)]


def test_json_cut_anywhere_is_never_taken_for_text():
    data = json.dumps([{"messages": LIST}] * 2, indent=1).encode()
    for end in range(1, len(data)):
        with pytest.raises(FileError, match="not valid JSON"):
            read_data(data[:end], "f")


def test_json_copied_with_its_fence_or_a_comment_is_read():
    for text in (f"```json\n{json.dumps(LIST)}\n```\n", f"// Saved today\n{json.dumps(LIST)}"):
        assert said(read_data(text.encode(), "pasted")[0]) == PAIR
