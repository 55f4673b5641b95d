import asyncio
import copy
import gc
import os
import pickle
import subprocess
import sys
import uuid
import weakref

import pytest
from langchain_core import messages as lc
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_openai import ChatOpenAI

from memoire import (
    Full,
    MemoireError,
    Memory,
    OpenAIModel,
    Recall,
    Summary,
    Window,
    count_tokens,
    open_store,
)
from memoire.langchain import ChatHistory, memory_step
from memoire.stores.log import ProcessHistory
from tests.outside import ROOT
from tests.recording_server import error

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

SYSTEM = "Answer briefly."
PROMPT = ChatPromptTemplate(
    [("system", SYSTEM), MessagesPlaceholder("history"), ("human", "{question}")]
)
STRATEGIES = [Full(), Window(max_tokens=200), Summary(max_tokens=200), Recall(max_tokens=200)]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CALL = {"name": "ceiling", "args": {"city": "Zürich"}, "id": "call-1"}


@pytest.fixture
def model(server):
    return ChatOpenAI(model="gpt-4o-mini", base_url=server.url, api_key="test", max_retries=0)


@pytest.fixture(params=["memory", "sqlite", "postgresql", "redis"])
def address(request, servers, tmp_path):
    local = {"memory": "memory://", "sqlite": f"sqlite:///{tmp_path}/chat.db"}
    return local.get(request.param) or servers(request.param).url()


def assistant_of(step, model, history_of):
    keys = {"input_messages_key": "question", "history_messages_key": "history"}
    return RunnableWithMessageHistory(PROMPT | step | model, history_of, **keys)


def session(name):
    return {"configurable": {"session_id": name}}


def chat(who="Alice", turns=15):
    said = [f"My name is {who}.", *(f"Trip {n} cost me {n * 37} euros." for n in range(1, turns))]
    return [m for text in said for m in (lc.HumanMessage(text), lc.AIMessage("I have noted it."))]


def summary_calls(server):
    return [r for r in server.requests if not system_of(r).startswith(SYSTEM)]


def system_of(request):
    return request.body["messages"][0]["content"]


@pytest.mark.slow
def test_a_chain_changes_store_with_its_history_function_alone(address, model, server):
    store, name = open_store(address), uuid.uuid4().hex
    assistant = assistant_of(memory_step(Window()), model, lambda s: ChatHistory(store.history(s)))
    server.queue("Un.", "Deux et trois.", "Quatre.", "Cinq.")

    assistant.invoke({"question": "A"}, session(name))
    assert len(list(assistant.stream({"question": "B"}, session(name)))) > 2
    asyncio.run(assistant.ainvoke({"question": "C"}, session(name)))
    assistant.invoke({"question": "D"}, session(name + "2"))

    sent = [[m["content"] for m in r.body["messages"]] for r in server.requests]
    assert sent[2:] == [[SYSTEM, "A", "Un.", "B", "Deux et trois.", "C"], [SYSTEM, "D"]]
    assert [m.content for m in store.history(name).messages] == [*sent[2][1:], "Quatre."]


@pytest.mark.slow
@pytest.mark.parametrize("strategy", [*STRATEGIES, Window(max_tokens=200, evict_to=0.6)], ids=repr)
@pytest.mark.parametrize("stored", [True, False], ids=["ours", "theirs"])
def test_a_chain_sends_what_memory_would(strategy, stored, model, server):
    history = ChatHistory(ProcessHistory()) if stored else InMemoryChatMessageHistory()
    assistant = assistant_of(memory_step(strategy), model, lambda _: history)
    memory = Memory(strategy, system=SYSTEM)
    for question in [*(m.content for m in chat()[::2]), "What is my name?"]:
        reply = assistant.invoke({"question": question}, session("a"))
        sent = server.requests[-1].body["messages"]
        assert sent == memory.context(question).messages
        assert strategy == Full() or count_tokens(sent) <= 200
        memory.add("user", question)
        memory.add("assistant", reply.content)
    assert ("Alice" in str(sent)) != isinstance(strategy, Window)


@pytest.mark.usefixtures("any_summary")
def test_a_restart_pays_for_no_summary_again(address, model, server):
    name, first = uuid.uuid4().hex, open_store(address)
    ChatHistory(first.history(name)).add_messages(chat())
    for store in (first, first if address == "memory://" else open_store(address)):
        step = memory_step(Summary(max_tokens=200), model=model)
        assistant = assistant_of(step, model, lambda s, store=store: ChatHistory(store.history(s)))
        server.reply = lambda body: "Noted."
        assistant.invoke({"question": "Hi"}, session(name))
        assert "<summary>" in system_of(server.requests[-1])
    assert [r.body["max_completion_tokens"] for r in summary_calls(server)] == [50]


