import json
import os
import socket
import subprocess
import sys

import pytest
import tiktoken

from memoire import Assistant, Full, Memory, count_tokens
from memoire.text import tokens
from memoire.text.estimate import estimate
from tests.fakes import Scripted, call
from tests.outside import ROOT, need_vocabulary, shared

EXAMPLES = sorted((ROOT / "memoire/data/examples").glob("*.json"))


@pytest.fixture
def encoding():
    need_vocabulary()
    return tiktoken.get_encoding("o200k_base")


def test_a_chat_is_counted_as_openai_bills_it(encoding):
    text = "Je m'appelle Alice <|endoftext|>"
    assert count_tokens(text) == len(encoding.encode_ordinary(text))
    assert count_tokens([{"role": "user", "content": text}]) == 3 + 1 + count_tokens(text) + 3


def test_the_model_picks_the_tokenizer(encoding):
    memory = Memory(Full())
    memory.add("user", "Préférez-vous déjeuner à l'hôtel aujourd'hui ?")
    newer = memory.context()
    memory.model = Scripted(name="gpt-4")
    assert memory.context().tokens == count_tokens(newer.messages, "gpt-4") > newer.tokens
    assert not newer.estimated


def test_an_unknown_model_gets_a_labelled_estimate(encoding):
    reply = Assistant(Memory(Full(), model=Scripted(name="mistral-small"))).ask("Bonjour")
    assert reply.context.estimated
    assert "mistral-small" in reply.context.estimate_reason


@pytest.mark.parametrize("unit", ["a", " ", "é", "\n", "=", "ab"])
def test_an_unbroken_run_reaches_tiktoken_in_small_slices(encoding, unit):
    seen = []

    class Watched:
        def encode_ordinary(self, text):
            seen.append(len(text))
            return encoding.encode_ordinary(text)

    text = "Look: " + unit * 100_000 + " and so on."
    assert tokens._count(Watched(), text) == pytest.approx(len(encoding.encode(text)), rel=0.02)
    assert sum(seen) < 5000
    assert count_tokens(unit * 1_000_000) > 5000


@pytest.mark.parametrize("mark", "-=*_.#~")
def test_the_estimate_takes_a_ruled_line_for_a_few_tokens(encoding, mark):
    table = f"| City | Ceiling |\n|{mark * 14}|{mark * 15}|\n| Paris | 180 EUR |\n" * 3
    assert estimate(table) == pytest.approx(len(encoding.encode(table)), rel=0.25)
    assert estimate(mark * 200) < 10


def test_half_an_emoji_becomes_a_replacement_character():
    memory = Memory(Full(), system="Hi \ud83d")
    memory.add("user", "Bravo \ud83d\ude00 \ud83d")
    context = memory.context("\ude00 ?")
    assert [m["content"] for m in context.messages] == ["Hi \ufffd", "Bravo 😀 \ufffd", "\ufffd ?"]
    assert context.tokens == count_tokens(context.messages)


def test_a_tool_call_is_counted_with_its_arguments():
    def counted(arguments):
        return count_tokens(
            [{"role": "assistant", "content": None, "tool_calls": [call("a", arguments)]}]
        )

    assert counted("word " * 100) - counted("") == count_tokens("word " * 100)


@pytest.mark.parametrize("folder", ["locomo", "french", None])
def test_the_estimate_is_within_ten_percent(encoding, folder):
    paths = sorted(shared(f"data/{folder}").glob("*.json")) if folder else EXAMPLES
    assert paths
    for path in paths:
        texts = [m["content"] or "" for m in json.loads(path.read_bytes())["messages"]]
        assert sum(map(estimate, texts)) == pytest.approx(sum(map(count_tokens, texts)), rel=0.1)


def run_apart(code, tmp_path, **settings):
    """In a process of its own, whose user has an empty cache."""
    keep = {k: v for k, v in os.environ.items() if "proxy" not in k.lower() and "TIKTOKEN" not in k}
    env = keep | {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)} | settings
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, env=env, timeout=60, text=True
    )


def test_a_download_that_hangs_is_waited_for_once(tmp_path):
    code = """
import threading, memoire
from memoire.text import tokens
tokens.WAIT_SECONDS, waits, join = 0.5, [], threading.Thread.join
threading.Thread.join = lambda self, timeout=None: waits.append(timeout) or join(self, timeout)
for model in ("gpt-4o", "gpt-4o", "gpt-4"):
    context = memoire.Memory(memoire.Full(), model=memoire.Reader(priced_as=model)).context("Hi")
print(context.estimated, context.estimate_reason.code, context.tokens, sum(waits))
"""
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        proxy = f"http://127.0.0.1:{silent_proxy.getsockname()[1]}"
        said = run_apart(code, tmp_path, HTTPS_PROXY=proxy)
    assert said.split() == ["True", "no_vocabulary", "8", "0.5"]


@pytest.mark.slow
def test_the_vocabulary_is_downloaded_once_into_the_users_cache(tmp_path):
    code = f"""
import hashlib, os, pathlib, tiktoken.load, memoire
def download(url):
    print("download")
    name = hashlib.sha1(url.encode()).hexdigest()
    return pathlib.Path({str(shared("data/tiktoken"))!r}, name).read_bytes()
tiktoken.load.read_file = download
print(memoire.Memory(memoire.Full()).context("Hi").estimated, "TIKTOKEN_CACHE_DIR" in os.environ)
"""
    assert run_apart(code, tmp_path).split() == ["download", "False", "False"]
    assert run_apart(code, tmp_path).split() == ["False", "False"]
    assert list(tmp_path.glob("**/memoire/tiktoken/*"))
