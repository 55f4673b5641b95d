"""Parts from outside the project. A test skips without them, except in CI, where it fails."""

import os
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


def missing(what):
    if os.environ.get("CI") and SHARED.is_dir():
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        missing(f"../shared/{relative}")
    return path


def need_vocabulary():
    from memoire.text.tokens import vocabulary

    if vocabulary("o200k_base") is None:
        missing("tiktoken's vocabulary (network, or TIKTOKEN_CACHE_DIR)")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