def test_a_plain_list_pays_once_for_its_summary(server):
    step = memory_step(Summary(max_tokens=200), model=OpenAIModel("m", base_url=server.url))
    step.invoke([*chat(), ("human", "Hi")])
    sent = step.invoke([*chat(), ("human", "Hi"), ("ai", "Hello"), ("human", "Bye")])
    assert "<summary>" in sent[0].content
    assert len(server.requests) == 1


def test_a_users_own_history_pays_once_too(model, server):
    stored = []

    class Rows:
        messages, add_message, clear = stored, stored.append, stored.clear

    ChatHistory(Rows()).add_messages(chat())
    step = memory_step(Summary(max_tokens=200), model=model)
    assistant = assistant_of(step, model, lambda _: ChatHistory(Rows()))
    for question in ("Hi", "Bye"):
        assistant.invoke({"question": question}, session("a"))
    assert (len(summary_calls(server)), len(stored)) == (1, 34)


@pytest.mark.parametrize("strategy", STRATEGIES[2:], ids=repr)
@pytest.mark.parametrize("stored", [True, False], ids=["ours", "theirs"])
def test_nothing_crosses_sessions_or_outlives_a_clear(strategy, stored):
    step = memory_step(strategy)
    new = (lambda: ChatHistory(ProcessHistory())) if stored else InMemoryChatMessageHistory
    one, other = new(), new()
    for history, who in ((one, "Alice"), (other, "Bob"), (one, "Chloe")):
        history.clear()
        history.add_messages(chat(who))
        sent = str(step.invoke([*history.messages, ("human", "What is my name?")]))
        assert [name for name in ("Alice", "Bob", "Chloe") if name in sent] == [who]


def test_a_message_edited_on_its_way_is_not_sent_through_an_old_summary():
    history, step = ChatHistory(ProcessHistory()), memory_step(Summary(max_tokens=200))
    history.add_messages(chat())
    assert "Alice" in str(step.invoke([*history.messages, ("human", "Hi")]))
    edited = history.messages
    edited[0].content = "My name is Redacted."
    assert "Alice" not in str(step.invoke([*edited, ("human", "Hi")]))
    assert history.messages == chat()


def test_a_failed_summary_is_logged_and_the_turn_goes_on(model, server, caplog):
    server.queue(error(429))
    sent = memory_step(Summary(max_tokens=200), model=model.with_config()).invoke(chat()[:-1])
    assert sent == chat()[-1 - len(sent) : -1]
    assert "RateLimitError" in caplog.text


@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
def test_a_tool_loop_goes_out_as_the_very_objects(strategy):
    history = ChatHistory(ProcessHistory())
    history.add_messages([*chat(), ("human", "Zürich?"), lc.AIMessage("", tool_calls=[CALL])])
    given = [
        lc.SystemMessage(SYSTEM),
        *history.messages,
        lc.ToolMessage("9", tool_call_id="call-1"),
    ]
    sent = memory_step(strategy).invoke(given)
    assert list(map(id, sent[-2:])) == list(map(id, given[-2:]))
    assert sent[-3].content.endswith("Zürich?")
    assert set(map(id, sent[1:-3])) <= set(map(id, given))


def test_recall_keeps_the_questions_image_and_leaves_the_input_alone():
    question = lc.HumanMessage([{"type": "text", "text": "What is my name?"}, IMAGE])
    asked = memory_step(Recall(max_tokens=1200)).invoke([*chat(), question])[-1]
    assert "Alice" in asked.content[0]["text"]
    assert asked.content[1:] == question.content


def test_a_templates_system_messages_all_go_out_with_an_oversize_question(caplog):
    given = [("system", "One."), *chat(), ("system", "Two."), ("human", "word " * 99)]
    sent = memory_step(Window(max_tokens=50)).invoke(given)
    assert [m.content for m in sent] == ["One.\n\nTwo.", "word " * 99]
    assert "50" in caplog.text


def test_messages_come_back_as_given(address):
    broken = {"name": "ceiling", "args": '{"city', "id": "call-2", "error": None}
    given = [
        lc.SystemMessage(SYSTEM),
        lc.HumanMessage("Zürich 🏔 {x}", name="alice"),
        lc.AIMessage("", tool_calls=[CALL], invalid_tool_calls=[broken]),
        lc.ToolMessage("9", tool_call_id="call-1", name="ceiling"),
    ]
    store, name = open_store(address), uuid.uuid4().hex
    asyncio.run(ChatHistory(store.history(name)).aadd_messages(given))
    back = asyncio.run(ChatHistory(store.history(name)).aget_messages())
    assert back == given == copy.deepcopy(back) == pickle.loads(pickle.dumps(back))


