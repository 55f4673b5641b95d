"""A file is read right, or read with a note, or refused with its cause."""

import json
from itertools import permutations

import pytest

from memoire import Documents, Full, Limits, MemoireError, Memory, Window
from memoire.formats.conversation import FileError
from memoire.formats.dialogue import labels
from memoire.formats.reading import read_data
from tests.formats.test_json import LIST, PAIR, lines, said

ASKED, ANSWERED = "My order is late, again - why?", "Sorry, one thing: its number"
TALK = [("user", ASKED), ("assistant", ANSWERED)]


def read(given, **options):
    data = given if isinstance(given, bytes | str) else json.dumps(given)
    return read_data(data if isinstance(data, bytes) else data.encode(), "f", **options)


def codes(conversation):
    return [note.code for note in conversation.notes]


def refusal(given, **options):
    with pytest.raises(FileError) as caught:
        read(given, **options)
    return caught.value


@pytest.mark.parametrize(
    "label",
    "{} - |{} – |{}—|[{}] |({}) |<{}> |【{}】|{} > |{}> |{} => |{} → |**{}** |**{}** - |**[{}]** "
    "|[10:32] {} - |10:32 - {} - |[10:32] [{}] |- {} - |[{}]: |[{}] - "
    "|{}- |{} · |{} / |{} (10:32) - |[{} 10:32] |=== {} ===\n|--- {} ---\n".split("|"),
)
def test_any_separator_or_bracket_sets_a_speaker_apart(label):
    text = f"{label.format('Customer')}{ASKED}\n{label.format('Agent')}{ANSWERED}\n"
    assert [(said(c), codes(c)) for c in read(text * 2)] == [(TALK * 2, [])]


def test_after_a_dash_a_word_is_a_name_only_if_a_text_follows():
    assert said(read("User - Paris\nBot - Noted")[0]) == [("user", "Paris"), ("assistant", "Noted")]
    for between in (": ", "\n"):
        [found] = read(f"Customer - Jane{between}Où ?\nAgent - Bob{between}À Lyon.")
        assert (said(found), found.messages[1].name) == (PAIR, "Bob")


@pytest.mark.parametrize("mark", "\u200e\u200f\u202a\u2066\u2069\ufeff\u200b\u200d\u2060\xad")
@pytest.mark.parametrize("end", "\n\u2028")
def test_characters_that_do_not_show_change_nothing(mark, end):
    text = end.join(f"{mark}[10:32] {mark}{who}{mark}: {mark}{words}" for who, words in PAIR)
    assert said(read(text + " 👩‍💻")[0]) == [PAIR[0], ("assistant", "À Lyon. 👩‍💻")]


@pytest.mark.parametrize(
    "given",
    [
        "USER: Où ?\nSYSTEM: À Lyon.",
        "speaker,text\nUSER,Où ?\nSYSTEM,À Lyon.",
        {"turns": [{"speaker": "USER", "text": "Où ?"}, {"speaker": "SYSTEM", "text": "À Lyon."}]},
    ],
)
def test_system_is_the_assistant_where_it_alone_answers(given):
    assert [(said(c), codes(c)) for c in read(given)] == [(PAIR, ["system_as_assistant"])]
    assert "read_one_sided" in codes(read(given, roles={"system": "system"})[0])


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"messages": []}, "read_empty"),
        ("User:\nAssistant:", "read_empty"),
        (LIST[:1], "read_one_sided"),
        ("role,text\nbot,a\nbot,b", "read_one_sided"),
    ],
)
def test_a_missing_side_is_noted(given, code):
    assert code in codes(read(given)[0])


@pytest.mark.parametrize("key", ["system", "system_prompt", "systemInstruction", "instructions"])
def test_a_system_prompt_beside_the_messages_is_kept_once(key):
    for first in ([], [{"role": "system", "content": "Be brief"}]):
        [found] = read({key: "Be brief", "messages": first + LIST})
        assert said(found) == [("system", "Be brief"), *PAIR]


