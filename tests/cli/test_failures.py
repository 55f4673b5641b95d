"""The command on a full disk, under signals, and on files that are too large or oddly named."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from memoire import Conversation, Limits, MemoireError, read_conversations
from memoire.formats import native
from tests.cli.test_command import TRIP, printed
from tests.fakes import chatter, codes
from tests.logs import save
from tests.outside import ROOT

COMMAND = [sys.executable, "-m", "memoire"]
CHAT = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]


def on_a_full_disk(*arguments, **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | environment | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )


@pytest.mark.slow
def test_a_report_that_cannot_be_written_leaves_the_old_one(tmp_path):
    (report := tmp_path / "report.html").write_text("The old report")
    done = on_a_full_disk("compare", TRIP, "--html", report)
    assert done.returncode == 2 and "could not be written" in done.stderr
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(report, "The old report")]


@pytest.mark.slow
def test_calls_that_cannot_be_saved_are_said_and_leave_no_file(tmp_path, server):
    options = "--strategy", "full", "--model", "x", "--base-url", server.url, "--json"
    done = on_a_full_disk("compare", TRIP, *options, MEMOIRE_CALLS=str(tmp_path))
    assert "could not be kept" in done.stderr and not list(tmp_path.iterdir())
    assert any("could not be kept" in note for note in json.loads(done.stdout)["notes"])


@pytest.mark.slow
@pytest.mark.skipif(os.cpu_count() < 2, reason="one core starts no worker")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_parent(tmp_path, sent):
    for n in range(8):
        (tmp_path / f"{n}.json").write_bytes(native.write(Conversation("", chatter(3000 + n, 30))))
    parent = psutil.Popen(
        [*COMMAND, "compare", tmp_path],
        cwd=ROOT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(workers := parent.children()) < 3:
        assert parent.poll() is None
        time.sleep(0.02)
    (os.killpg if sent == signal.SIGINT else os.kill)(parent.pid, sent)
    said = parent.communicate(timeout=60)[1]  # the workers hold this pipe until they end
    alive = psutil.wait_procs(workers, timeout=5)[1]
    assert all(worker.status() == "zombie" for worker in alive)
    lines = [line for line in said.splitlines() if not line.startswith("Replaying")]
    assert sent == signal.SIGKILL or (parent.returncode, lines) == (130, ["memoire: interrupted."])


@pytest.mark.parametrize(
    ("opening", "each"),
    [
        ('{"messages": [', '{"role": "user", "content": "Hi"},'),
        ("[", '{"type": "human", "text": "Hi"},'),
        ("", "User: Hi\nAssistant: Hello\n"),
    ],
)
def test_too_many_messages_are_refused_before_they_are_read(tmp_path, opening, each):
    (file := tmp_path / "big").write_text(opening + each * 20_000)  # as JSON, it is cut short
    with pytest.raises(MemoireError, match="more than 1,000 messages"):
        read_conversations(file, limits=Limits(messages=1000))


def test_a_folder_past_the_size_limit_is_refused(tmp_path):
    for name in "abc":
        save(tmp_path / f"{name}.jsonl", CHAT)
    with pytest.raises(MemoireError, match="the limit is"):
        read_conversations(tmp_path, limits=Limits(unzipped_size=200))


@pytest.mark.parametrize("name", ["user.json", "readme.json", "README.jsonl", "memories.json"])
def test_a_conversation_is_read_whatever_its_files_name(tmp_path, name):
    save(tmp_path / name, CHAT)
    save(tmp_path / "users.json", [{"id": "u1", "email": "a@example.org"}])
    found = read_conversations(tmp_path)
    assert (len(found), found.problems) == (1, [])


@pytest.mark.parametrize("blank", [{"role": "user"}, {"role": "user", "content": None}])
def test_a_message_with_no_content_is_listed_as_left_out(tmp_path, blank):
    (found,) = read_conversations(save(tmp_path / "a.jsonl", [*CHAT, blank, *CHAT]))
    assert codes(found.notes) == ["left_out_empty"]


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1250", "Zażółć gęślą"), ("shift_jis", "注文は")]
)
def test_a_file_that_is_not_unicode_gets_a_note_even_among_others(tmp_path, capsys, encoding, text):
    (tmp_path / "a.csv").write_bytes(f"role,text\nuser,{text}\nbot,Yes\n".encode(encoding))
    save(tmp_path / "b.jsonl", CHAT)
    note = printed(capsys, "compare", tmp_path)["left_out"][0]
    assert note.startswith("a.csv is not Unicode, and was read as ") and "UTF-8" in note