def test_chunks_blocks_and_chat_roles_become_plain_messages():
    history = ChatHistory(ProcessHistory())
    thought = {"type": "reasoning", "reasoning": "Hmm"}
    call = {"name": "ceiling", "args": '{"city": "Zürich"}', "id": "call-1", "index": 0}
    history.add_messages(
        [
            lc.ChatMessage("Hi", role="human"),
            lc.AIMessage([thought, {"type": "text", "text": "Hel"}, "lo"]),
            lc.AIMessageChunk("Wa") + lc.AIMessageChunk("it", tool_call_chunks=[call]),
        ]
    )
    plain = [lc.HumanMessage("Hi"), lc.AIMessage("Hello"), lc.AIMessage("Wait", tool_calls=[CALL])]
    assert history.messages == plain


@pytest.mark.parametrize(
    ("message", "code"),
    [
        (lc.HumanMessage([IMAGE]), "langchain_not_text"),
        (lc.AIMessage("", additional_kwargs={"audio": {"id": "1"}}), "langchain_not_text"),
        (lc.ChatMessage("Hi", role="narrator"), "bad_role"),
        (lc.ChatMessage("9", role="tool"), "langchain_no_call_id"),
        (42, "langchain_not_a_message"),
    ],
)
def test_what_cannot_be_kept_is_refused_with_its_whole_exchange(message, code):
    history = ChatHistory(ProcessHistory())
    with pytest.raises(MemoireError) as refusal:
        history.add_messages([lc.HumanMessage("Hi"), message])
    assert (refusal.value.code, history.messages) == (code, [])


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda: memory_step(Window), "class_given"),
        (lambda: memory_step(Window(), model=StrOutputParser()), "langchain_bad_model"),
        (lambda: memory_step(Window()).invoke({"question": "Hi"}), "langchain_not_messages"),
        (lambda: ChatHistory("employe-42"), "bad_seam"),
        (lambda: ChatHistory(InMemoryChatMessageHistory()), "langchain_own_history"),
    ],
)
def test_a_wrong_argument_is_named(call, code):
    with pytest.raises(MemoireError) as refusal:
        call()
    assert refusal.value.code == code


def test_a_new_chat_history_reads_only_what_is_new(address):
    store, name = open_store(address), uuid.uuid4().hex
    ChatHistory(store.history(name)).add_messages(chat())
    before = ChatHistory(store.history(name)).messages
    Memory(Full(), history=store.history(name)).add("user", "Hi")
    *same, new = ChatHistory(store.history(name)).messages
    assert (list(map(id, same)), new.content) == (list(map(id, before)), "Hi")
    store.history(name).clear()
    assert ChatHistory(store.history(name)).messages == []


def test_a_cleared_conversation_leaves_the_process():
    stored = ProcessHistory()
    ChatHistory(stored).add_messages(chat())
    memory_step(Recall(max_tokens=200)).invoke([*ChatHistory(stored).messages, ("human", "Hi")])
    first = weakref.ref(stored.messages[0])
    ChatHistory(stored).clear()
    gc.collect()
    assert first() is None


def test_a_missing_langchain_is_named_with_its_command():
    code = "import sys; sys.modules['langchain_core'] = None; import memoire.langchain"
    run = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "ImportError: memoire.langchain needs langchain-core" in run.stderr
    assert "pip install" in run.stderr


@pytest.mark.slow
def test_the_expense_assistant_goes_from_paris_to_berlin(server, tmp_path):
    address = f"sqlite:///{tmp_path}/chat.db"
    server.queue("180 EUR.", "Quel est le plafond hôtel à Berlin ?", "150 EUR.")
    settings = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "test", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, ROOT / "examples/expense_assistant.py", address]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert run.stdout.endswith("> Et pour Berlin ?\n150 EUR.\n"), run.stderr

    paris, _, berlin = (request.body["messages"] for request in server.requests)
    assert "180 EUR" in paris[0]["content"]
    assert "plafond hôtel à Berlin est de 150 EUR" in berlin[0]["content"]
    stored = [m.content for m in open_store(address).history("employe-42").messages]
    assert stored == [*(m["content"] for m in berlin[1:]), "150 EUR."]
    assert stored[2] == "Et pour Berlin ?"