@pytest.mark.parametrize(
    "record", [{"traj": LIST}, {"run": {"log": LIST, "n": 1}}, {"runs": [{"steps": LIST, "n": 1}]}]
)
def test_messages_are_found_under_any_key(record):
    record = {"task_id": 1, "tags": ["a"]} | record
    for given in ([record] * 2, lines([record] * 2)):
        assert [said(each) for each in read(given)] == [PAIR] * 2


def test_of_two_lists_the_one_left_out_is_named():
    [found] = read({"id": 1, "draft": LIST[:1], "traj": LIST})
    assert said(found) == PAIR
    assert "draft" in found.notes[0]


@pytest.mark.parametrize(
    "line",
    [
        {"type": "summary", "summary": "Trip"},
        {"type": "queue-operation", "content": "Où ?", "sessionId": "other"},
        {"type": "system", "subtype": "hook", "content": "ran"},
        {"type": "user", "isMeta": True, "message": {"role": "user", "content": "Caveat"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Où ?"}},
        {"role": None, "content": "Ticket closed"},
    ],
)
def test_bookkeeping_lines_are_left_out_with_a_note(line):
    log = [{"type": each["role"], "sessionId": "s", "message": each} for each in LIST]
    [found] = read(lines([line, log[0], line, log[1]]))
    assert (said(found), codes(found)) == (PAIR, ["left_out_records"])


@pytest.mark.parametrize("broken", ['{"role": "user", "content": "cu', "Log rotated", '[{"a": 1},'])
@pytest.mark.parametrize("at", range(3))
def test_a_broken_line_among_messages_is_named(broken, at):
    rows = [json.dumps(each) for each in LIST]
    found = read("\n".join([*rows[:at], broken, *rows[at:]]))
    assert (said(found[0]), found.problems[0].details["line"]) == (PAIR, at + 1)


def openai_call(key):
    call = {"id": key, "type": "function", "function": {"name": "f", "arguments": "{}"}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def openai_result(key):
    return {"role": "tool", "content": key, "tool_call_id": key}


SHAPES = [
    (openai_call, openai_result),
    (
        lambda k: {"role": "assistant", "content": [{"type": "tool_use", "id": k, "name": "f"}]},
        lambda k: {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": k, "content": k}],
        },
    ),
    (
        lambda k: {"type": "function_call", "call_id": k, "name": "f", "arguments": "{}"},
        lambda k: {"type": "function_call_output", "call_id": k, "output": k},
    ),
    (
        lambda k: {"type": "ai", "data": {"content": "", "tool_calls": [{"id": k, "name": "f"}]}},
        lambda k: {"type": "tool", "data": {"content": k, "tool_call_id": k}},
    ),
]


def results_sent(context):
    """Each must follow its own call, with nothing else in between."""
    awaited, results = [], []
    for message in context.messages:
        if message["role"] == "tool":
            awaited.remove(message["tool_call_id"])
            results.append(message["content"])
        else:
            assert not awaited
            awaited = [call["id"] for call in message.get("tool_calls", ())]
    return sorted(results)


@pytest.mark.parametrize(("call", "result"), SHAPES)
def test_in_a_file_each_result_goes_with_its_call_in_any_order(call, result):
    for steps in permutations([call("a"), call("b"), result("a"), result("b"), LIST[1]]):
        memory = Memory(Full())
        memory.extend(read(lines([LIST[0], *steps]))[0].messages)
        assert results_sent(memory.context("Et ?")) == ["a", "b"]


def test_in_a_memory_each_result_goes_with_an_earlier_call():
    steps = [openai_call("a"), openai_call("b"), openai_result("a"), openai_result("b"), LIST[1]]
    for order in permutations(range(5)):
        if order.index(0) > order.index(2) or order.index(1) > order.index(3):
            continue
        memory = Memory(Full())
        for message in [LIST[0], *(steps[n] for n in order)]:
            memory.add(**message)
            memory.context()
        assert results_sent(memory.context()) == results_sent(memory.context("Et ?")) == ["a", "b"]
        for k in range(6):
            memory.strategy = Window(k=k)
            assert len(results_sent(memory.context("Et ?"))) * 2 <= k


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (0, 2, 3, 1)])
@pytest.mark.parametrize(("own", "parent"), [("id", "parent_id"), ("uuid", "parentUuid")])
def test_of_a_regenerated_reply_the_version_that_went_on_is_read(order, own, parent):
    rows = [(*PAIR[0], None), ("assistant", "À Nice.", 0), (*PAIR[1], 0), ("user", "Merci", 2)]
    flat = [dict(zip(("role", "content", parent, own), (*rows[n], n), strict=True)) for n in order]
    [found] = read(flat)
    assert (said(found), codes(found)) == ([*PAIR, ("user", "Merci")], ["left_out_branches"])


def test_a_thread_in_which_all_answer_the_first_message_is_whole():
    thread = [m | {"id": n, "parent_id": 0 if n else None} for n, m in enumerate(LIST * 2)]
    assert said(read(thread)[0]) == PAIR * 2


def test_an_event_alone_on_its_line_is_left_out_with_a_note():
    [found] = read("role,text\nuser,Où ?\nTicket closed\nbot,À Lyon.")
    assert (said(found), codes(found)) == (PAIR, ["table_remarks"])


@pytest.mark.parametrize("role", ["", "-", "NULL"])
def test_a_row_with_no_role_is_left_out_with_a_note(role):
    rows = f"1,user,a\n2,{role},Ticket opened\n,user,Où ?\n,bot,À Lyon."
    _, found = read(f"ticket,role,text\n{rows}")
    assert (said(found), codes(found)) == (PAIR, ["table_without_role"])


@pytest.mark.parametrize(
    "text",
    [
        "{\\rtf1\\ansi\nUser: a\\par\nAssistant: b}",
        "<!DOCTYPE html>\n<p>\nUser: a<br>\nAssistant: b",
        "<div>\nUser: a<br>\nAssistant: b\n</div>",
        '<?xml version="1.0"?>\n<chat/>',
        "\\documentclass{article}\nUser: a",
    ],
)
def test_markup_is_refused_by_name(text):
    assert refusal(text).code == "file_markup"
    with pytest.raises(MemoireError, match=r"notes\.txt is written in"):
        Documents.from_data([("notes.txt", text.encode())])


def test_a_folder_names_the_documents_that_it_cannot_read(tmp_path):
    (tmp_path / "rules.docx").write_bytes(b"PK\3\4")
    with pytest.raises(MemoireError, match=r"rules\.docx was not read"):
        Documents.read(tmp_path)
    (tmp_path / "a.md").write_text('<p align="center">Logo</p>\n\n# Hotels\n<b>150</b>')
    with pytest.warns(UserWarning, match=r"rules\.docx was not read"):
        assert len(Documents.read(tmp_path).problems) == 1


def test_a_manifest_points_to_the_zip():
    files = [{"filename": "conversations-000.zip", "export_url": "https://example.org/1"}]
    error = refusal({"instructions": "Download each.", "data_files": files, "version": "1.0"})
    assert "conversations' ZIP" in str(error)


@pytest.mark.parametrize("pair", ["Q: a\nR: b\n", "Q - a\nR - b\n", "user,a\nbot,b\n"])
def test_too_many_messages_stop_the_reading_early(pair, monkeypatch):
    seen, label_of = [], labels.label_of
    monkeypatch.setattr(labels, "label_of", lambda *line: seen.append(0) or label_of(*line))
    # The quote left open would be the error, if the reading got that far.
    assert refusal(pair * 20_000 + '"', limits=Limits(messages=10)).code == "file_too_many_messages"
    assert len(seen) < 1000


def test_too_many_lines_are_refused_even_if_none_is_a_message():
    assert refusal("a" + "\n" * 200_000, limits=Limits(messages=10)).code == "file_too_many_lines"


@pytest.mark.parametrize("code", ["\x1b[2J", "\x9b2J", "\x1b]0;x\x07", "\u202e"])
def test_control_codes_stay_text_in_errors_and_notes(code):
    notes = [
        refusal(f"a{code},b\n" + "1,2\n" * 40).note,
        refusal([{"role": f"Zorg{code}", "content": "a"}]).note,
        *read(f"role,text,x{code}\n" + "user,a,1\nbot,b,2\n" * 9)[0].notes,
    ]
    assert all(note.isprintable() and code[0] not in note.translated("fr") for note in notes)
