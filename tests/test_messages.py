import pytest
from openai.types.chat import ChatCompletionMessage

from memoire import (
    Conversation,
    Full,
    MemoireError,
    Memory,
    count_tokens,
    open_store,
    read_conversations,
)
from memoire.formats.exports import EXPORTS

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
REPLY = {
    "role": "assistant",
    "content": None,
    "tool_calls": [CALL],
    "reasoning_content": "Let me look.",
}


def test_openais_dicts_and_objects_are_stored_and_sent_back(tmp_path):
    address = f"sqlite:///{tmp_path}/chat.db"
    Memory(Full(), history=open_store(address).history("a")).extend(
        [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": t} for t in ("Find ", "it.")]},
            ChatCompletionMessage(**REPLY),
            {"role": "tool", "tool_call_id": "c1", "content": [{"type": "text", "text": "9"}]},
            ChatCompletionMessage(role="assistant", refusal="No.", reasoning_content="Hm."),
        ]
    )
    memory = Memory(Full(), history=open_store(address).history("a"))
    context = memory.context()
    assert context.messages == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Find it."},
        REPLY,
        {"role": "tool", "tool_call_id": "c1", "content": "9"},
        {"role": "assistant", "content": "No."},
    ]
    without = [message | {"reasoning_content": None} for message in context.messages]
    assert context.tokens == count_tokens(context.messages) == count_tokens(without) + 4

    for suffix in ("json", "jsonl"):
        file = tmp_path / f"chat.{suffix}"
        file.write_bytes(EXPORTS[suffix].write(Conversation("", memory.messages)))
        [read] = read_conversations(file)
        assert (read.messages, read.notes) == (memory.messages, [])


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"role": "assistant", "content": None, "audio": {"id": "1"}},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1"}]},
        {"type": "function_call_output", "call_id": "c1", "output": "9"},
    ],
)
def test_what_a_memory_cannot_hold_is_refused_with_a_pointer_to_fit(message):
    memory = Memory(Full())
    with pytest.raises(MemoireError, match=r"fit\(messages"):
        memory.extend([{"role": "user", "content": "Hi"}, message])
    assert memory.messages == []
