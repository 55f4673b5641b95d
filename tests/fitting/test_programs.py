"""The programs of docs/agents.md, with the real packages, on a server that plays the model."""

import asyncio
import json
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core import messages as lc
from langchain_openai import ChatOpenAI

from memoire import Summary, Window, count_tokens
from memoire.langchain import memory_middleware
from tests.outside import ROOT
from tests.recording_server import RecordingServer, as_json
from tests.shapes.apis import check_anthropic, check_chat, check_responses
from tests.test_manual import code_of

OPENAI, ANTHROPIC, LANGCHAIN, AGENTS, ASYNC = code_of(ROOT / "docs/agents.md")
AGENTS_ON_CHAT = "import agents\nagents.set_default_openai_api('chat_completions')\n" + AGENTS
LANGCHAIN_ASYNC = "import asyncio\n" + LANGCHAIN.replace(
    'agent.invoke({"messages": [("user", task)]})',
    'asyncio.run(agent.ainvoke({"messages": [("user", task)]}))',
)


class Auditor(RecordingServer):
    """Reads forty pages in any of the three APIs, then names the first order if it was sent."""

    def _answer(self, request):
        self.requests.append(request)
        page = len(self.requests)
        said = None if page <= 40 else "ORD-7001" if "ORD-7001" in str(request.body) else "Lost."
        call, arguments = f"call_{page}", json.dumps({"page": page})
        function = {"name": "read_page", "arguments": arguments}
        if request.path.endswith("/responses"):
            thought = {"type": "reasoning", "id": f"rs_{page}", "summary": []}
            text = [{"type": "output_text", "text": said, "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": text, "status": "completed"}
            item = item if said else {"type": "function_call", "call_id": call, **function}
            return as_json({"id": f"r{page}", "output": [thought, item | {"id": f"it_{page}"}]})
        if request.path.endswith("/messages"):
            thought = {"type": "thinking", "thinking": "Next page.", "signature": "c2ln"}
            use = {"type": "tool_use", "id": call, "name": "read_page", "input": {"page": page}}
            content = [thought, {"type": "text", "text": said} if said else use]
            return as_json({"type": "message", "role": "assistant", "content": content})
        calls = None if said else [{"id": call, "type": "function", "function": function}]
        message = {"role": "assistant", "content": said, "tool_calls": calls}
        return as_json({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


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


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [OPENAI, ANTHROPIC, LANGCHAIN, LANGCHAIN_ASYNC, AGENTS, AGENTS_ON_CHAT],
    ids=["openai", "anthropic", "create_agent", "ainvoke", "agents", "agents on chat"],
)
def test_forty_steps_stay_in_budget_and_keep_the_first_id(program, monkeypatch):
    stored = "\nprint(sum(len(m.text) > 1000 for m in state['messages']))" * ("state" in program)
    with Auditor() as server:
        point_at(server, monkeypatch)
        assert run(program + stored).split() == ["ORD-7001", *["40"] * bool(stored)]
    assert len(server.requests) == 41
    checks = {"completions": check_chat, "responses": check_responses, "messages": check_anthropic}
    for request in server.requests:
        body = request.body
        items = body.get("messages") or body["input"]
        checks[request.path.rpartition("/")[2]](items)
        beside = body.get("system") or body.get("instructions")
        whole = [{"role": "system", "content": beside}, *items] if beside else items
        assert whole[0]["content"] == "You audit orders."
        assert count_tokens(whole, tools=body["tools"]) <= 4000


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
