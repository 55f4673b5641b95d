"""The programs of docs/agents.md, with the real packages, on a server that plays the model."""

import asyncio
import re
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core import messages as lc
from langchain_openai import ChatOpenAI

from memoire import Prune, Summary, Window, compare, count_tokens, example, fit, read_back
from memoire.langchain import memory_middleware
from tests.outside import ROOT
from tests.providers import Provider
from tests.recording_server import unstreamed
from tests.shapes.test_any_shape import APIS
from tests.test_manual import code_of

OPENAI, ANTHROPIC, LANGCHAIN, AGENTS, PYDANTIC_AI, ASYNC = code_of(ROOT / "docs/agents.md")
AGENTS_ON_CHAT = (
    "import agents\nagents.set_default_openai_api('chat_completions')\n"
    + AGENTS.replace("gpt-5.6-luna", "gpt-4o")
)
LANGCHAIN_ASYNC = "import asyncio\n" + LANGCHAIN.replace(
    'agent.invoke({"messages": [("user", task)]})',
    'asyncio.run(agent.ainvoke({"messages": [("user", task)]}))',
)


def auditor(page, body):
    """Reads forty pages, then names the first order if it was sent."""
    if page <= 40:
        return [("read_page", {"page": page})]
    return "ORD-7001" if "ORD-7001" in str(body) else "Lost."


def size_of(body):
    items, beside = (
        body.get("messages") or body["input"],
        body.get("system") or body.get("instructions"),
    )
    whole = [{"role": "system", "content": beside}, *items] if beside else items
    return count_tokens(whole, tools=body.get("tools"))


