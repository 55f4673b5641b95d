"""The bill on real logs: beside their true totals, with half their usage hidden, and at scale."""

import csv
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.advise import measured
from benchmarks.measure import DATA, Report, parser
from memoire import Conversation, compare, read_conversations
from memoire.messages import LoggedCall

LOGS = DATA / "logs"
PROGRAMS = ("claude-code", "pi", "mini-swe-agent", "tau2")


def against_totals(report: Report) -> None:
    with (LOGS / "SOURCES.tsv").open(encoding="utf-8") as file:
        sources = list(csv.DictReader(file, delimiter="\t"))
    wrong, errors, traces = 0, [0.0], 0
    for source in sources:
        found = compare(LOGS / source["file"], "full").to_json()["recorded"]
        counts = [found[key] for key in ("requests", "input_tokens", "cached_tokens")]
        exact = counts == [int(source[key]) for key in ("calls", "input_tokens", "of_which_cached")]
        wrong += not exact
        traces += exact and source["file"].startswith("langfuse")
        if stated := source["cost_in_the_log"]:
            errors.append(abs(found["cost"] / float(stated) - 1))
    report.at_most(f"Logs, of {len(sources)}, whose calls or tokens differ", wrong, 0)
    report.at_most("Worst error in a stated cost, %", 100 * max(errors), 2)
    report.at_least("Langfuse traces read", traces, 9)


def half_hidden(conversation: Conversation) -> Conversation:
    """Without the usage of its second half."""
    messages = list(conversation.messages)
    billed = [i for i, message in enumerate(messages) if message.logged]
    for position in billed[(len(billed) + 1) // 2 :]:
        calls = (
            LoggedCall(model=c.model, id=c.id, aside=c.aside) for c in messages[position].logged
        )
        messages[position] = replace(messages[position], logged=tuple(calls))
    return replace(conversation, messages=messages)


def forecasts(report: Report) -> None:
    for program in PROGRAMS:
        whole = read_conversations(LOGS / program)
        truth = compare(whole, "full").to_json()["recorded"]
        (full,) = compare(list(map(half_hidden, whole)), "full").rows
        cost = 100 * ((full.cost or 0) / truth["cost"] - 1)
        error = 100 * (full.input_tokens / truth["input_tokens"] - 1)
        print(f"{program}, from half its usage: input {error:+.1f} %, cost {cost:+.1f} %")
        report.at_most("  Error in input, %", abs(error), 5)


def copies(count: int, folder: Path) -> Path:
    """Each with ids and words of its own, so that no cache spares it any work."""
    for number in range(count):
        for file in (file for program in PROGRAMS for file in (LOGS / program).iterdir()):
            text = file.read_text(encoding="utf-8")
            text = re.sub(r'"(msg_|toolu_|call_|gen-)', rf'"\g<1>{number}', text)
            text = re.sub(r" (the|const|import) ", rf" \g<1>{number} ", text)
            (folder / f"{number}-{file.name}").write_text(text, encoding="utf-8")
    return folder


def at_scale(report: Report) -> None:
    found = []
    for count in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            logs = copies(count, Path(folder))
            found.append(measured(f"The logs × {count}", logs, "compare", "--max-tokens", "30000"))
    (one, small), (ten, large) = found
    report.at_most("Ten copies: time", ten / one, 11)
    report.at_most("Ten copies: memory", large / small, 2)


def main() -> int:
    parser(__doc__).parse_args()
    if not LOGS.is_dir():
        sys.exit(f"No logs in {LOGS}: docs/benchmarks.md says what it holds.")
    report = Report()
    against_totals(report)
    forecasts(report)
    at_scale(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
