import csv
import io
import json

import pytest

from memoire import Conversation
from memoire.cli import main
from memoire.formats import native
from memoire.lab.exports import as_csv
from tests.fakes import chatter
from tests.lab.test_html import TOOLS, Page, booking
from tests.outside import ROOT, shared

TRIP = str(ROOT / "memoire/data/examples/trip.en.json")


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_compare_prints_the_documented_json(capsys):
    report = printed(capsys, "compare", TRIP)
    assert (report["conversations"], report["messages"]) == (1, 28)
    rows = {row["name"]: row for row in report["strategies"]}
    assert list(rows) == ["full", "window", "summary", "recall"]
    assert rows["full"]["evidence_kept"] == 1 > rows["window"]["evidence_kept"]
    assert rows["full"]["peak_tokens"] > 1200 >= rows["summary"]["peak_tokens"]
    assert [bool(row["summary_calls"]) for row in rows.values()] == [False, False, True, False]
    assert all(0 <= row["cached_share"] <= 1 and row["cost"] > 0 for row in rows.values())


def test_a_folder_counts_whole_unless_one_is_picked(capsys, tmp_path):
    for n in range(1, 13):
        (tmp_path / f"{n:02}.json").write_bytes(native.write(Conversation(f"T{n}", chatter(2 * n))))
    whole = printed(capsys, "compare", tmp_path, "--strategy", "full")
    each = [printed(capsys, "compare", tmp_path, "--conversation", n) for n in range(1, 13)]
    total = sum(report["strategies"][0]["input_tokens"] for report in each)
    assert (whole["conversations"], whole["strategies"][0]["input_tokens"]) == (12, total)
    assert (len(whole["worst"]), whole["worst"][0]["title"]) == (10, "T12")
    main(["advise", str(tmp_path)])
    assert "Full is enough" in capsys.readouterr().out


def test_a_server_is_called_only_with_a_model(capsys, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    printed(capsys, "advise", TRIP)
    assert server.requests == []
    [row] = printed(capsys, "compare", TRIP, "--strategy", "summary", "--model", "x")["strategies"]
    assert len(server.requests) >= row["summary_calls"] + row["probes"]
    assert (row["cost"], row["answered"]) == (None, 0)


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("command", ["compare", "advise"])
def test_a_tiny_conversation_is_no_error(capsys, tmp_path, count, command):
    path = tmp_path / "tiny.json"
    path.write_bytes(native.write(Conversation("", chatter(count))))
    assert printed(capsys, command, path)["strategies"][0]["evidence_kept"] is None
    assert main([command, str(path)]) == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "nowhere.json"],
        ["compare", TRIP, "--strategy", "magic"],
        ["compare", TRIP, "--strategy", "window:evict_to=7"],
        ["compare", TRIP, "--strategy", "full:k=2"],
        ["compare", TRIP, "--conversation", "2"],
        ["compare", TRIP, "--max-tokens", "0"],
        ["compare", TRIP, "--system", "nowhere.txt"],
        ["compare", TRIP, "--base-url", "http://127.0.0.1:1/v1"],
        ["advise", TRIP, "--keep", "90"],
        ["advise", TRIP, "--min-saving", "-1"],
        ["compare", TRIP, "--min-kept", "nan"],
        ["compare", TRIP, "--tools", "nowhere.json"],
        ["compare", TRIP, "--html", "nowhere/report.html"],
    ],
)
def test_bad_input_is_one_line_and_status_2(capsys, arguments):
    try:
        status = main(arguments)
    except SystemExit as refusal:
        status = refusal.code
    out, err = capsys.readouterr()
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_a_title_is_no_formula_in_the_csv(capsys):
    report = printed(capsys, "compare", TRIP) | {"title": "=1+1"}
    rows = list(csv.DictReader(io.StringIO(as_csv(report).decode("utf-8-sig"))))
    assert [row["title"] for row in rows] == ["'=1+1"] * 4


def test_every_sample_export_runs_through_compare(capsys):
    table = shared("data/exports/SOURCES.tsv")
    for row in csv.DictReader(table.read_text(encoding="utf-8").splitlines(), delimiter="\t"):
        report = printed(capsys, "compare", table.with_name(row["file"]))
        assert report["conversations"] == int(row["conversations"])
        assert all(strategy["input_tokens"] for strategy in report["strategies"])


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    path = tmp_path / "agent.json"
    path.write_bytes(native.write(booking()))
    return path


def test_tools_and_a_cheaper_summarizer_change_the_bill(capsys, agent):
    def rows(*more):
        report = printed(capsys, "compare", agent, "--max-tokens", 300, *more)
        return {row["name"]: row for row in report["strategies"]}

    bare, tools = rows(), rows("--tools", agent.with_name("tools.json"))
    assert tools["full"]["input_tokens"] > bare["full"]["input_tokens"]
    assert [bare[name]["harmed"] for name in ("full", "window")] == [0, 1]
    assert {row["requests"] for row in bare.values()} == {23}
    cheaper = rows("--summarizer", "gpt-6-luna")
    assert [name for name in bare if cheaper[name]["cost"] < bare[name]["cost"]] == ["summary"]


@pytest.mark.parametrize("command", ["compare", "advise"])
def test_the_terminal_and_the_report_lead_with_the_decision(capsys, agent, command):
    report = agent.with_name("report.html")
    decision = " ".join(printed(capsys, command, agent)["decision"].split())
    assert main([command, str(agent), "--html", str(report)]) == 0
    assert " ".join(capsys.readouterr().out.split()).startswith(decision)
    assert decision in Page(report.read_text(encoding="utf-8")).text


def test_min_kept_fails_and_names_only_those_that_keep_less(capsys, agent):
    report = agent.with_name("report.html")
    check = ["compare", str(agent), "--min-kept", "100%", "--json", "--strategy", "full"]
    assert main(check) == 0
    capsys.readouterr()
    assert main([*check, "--strategy", "window:k=2", "--html", str(report)]) == 1
    out, err = capsys.readouterr()
    assert len(json.loads(out)["strategies"]) == 2
    assert report.exists()
    assert ("Window" in err, "Full" in err, err.count("\n")) == (True, False, 1)


def test_min_kept_does_not_pass_with_no_probe(capsys, tmp_path):
    path = tmp_path / "hello.json"
    path.write_bytes(native.write(Conversation("", chatter(2))))
    assert main(["compare", str(path), "--min-kept", "0.5"]) == 1
    assert "no probe" in capsys.readouterr().err


def test_min_saving_decides_whether_to_forget(capsys):
    def advised(least):
        options = "--keep", 0, "--no-cache", "--min-saving", least
        return printed(capsys, "advise", TRIP, *options)["recommended"]["name"]

    assert advised(1) == "full" != advised(0)


def test_the_report_never_replaces_the_input(capsys, agent):
    before = agent.read_bytes()
    assert main(["compare", str(agent), "--html", str(agent)]) == 2
    assert agent.read_bytes() == before


def test_an_agents_calls_over_budget_are_a_column_of_a_narrow_table(capsys):
    example = ROOT / "memoire" / "data" / "examples" / "agent.en.json"
    assert main(["compare", str(example), "--max-tokens", "700"]) == 0
    lines = capsys.readouterr().out.splitlines()
    over = {line.split()[0]: line.split()[-1] for line in lines if "700 tokens  " in line}
    assert over == {"Window": "2", "Summary": "2", "Recall": "2", "Prune": "0"}
    assert not any(line.startswith("  !") for line in lines)
    assert max(map(len, lines)) <= 102
