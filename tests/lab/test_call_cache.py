"""No finished call is paid for twice, in the library and in the command."""

import json
import os
import stat
import threading
from pathlib import Path

import pytest

from memoire import (
    Conversation,
    MemoireError,
    Message,
    OpenAIModel,
    Probe,
    Request,
    advise,
    compare,
    example,
)
from memoire.cli import main
from memoire.formats import native
from memoire.models.call_cache import CallCache
from memoire.models.client import Client
from tests.cli.test_command import TRIP, printed
from tests.fakes import Scripted, chatter
from tests.recording_server import DONE, Response, chunk, error, streamed


def repeats(requests):
    bodies = [json.dumps(request.body, sort_keys=True) for request in requests]
    return len(bodies) - len(set(bodies))


def fail_at(server, number):
    """The request of this number, from 1, gets an error that is not tried again."""
    server.queue(*[server.reply] * (number - 1), error(409, "Out of order"))


@pytest.mark.slow
@pytest.mark.parametrize("run", [compare, advise])
@pytest.mark.parametrize("failing", [2, 9])
def test_a_run_that_failed_pays_only_for_what_is_missing(server, run, failing):
    options = {"model": "x", "base_url": server.url}
    whole = run(TRIP, keep_calls=False, **options).to_json()
    needed = len(server.requests)
    server.requests.clear()
    fail_at(server, failing)
    with pytest.raises(MemoireError, match="Out of order"):
        run(TRIP, **options)
    assert run(TRIP, **options).to_json() == whole  # the bill still counts a kept summary
    assert (len(server.requests), repeats(server.requests)) == (needed + 1, 1)
    lines = []
    assert run(TRIP, forecast=lines.append, **options).to_json() == whole
    assert len(server.requests) == needed + 1
    assert lines[0].startswith("About 0 calls")


def test_an_interrupted_run_on_a_model_object_goes_on_and_another_object_starts_afresh():
    model, other = Scripted(), Scripted()

    def interrupt(share):
        if len(model.requests) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(TRIP, model=model, progress=interrupt)
    compare(TRIP, model=model)
    compare(TRIP, model=other)
    assert model.requests == other.requests


def test_a_call_is_kept_for_its_own_server_model_and_limit(server):
    cache, url = CallCache(), server.url
    served = [("x", url), ("y", url), ("x", url.replace("/v1", "/other/v1"))]
    models = [Client(OpenAIModel(name, base_url=at), cache=cache) for name, at in served]
    for model in models * 2:
        for limit in (None, 50):
            model.call(Request([{"role": "user", "content": "Hi"}], limit)).finish()
    assert len(server.requests) == 6


def test_two_threads_with_one_request_make_one_call(server):
    arrived, go_on, texts = threading.Event(), threading.Event(), []
    server.reply = lambda _: arrived.set() or Response([go_on, chunk("Hello", "stop"), DONE])
    model = Client(OpenAIModel("x", base_url=server.url), cache=CallCache())

    def ask():
        texts.append(model.call(Request([{"role": "user", "content": "Hi"}])).finish())

    threads = [threading.Thread(target=ask) for _ in range(3)]
    for thread in threads:
        thread.start()
    arrived.wait()
    go_on.set()
    for thread in threads:
        thread.join()
    assert (texts, len(server.requests)) == (["Hello"] * 3, 1)


def test_a_refused_probe_is_named_and_the_run_finishes(server):
    question = example("trip", "en").probes[1].question
    refusal = streamed(finish_reason="content_filter")
    server.reply = lambda body: refusal if question in body["messages"][-1]["content"] else "Yes."
    for _ in range(2):
        found = compare(TRIP, model="x", base_url=server.url).to_json()
        assert any("no answer to 1 probe" in n and question in n for n in found["notes"])
    assert not repeats(server.requests)