def point_at(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


def run(program):
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


PROGRAMS = {
    "openai": OPENAI,
    "anthropic": ANTHROPIC,
    "create_agent": LANGCHAIN,
    "ainvoke": LANGCHAIN_ASYNC,
    "agents": AGENTS,
    "agents on chat": AGENTS_ON_CHAT,
    "pydantic ai": PYDANTIC_AI,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_forty_steps_are_accepted_stay_in_budget_and_keep_the_first_id(name, monkeypatch):
    program = PROGRAMS[name]
    stored = "\nprint(sum(len(m.text) > 1000 for m in state['messages']))" * ("state" in program)
    with Provider(auditor) as server:
        point_at(server, monkeypatch)
        assert run(program + stored).split() == ["ORD-7001", *["40"] * bool(stored)]
    assert (len(server.requests), server.refused) == (41, [])
    for request in server.requests:
        assert "You audit orders." in str(request.body) and size_of(request.body) <= 4000


@pytest.mark.slow
def test_the_model_reads_back_a_cleared_result_and_recovers_from_a_wrong_id(monkeypatch):
    def play(number, body):
        last = body["messages"][-1]["content"]
        if number <= 20:
            return [("read_page", {"page": number})]
        if number == 21:
            return [("read_back", {"id": "page 18"})]
        if number == 22:
            assert last.startswith('No result has the id "page 18". Copy the id from')
            return [("read_back", {"id": re.search(r"id (\w+)\] Page 1 ", str(body))[1]})]
        return last

    with Provider(play) as server:
        point_at(server, monkeypatch)
        assert (
            run(OPENAI).strip()
            == ("Page 1 is about order ORD-7001. " + "Nothing else to report. " * 60).strip()
        )
    assert server.refused == []


@pytest.mark.parametrize("api", APIS)
def test_any_list_can_be_read_back_by_the_id_that_is_shown(api):
    items = APIS[api][0]([[[60]] * 6])
    shown = re.findall(r"tokens, id (\w+)\]", str(fit(items, Prune(max_tokens=1200))))
    assert "Order ORD-7000. " + "Nothing else to report. " * 60 in read_back(items)(id=shown[0])
    assert all(
        len(read_back(items)(wrong)) < 160 for wrong in ("", None, 3, "r000000000", "x" * 999)
    )


@pytest.mark.parametrize("source", [None, "text", {"role": "user"}, iter([])])
def test_read_back_needs_a_list_or_a_memory(source):
    with pytest.raises(ValueError, match="list or Memory"):
        read_back(source)


@pytest.mark.parametrize("model", ["gpt-5.6-luna", "gpt-4o", "claude-opus-5-5"])
def test_the_program_of_a_verdict_is_accepted_by_its_models_provider(model, monkeypatch, capsys):
    code = compare(example("agent"), "prune:max_tokens=1400", price_as=model).python
    with Provider(
        lambda n, _: [("find_order", {"email": "a " * 99})] if n < 20 else "Done."
    ) as server:
        point_at(server, monkeypatch)
        exec(code, {})
    assert (capsys.readouterr().out, server.refused) == ("Done.\n", [])


def test_the_program_of_a_chat_with_claude_marks_what_to_cache(monkeypatch, capsys):
    code = compare(example("trip"), "full", price_as="claude-opus-5-5", system="Be brief.").python
    with Provider(lambda *_: "Done.") as server:
        point_at(server, monkeypatch)
        exec(code + "ask('And then?')", {})
    body = server.requests[-1].body
    assert (capsys.readouterr().out, server.refused) == ("Done.\n", [])
    assert str(body).count("cache_control") == 2 and "cache_control" in str(body["messages"][-1])


@pytest.mark.parametrize("model", ["gemini-2.5-flash", "groq/openai/gpt-oss-20b", "llama3.2"])
def test_another_providers_model_is_not_sent_to_openai(model):
    assert "OpenAI(base_url=URL" in compare(example("agent"), "prune", price_as=model).python


@pytest.mark.slow
def test_the_async_program(server, monkeypatch):
    point_at(server, monkeypatch)
    assert run(ASYNC).count("Noted, thank you.") == 5
    assert sum("<summary>" in r.body["messages"][0]["content"] for r in server.requests) == 5


@pytest.mark.parametrize("system", [None, "Be brief."])
def test_the_middleware_sends_a_summary_that_it_pays_for_once(system, server, monkeypatch):
    point_at(server, monkeypatch)
    model = ChatOpenAI(model="gpt-4o-mini")
    middleware = [memory_middleware(Summary(max_tokens=200), model=model)]
    agent = create_agent(model, system_prompt=system, middleware=middleware)
    past = [(role, f"Trip {n} cost {n * 37} euros.") for n in range(15) for role in ("user", "ai")]
    state = agent.invoke({"messages": [*past, ("user", "Hi")]})
    state = asyncio.run(agent.ainvoke({"messages": [*state["messages"], ("user", "Bye")]}))
    assert (len(state["messages"]), len(server.requests)) == (34, 3)
    sent = server.requests[-1].body["messages"]
    assert sent[0]["content"].startswith(system or "") and "<summary>" in sent[0]["content"]
    assert count_tokens(sent) <= 200


def test_the_middleware_counts_a_response_format(server, monkeypatch):
    point_at(server, monkeypatch)
    field = {"type": "string", "description": "Say it at length. " * 60}
    schema = {"title": "Answer", "type": "object", "properties": {"text": field}}
    model, middleware = ChatOpenAI(model="gpt-4o-mini"), [memory_middleware(Window(max_tokens=500))]
    agent = create_agent(model, middleware=middleware, response_format=schema)
    past = [(role, f"Trip {n} cost {n * 37} euros.") for n in range(30) for role in ("user", "ai")]
    server.queue(unstreamed('{"text": "Yes."}'))
    agent.invoke({"messages": [*past, ("user", "Hi")]})
    assert 50 < count_tokens(server.requests[0].body["messages"]) < 200


def test_the_middleware_counts_images(server, monkeypatch):
    point_at(server, monkeypatch)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    middleware = [memory_middleware(Window(max_tokens=1500))]
    agent = create_agent(ChatOpenAI(model="gpt-4o-mini"), middleware=middleware)
    agent.invoke({"messages": [lc.HumanMessage([image]), ("ai", "Hm."), lc.HumanMessage([image])]})
    assert [m["content"] for m in server.requests[0].body["messages"]] == ["Hm.", [image]]


@pytest.mark.slow
def test_only_the_middleware_needs_more_than_langchain_core():
    program = """import sys; sys.modules['langchain'] = None
from memoire import Window
from memoire.langchain import memory_middleware
try: memory_middleware(Window())
except ImportError as error: print(error)"""
    assert "pip install" in run(program)
