"""Tool schemas in a file of their own, and beside a conversation."""

import json

import pytest

from memoire.formats.conversation import FileError
from memoire.formats.exports import EXPORTS
from memoire.formats.reading import read_data
from memoire.formats.tools import read_tools
from tests.fakes import CITY, WEATHER

SAID = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
FUNCTION = WEATHER["function"]
MCP = {"name": "weather", "description": "Today's weather.", "inputSchema": CITY}


def read(document):
    return read_data(json.dumps(document).encode(), "a.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document",
    [
        [WEATHER],
        WEATHER,
        {"name": "An agent", "tools": [WEATHER], "messages": SAID},
        {"functions": [FUNCTION]},
        {"jsonrpc": "2.0", "result": {"tools": [MCP]}},
        [{"functionDeclarations": [FUNCTION]}],
    ],
)
def test_a_file_of_schemas_is_read(document, encoding):
    assert read_tools(json.dumps(document, indent=1).encode(encoding), "t.json") == [WEATHER]


def test_every_group_of_schemas_is_read():
    data = json.dumps([{"tools": [WEATHER]}, {"tools": [{"name": "clock"}, WEATHER]}]).encode()
    assert [tool["function"]["name"] for tool in read_tools(data, "t.json")] == ["weather", "clock"]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b" ", "file_empty"),
        (b"name: weather", "file_no_tools"),
        (b"[]", "file_no_tools"),
        (json.dumps(SAID).encode(), "file_no_tools"),
        (b'[{"name": "a"', "file_not_json"),
        (b'[{"name": "a"}, {"description": "b"}]', "file_bad_tools"),
        (b'[{"name": "Alice", "age": 30}]', "file_bad_tools"),
        (b'{"tools": 3}', "file_bad_tools"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(data, code):
    with pytest.raises(FileError, match=r"t\.json") as refused:
        read_tools(data, "t.json")
    assert refused.value.code == code


@pytest.mark.parametrize(
    "document",
    [
        {"messages": SAID, "tools": [WEATHER]},
        {"messages": SAID, "functions": [FUNCTION]},
        {"body": {"input": SAID, "tools": [{"type": "function", **FUNCTION}]}},
        {"conversations": SAID, "tools": json.dumps([FUNCTION])},
        {"tools": [WEATHER], "conversations": [{"messages": SAID}]},
    ],
)
@pytest.mark.parametrize("export", ["json", "jsonl"])
def test_schemas_beside_the_messages_are_read_and_exported(document, export):
    [conversation] = read(document)
    [again] = read_data(EXPORTS[export].write(conversation), "a.json")
    assert conversation.tools == again.tools == [WEATHER]


def test_a_conversation_has_only_its_own_schemas():
    found = read([{"messages": SAID, "tools": [WEATHER]}, {"messages": SAID, "tools": ""}])
    assert [each.tools for each in found] == [[WEATHER], None]
    assert "tools" not in json.loads(EXPORTS["json"].write(found[1]))


def test_bad_schemas_cost_no_message():
    [conversation] = read({"messages": SAID, "tools": ["weather"]})
    assert (len(conversation.messages), conversation.tools) == (2, None)
    assert [note.code for note in conversation.notes] == ["tools_unread"]


def test_our_file_may_give_a_system_prompt():
    probes = [{"question": "What did I say?", "evidence": [0]}]
    [found] = read({"format": 1, "system": "Be brief.", "messages": SAID, "probes": probes})
    assert [message.text for message in found.messages] == ["Be brief.", "Hi", "Hello"]
    assert found.probes[0].evidence == [1]
