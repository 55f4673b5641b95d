import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoire import Assistant, MemoireError, Memory, OpenAIModel, Summary, Window, afit
from tests.recording_server import error, hanging

CALLS = {
    "acontext": lambda memory: memory.acontext("Hi"),
    "aask": lambda memory: Assistant(memory).aask("Hi"),
    "afit": lambda memory: afit(
        [message.for_request() for message in memory.messages], memory.strategy, model=memory.model
    ),
}


def memory_of(server, who, strategy=None):
    memory = Memory(strategy or Summary(k=2), model=OpenAIModel("m", base_url=server.url))
    memory.extend({"role": "user", "content": f"{who} took trip {n}."} for n in range(6))
    return memory


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.usefixtures("any_summary")
def test_five_summaries_are_written_at_once(name, server):
    together = threading.Barrier(5, timeout=30)
    server.reply = lambda body: (together.wait(), "They travel.")[1]

    async def five():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        return await asyncio.gather(*(CALLS[name](memory_of(server, name + c)) for c in "abcde"))

    assert all("They travel." in str(each) for each in asyncio.run(five()))
    assert not together.broken


@pytest.mark.parametrize(("name", "strategy"), [*((n, None) for n in CALLS), ("aask", Window())])
def test_cancelling_hangs_up_and_stores_nothing(name, strategy, server):
    memory, asked = memory_of(server, "Alice", strategy), threading.Event()
    server.reply = lambda body: asked.set() or hanging("Alice ")

    async def cancel():
        task = asyncio.ensure_future(CALLS[name](memory))
        assert await asyncio.to_thread(asked.wait, 30)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert server.requests[0].hung_up.wait(30)
    assert len(memory.messages) == 6 and not memory.log.summaries()


def test_aask_stores_its_exchange_or_raises_the_servers_error(server):
    memory = memory_of(server, "Alice", Window())
    server.queue(error(401), "Hello.")
    with pytest.raises(MemoireError):
        asyncio.run(Assistant(memory).aask("Hi"))
    assert asyncio.run(Assistant(memory).aask("Hi")).text == "Hello."
    assert [message.content for message in memory.messages[6:]] == ["Hi", "Hello."]
