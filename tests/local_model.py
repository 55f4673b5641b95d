"""A small real model, served by llama.cpp on loopback for as long as a test needs it."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

from tests.outside import free_port, missing, shared

NAME = "smollm2"
_START_SECONDS = 900  # the first start installs llama.cpp and converts the model


@contextmanager
def local_model(context=1024):
    """Yields the base URL of a server whose model is `NAME`, with a window of `context` tokens."""
    tool = shared("tools/local-model")
    if not shutil.which("micromamba"):
        missing("micromamba, to install llama.cpp")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "wb") as log:
        command = [tool, str(port), str(context)]
        # Always the likeliest token: one sampled oddity in the history spoils every later reply.
        env = os.environ | {"LLAMA_ARG_TOP_K": "1"}
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _healthy(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    said = Path(log.name).read_text(errors="replace")[-2000:]
                    pytest.fail(f"The local model did not start:\n{said}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            if server.poll() is None:
                # Its own process group, since during a first start it has installers as children.
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def _healthy(port):
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