def test_a_summary_of_no_use_is_tried_again_by_the_next_run(server):
    server.reply = lambda _: streamed("Alice", finish_reason="length")
    with pytest.raises(MemoireError, match="replay stopped"):
        compare(TRIP, "summary", model="x", base_url=server.url)
    server.reply = lambda _: "Alice goes to Portugal."
    assert compare(TRIP, "summary", model="x", base_url=server.url).rows[0].summary_calls


@pytest.mark.parametrize("as_json", [False, True])
def test_a_failed_command_prints_what_it_has_and_goes_on_from_there(
    server, capsys, monkeypatch, as_json
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    command = ["compare", TRIP, "--model", "x"]
    fail_at(server, len(example("trip", "en").probes) + 2)
    assert main(command + ["--json"] * as_json) == 2
    out, err = capsys.readouterr()
    assert "1 of 4 settings" in out and "Out of order" in err
    assert (
        [r["name"] for r in json.loads(out)["strategies"]] == ["full"] if as_json else "Full" in out
    )
    printed(capsys, *command)
    assert repeats(server.requests) == 1
    folder = Path(os.environ["MEMOIRE_CALLS"])
    assert not any(b"sk-secret" in file.read_bytes() for file in folder.iterdir())
    if os.name == "posix":
        assert not any(stat.S_IMODE(p.stat().st_mode) & 0o77 for p in [folder, *folder.iterdir()])


def test_a_damaged_call_is_made_again_and_fresh_makes_them_all(server, capsys):
    command = ["compare", TRIP, "--model", "x", "--base-url", server.url]
    printed(capsys, *command)
    needed = len(server.requests)
    next(Path(os.environ["MEMOIRE_CALLS"]).iterdir()).write_text("[")
    printed(capsys, *command)
    assert len(server.requests) == needed + 1
    printed(capsys, *command, "--fresh")
    assert len(server.requests) == 2 * needed + 1


def test_a_folder_that_cannot_be_written_is_said(server, capsys):
    Path(os.environ["MEMOIRE_CALLS"]).touch()
    assert main(["compare", TRIP, "--model", "x", "--base-url", server.url]) == 0
    assert "could not be kept" in capsys.readouterr().out


def test_an_interrupted_command_prints_the_conversations_that_are_done(
    capsys, monkeypatch, tmp_path
):
    def progress(_, share):
        if share > 0.7:
            raise KeyboardInterrupt

    for n in range(3):
        (tmp_path / f"{n}.json").write_bytes(native.write(Conversation(f"T{n}", chatter(6))))
    monkeypatch.setattr("memoire.cli.reports._Progress.__call__", progress)
    assert main(["compare", str(tmp_path)]) == 130
    assert "2 of 3 conversations and 4 of 4" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["compare", "advise"])
@pytest.mark.parametrize(
    ("texts", "said"),
    [(("", " "), "no text"), (("Hi", ""), "assistant says nothing"), (("", "Hi"), "user says")],
)
def test_an_empty_or_one_sided_conversation_is_said(capsys, tmp_path, command, texts, said):
    lacking = Conversation("B", [*map(Message, ("user", "assistant"), texts)])
    (tmp_path / "b.json").write_bytes(native.write(lacking))
    assert main([command, str(tmp_path)]) == 0
    assert said in " ".join(capsys.readouterr().out.split())
    (tmp_path / "a.json").write_bytes(native.write(Conversation("A", chatter(4))))
    notes = printed(capsys, command, tmp_path)["notes"]
    assert any(said in note and "number 2" in note for note in notes)


@pytest.mark.parametrize("keep_calls", [True, "calls"])
def test_a_model_that_was_changed_is_asked_again(keep_calls):
    class Fixed:
        name, answer = "fixed", "ZX-4471"

        def stream(self, request):
            yield self.answer

    messages = [Message("user", "My order is ZX-4471."), Message("assistant", "Noted.")]
    chat, model = Conversation("", messages, [Probe("My order?", "ZX-4471", [0])]), Fixed()
    assert compare(chat, "full", model=model, keep_calls=keep_calls).rows[0].answered == 1
    model.answer = "No idea."
    assert compare(chat, "full", model=model, keep_calls=keep_calls).rows[0].answered == 0
