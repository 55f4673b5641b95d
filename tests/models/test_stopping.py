"""A stop reaches every call and every wait. The time limits only keep a failure from hanging."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import formatdate
from time import time

import pytest

from memoire import Assistant, Full, MemoireError, OpenAIModel, Request, Summary
from memoire.models.client import Client
from memoire.models.stopping import Stop
from tests.fakes import chatter, holding
from tests.recording_server import RecordingServer, error, hanging, mute

HELLO = Request([{"role": "user", "content": "Bonjour"}])


@pytest.fixture
def start():
    """Runs work in a thread under a stop of its own, and gives that stop and the future."""
    stops = []

    def started(work):
        stops.append(stop := Stop())
        return stop, pool.submit(stop.applied()(work))

    with ThreadPoolExecutor(4) as pool:
        yield started
        for stop in stops:
            stop.set()


def until(condition):
    assert any(condition() or threading.Event().wait(0.01) for _ in range(3000))


def served(server, strategy):
    return holding(strategy, chatter(6), model=OpenAIModel("local", base_url=server.url))


@pytest.mark.parametrize("strategy", [Full(), Summary(k=2)])
@pytest.mark.parametrize("answer", [mute(), hanging(), hanging("Bon", repeated=": busy\n\n")])
def test_a_stop_ends_the_turn_and_hangs_up(server, start, strategy, answer):
    server.queue(answer)
    memory = served(server, strategy)
    stop, turn = start(lambda: Assistant(memory).ask("And?"))
    until(lambda: server.requests)
    stop.set()
    assert turn.exception(30).code == "stopped"
    assert server.requests[0].hung_up.wait(30)
    assert (len(server.requests), len(memory.messages)) == (1, 6)
    assert Assistant(memory).ask("And?").text


def test_cancel_ends_the_iteration_and_what_was_paid_goes_on_the_next_bill(server, start):
    server.queue("A summary.", hanging("Bon"))
    memory = served(server, Summary(k=2))
    stream = Assistant(memory).stream("And?")
    assert next(stream) == "Bon"
    _, rest = start(lambda: list(stream))
    assert stream.cancel() and rest.result(30) == []
    calls = Assistant(memory).ask("And?").calls
    assert [call.end for call in calls] == ["whole", "stopped", "whole"]


def test_a_stuck_summary_holds_up_only_those_who_need_it(server, start):
    server.queue(mute())
    memory = served(server, Summary(k=2))
    first, preparing = start(memory.prepare)
    until(lambda: server.requests)
    second, waiting = start(lambda: memory.context("And?"))
    until(lambda: second.waiting)
    assert second.waiting.code == "waiting_summary"
    second.set()
    assert waiting.exception(30).code == "stopped"
    assert memory.preview("And?").summary_pending
    with RecordingServer() as other:
        memory.model = OpenAIModel("local", base_url=other.url)
        assert start(lambda: Assistant(memory).ask("And?"))[1].result(30).context.summary
    first.set()
    assert preparing.exception(30).code == "stopped"


@pytest.mark.parametrize("told", ["seconds", "date", "words"])
def test_a_retry_waits_as_long_as_asked_says_so_and_can_be_stopped(server, start, told):
    def refusal(body):
        answer = error(429, "Please try again in 1m30s." if told == "words" else "Slow down")
        later = {"seconds": "90", "date": formatdate(time() + 90, usegmt=True), "words": ""}
        answer.headers = {"Retry-After": later[told]}
        return answer

    server.queue(refusal)
    calling = Client(OpenAIModel("m", base_url=server.url), retries=True).call(HELLO)
    stop, call = start(calling.finish)
    until(lambda: stop.waiting)
    assert 60 < stop.waiting.details["seconds"] <= 90 and "Rate limit" in stop.waiting
    stop.set()
    assert call.exception(30).code == calling.end == "stopped"
    assert (stop.waiting, calling.call, len(server.requests)) == (None, None, 1)


def test_a_days_quota_is_not_waited_for(server):
    server.queue(error(429, "Please try again in 2h3m4s."))
    calling = Client(OpenAIModel("m", base_url=server.url), retries=True).call(HELLO)
    with suppress(MemoireError):
        calling.finish()
    assert (calling.end, len(server.requests)) == ("limited", 1)
