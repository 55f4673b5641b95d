import socket
import subprocess
import sys
import tomllib

import pytest

from memoire.cli import main
from tests.browser import App, Tab, expect
from tests.outside import ROOT


def test_requirements_are_the_packages_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if not line.startswith("#")] == project["dependencies"]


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
