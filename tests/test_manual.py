import re

import pytest

import memoire
from tests.outside import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


# The programs of agents.md need a server: tests/fitting/test_programs.py runs them.
OFFLINE = [page for page in PAGES if code_of(page) and page.name != "agents.md"]


@pytest.mark.parametrize("page", OFFLINE, ids=lambda page: page.name)
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for block in code_of(page):
        exec(compile(block, page.name, "exec"), names)
    assert any(getattr(v, "__module__", "").startswith("memoire") for v in names.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_every_public_name_is_in_the_manual():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in memoire.__all__ if name not in manual] == []
