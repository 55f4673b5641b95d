"""`memory_capability`, with the real package, on a server as strict as the providers."""

import asyncio
import json

import pytest
from pydantic_ai import Agent, ModelRetry, RunContext
from pydantic_ai.messages import BinaryContent, ModelMessagesTypeAdapter, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from memoire import Full, MemoireError, Prune, Recall, Summary, Window, count_tokens, read_back
from memoire.pydantic_ai import memory_capability
from tests.fitting.test_programs import auditor, point_at, run, size_of
from tests.providers import Provider

MODELS = ["openai-chat:gpt-4o", "openai-responses:gpt-5.6-luna", "anthropic:claude-opus-5-5"]


def read_page(page: int) -> str:
    """Read a page of the log."""
    if page == 3:
        raise ModelRetry("Page 3 is torn.")
    return f"Page {page} is about order ORD-{7000 + page}. " + "Nothing else to report. " * 60


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("prompt", ["instructions", "system_prompt"])
def test_forty_steps_are_accepted_and_the_history_stays_whole(model, prompt, monkeypatch):
    with Provider(auditor) as server:
        point_at(server, monkeypatch)
        capabilities = [memory_capability(Prune(max_tokens=3000))]
        agent = Agent(model, tools=[read_page], capabilities=capabilities, **{prompt: "You audit."})
        done = asyncio.run(agent.run("Read pages 1 to 40, then name the order on the first."))
    assert (done.output, server.refused, len(server.requests)) == ("ORD-7001", [], 41)
    history = done.all_messages_json().decode()
    assert history.count("Nothing else") == 39 * 60 and "Cleared" not in history
    assert all(
        "You audit." in str(each.body) and size_of(each.body) <= 3000 for each in server.requests
    )
    assert "Page 3 is torn." in str(server.requests[-1].body)


@pytest.mark.parametrize("strategy", [Window, Summary, Recall])
@pytest.mark.parametrize("model", [MODELS[0], MODELS[2]])
def test_a_chat_over_several_runs(model, strategy, monkeypatch):
    with Provider(lambda *_: "I see. " * 20) as server:
        point_at(server, monkeypatch)
        capabilities = [memory_capability(strategy(max_tokens=300))]
        agent, history = Agent(model, system_prompt="Be brief.", capabilities=capabilities), []

        async def chat():
            for said in (
                "My name is Alice.",
                *(f"Trip {n} was long." for n in range(12)),
                "My name?",
            ):
                history[:] = (await agent.run(said, message_history=history)).all_messages()

        asyncio.run(chat())
    last = server.requests[-1].body
    assert (server.refused, len(history)) == ([], 28) and size_of(last) <= 300
    assert "Be brief." in str(last) and ("Alice" in str(last)) == (strategy is not Window)


def test_the_model_reads_a_result_back(monkeypatch):
    def play(number, body):
        shown = json.dumps(body).partition("tokens, id ")[2][:10]
        steps = {11: [("read_again", {"id": shown})], 12: body["messages"][-1]["content"]}
        return steps.get(number, [("read_page", {"page": number + 3})])

    def read_again(ctx: RunContext, id: str) -> str:
        return read_back(ctx.messages)(id)

    with Provider(play) as server:
        point_at(server, monkeypatch)
        capabilities = [memory_capability(Prune(max_tokens=2500))]
        agent = Agent(MODELS[0], tools=[read_page, read_again], capabilities=capabilities)
        assert asyncio.run(agent.run("Read on.")).output == read_page(4)


def test_an_image_counts_and_stored_messages_count_alike():
    model = FunctionModel(lambda messages, _: ModelResponse([TextPart(f"{len(messages)}")]))
    agent = Agent(model, capabilities=[memory_capability(Window(max_tokens=1500))])
    asked = ["Look.", BinaryContent(b"png", media_type="image/png")]
    first = asyncio.run(agent.run(asked)).all_messages()
    assert asyncio.run(agent.run(asked, message_history=first)).output == "1"
    assert count_tokens(ModelMessagesTypeAdapter.dump_python(first)) == count_tokens(first) > 1000


@pytest.mark.parametrize(
    "arguments", [{"strategy": Window}, {"strategy": Full(), "model": "gpt-4o"}]
)
def test_a_wrong_argument_is_refused_at_once(arguments):
    with pytest.raises(MemoireError):
        memory_capability(**arguments)


@pytest.mark.slow
def test_without_the_package_the_error_says_what_to_install():
    program = """import sys; sys.modules['pydantic_ai'] = None
import memoire
try: import memoire.pydantic_ai
except ImportError as error: print(error)"""
    assert "pip install" in run(program)
