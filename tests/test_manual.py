import re

import pytest

import memoire
from memoire.cli import main
from tests.outside import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ABOUT = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
COMMAND = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
OPTION = r"--[a-z][a-z-]*"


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


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES + ABOUT, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("command", ["app", "compare", "advise"])
def test_every_option_is_on_the_commands_page(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(OPTION, capsys.readouterr().out))
    assert options - set(re.findall(OPTION, COMMAND)) == {"--help"}


@pytest.mark.parametrize("run", [memoire.compare, memoire.advise])
def test_every_json_field_is_on_the_commands_page(run):
    report = run(ROOT / "memoire/data/examples/agent.en.json").to_json()
    full, *_ = report["strategies"]  # it has no setting among its fields
    worst = report.get("worst", [])
    lost = [reference for conversation in worst for reference in conversation["lost"]]
    fields = {field for each in (report, full, *worst, *lost) for field in each}
    assert [field for field in fields if f"`{field}`" not in COMMAND] == []


def test_every_public_name_is_in_the_manual():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in memoire.__all__ if name not in manual] == []
