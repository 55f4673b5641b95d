import os
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from memoire.cli import main
from tests.browser import App, Tab, expect
from tests.outside import ROOT

BUILDER = r"""
from zipfile import ZipFile

def build_editable(folder, *_, **__):
    with ZipFile(f"{folder}/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return "tiny-1-py3-none-any.whl"
"""


def test_requirements_pin_all_that_the_package_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = {
        canonicalize_name(pin.name): str(pin.specifier).removeprefix("==")
        for pin in (Requirement(line) for line in lines if not line.startswith("#"))
    }
    needed, seen = list(project["dependencies"]), set()
    while needed:
        need = Requirement(needed.pop())
        name = canonicalize_name(need.name)
        if need.marker is None or need.marker.evaluate({"extra": ""}):
            assert Version(pins[name]) in need.specifier
            if name not in seen and metadata.version(name) == pins[name]:
                needed += metadata.requires(name) or []
            seen.add(name)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="The broken interpreter is a shell script.")
def test_a_failed_set_up_is_redone(tmp_path):
    """The project here is one module, with a builder of its own, so that nothing is fetched."""
    shutil.copy(ROOT / "start.py", tmp_path)
    (tmp_path / "memoire.py").write_text("print('started')")
    (tmp_path / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "builder"\nbackend-path = ["."]'
    )
    (tmp_path / "builder.py").write_text(BUILDER)
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\nexit 127")
    python.chmod(0o755)

    def start(requirements):
        (tmp_path / "requirements.txt").write_text(requirements)
        command = [sys.executable, "start.py"]
        environment = os.environ | {"PIP_NO_INDEX": "1", "PYTHONPATH": ""}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    failed = start("./missing.whl")
    assert "installation failed" in failed.stderr and "Traceback" not in failed.stderr
    assert python.is_symlink(), "a copy of a relocatable Python can't start"
    assert start("").stdout.endswith("once.\nstarted\n")
    assert start("").stdout == "started\n"


def test_the_app_runs_from_a_wheel_outside_the_checkout(browser, tmp_path):
    build = ["-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run([sys.executable, *build], cwd=ROOT, check=True)
    site = tmp_path / "installed"
    subprocess.run(
        [sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), site], check=True
    )
    assert (site / "memoire/site/pages/chat.py").exists()
    with (
        App(personal=True, cwd=tmp_path, PYTHONPATH=str(site)) as app,
        Tab(browser, app.url) as tab,
    ):
        tab.click("My name is Alice")
        expect(tab.messages.last).to_contain_text("Alice")
        expect(tab.page.get_by_test_id("stApp")).to_have_css(
            "background-color", "rgb(255, 254, 251)"
        )


def test_a_port_in_use_is_one_line_and_status_2(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["app", "--port", str(taken.getsockname()[1])]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_a_bad_option_is_one_line_and_status_2(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["app", "--port", "http"])
    assert capsys.readouterr().err.count("\n") == 1
