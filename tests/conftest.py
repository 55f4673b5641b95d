import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from memoire.models.call_cache import CallCache
from tests.browser import chromium
from tests.outside import SHARED
from tests.recording_server import RecordingServer
from tests.store_servers import PostgresServer, RedisServer

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

if (SHARED / "data" / "tiktoken").is_dir():
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(SHARED / "data" / "tiktoken"))


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _no_settings_from_the_machine(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "MEMOIRE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("MEMOIRE_CALLS", str(tmp_path / "kept calls"))
    # A later test's server may get the port of an earlier one.
    monkeypatch.setattr("memoire.lab.kept_calls._OF_SERVERS", CallCache())


@pytest.fixture
def any_summary(monkeypatch):
    """For a test whose model answers with a marker, such as "Round 1.", in place of a summary."""
    monkeypatch.setattr("memoire.prompt.summarizer.is_summary", lambda *_: True)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def server():
    with RecordingServer() as running:
        yield running


@pytest.fixture(scope="module")
def servers():
    classes, running = {"postgresql": PostgresServer, "redis": RedisServer}, {}
    with ExitStack() as stack:

        def server(kind):
            if kind not in running:
                running[kind] = stack.enter_context(classes[kind]())
            return running[kind]

        yield server
