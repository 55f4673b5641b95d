"""Prune in tool loops: beside Window and LangChain's context editing, on coding logs, on loops."""

import gc
import json
import random
import statistics
import sys
import time
import tracemalloc
from pathlib import Path

from benchmarks.measure import DATA, Report, parser
from memoire import (
    Conversation,
    Full,
    Memory,
    Message,
    Prune,
    Reader,
    Strategy,
    Window,
    fit,
    read_conversations,
)
from memoire.lab.bill import Tariff
from memoire.lab.probes import Case
from memoire.lab.replay import Setup, replay
from memoire.lab.replayer import Replayer
from memoire.lab.rows import Row
from memoire.strategies.loading import load
from memoire.text.tokens import DEFAULT_MODEL

RIVALS = Path(__file__).parents[1] / "examples" / "rivals.py"
LONG_BUDGET = 8000
LOG_BUDGET = 30_000
SHORT = 2000
"""A user's message of fewer characters must always be sent whole."""
ROWS = 12
"""In a made-up result, unless another size is tried."""


def side_by_side(file: Path, budget: int) -> dict[str, float]:
    """Print a table, and give Prune's row."""
    strategies: dict[str, Strategy] = {
        "Full": Full(),
        "Window": Window(max_tokens=budget),
        "trim": load(f"{RIVALS}:trim:max_tokens={budget}"),
        **{
            f"clear_tool_results, keep={keep}": load(
                f"{RIVALS}:clear_tool_results:max_tokens={budget},keep={keep}"
            )
            for keep in (3, 1)
        },
        "Prune": Prune(max_tokens=budget),
    }
    replayer = Replayer(Setup(Reader()))
    cases = [Case.of(each) for each in read_conversations(file)]
    replayer.run(cases, list(strategies.values()))
    tariff = Tariff.of(DEFAULT_MODEL)
    full = replayer.row(cases, Full(), tariff)
    print(f"\n{file.name} at {budget:,}: {full.requests:,} calls, {full.references:,} references")
    for name, strategy in strategies.items():
        row = replayer.row(cases, strategy, tariff)
        kept = [
            r.outcomes[p].kept for r in row.replays for p in r.probes if p.origin == "reference"
        ]
        found = {
            "input, %": 100 * row.input_tokens / full.input_tokens,
            "cached bill, %": 100 * row.spent / full.spent,
            "cached, %": cached_share(row),
            "references, %": 100 * statistics.fmean(kept),
            "harmed, %": 100 * (row.harmed or 0),
            "over budget": sum(step.tokens > budget for r in row.replays for step in r.steps),
        }
        print(f"{name:26}", "  ".join(f"{key} {round(v, 1):<5g}" for key, v in found.items()))
    return found


def cached_share(row: Row) -> float:
    return 100 * (row.cached_share or 0)


def coding_logs(folder: Path, report: Report) -> None:
    files = sorted([*folder.glob("claude-code/*.jsonl"), *folder.glob("pi/*.jsonl")])
    cases = [Case.of(each) for file in files for each in read_conversations(file)]
    replayer, prune = Replayer(Setup(Reader())), Prune(max_tokens=LOG_BUDGET)
    replayer.run(cases, [Full(), prune])
    full, row = (replayer.row(cases, each, Tariff.of(DEFAULT_MODEL)) for each in (Full(), prune))
    lacking = 0
    for each in row.replays:
        messages = each.case.conversation.messages
        typed = [i for i, m in enumerate(messages) if m.role == "user" and 0 < len(m.text) < SHORT]
        for call in each.steps:
            sent = {m["content"] for m in each.context_at(call.position).messages}
            lacking += any(messages[i].text not in sent for i in typed if i <= call.position)
    print(f"\nCoding logs at {LOG_BUDGET:,}: {row.requests} calls, {row.edits} edits")
    print(f"Input {row.input_tokens / full.input_tokens:.0%}, bill {row.spent / full.spent:.0%}")
    report.at_most("Calls that lack a short message of the user's", lacking, 0)
    report.at_most("Blind edits, %", 100 * row.blind_edits / row.edits, 7)
    report.at_most("Calls over budget", row.over_budget, 0)
    what = f"Cached, %, beside Full's {cached_share(full):.1f}"
    report.at_least(what, cached_share(row), round(cached_share(full) - 5, 1))


def step(number: int, rows: int) -> list[Message]:
    """A call, and a result of so many rows, each with an id that is new."""
    chance = random.Random(number)
    result = [
        {"id": f"ORD-{chance.randrange(10**7)}", "status": "sent", "note": "left at the front desk"}
        for _ in range(rows)
    ]
    function = {"name": "search", "arguments": json.dumps({"page": number})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        Message("assistant", None, tool_calls=[call]),
        Message("tool", json.dumps(result), tool_call_id=f"call_{number}"),
    ]


def loop(steps: int, rows: int = ROWS) -> Memory:
    memory = Memory(Prune(max_tokens=LONG_BUDGET), system="You look up orders.")
    memory.add("user", "Find the order that was never delivered.")
    memory.extend(message for number in range(steps) for message in step(number, rows))
    return memory


def repeated_share(rows: int) -> float:
    memory = loop(200, rows)
    memory.add("assistant", "None was lost.")
    case = Case(Conversation("", memory.messages), [])
    calls = replay(case, memory.strategy, Setup(Reader(), system=memory.system)).steps
    return sum(call.repeated for call in calls) / sum(call.tokens for call in calls)


def step_seconds(lengths: tuple[int, ...], more: int = 100) -> list[float]:
    """Mean CPU time, so that the steps which prune count too. The loops take turns."""
    memories, spent = [loop(length) for length in lengths], [0.0] * len(lengths)
    for memory in memories:
        memory.context()
    for number in range(more):
        for n, memory in enumerate(memories):
            messages = step(lengths[n] + number, ROWS)
            started = time.process_time()
            memory.extend(messages)
            assert memory.context().messages
            spent[n] += time.process_time() - started
    return [seconds / more for seconds in spent]


def as_dicts(number: int) -> list[dict[str, object]]:
    return [message.for_request() for message in step(number, ROWS)]


def fit_seconds(lengths: tuple[int, ...], more: int = 100) -> list[float]:
    """The same for `fit`, which is handed the whole list at each call."""
    strategy, spent = Prune(max_tokens=LONG_BUDGET), [0.0] * len(lengths)
    lists = [[m.for_request() for m in loop(length).messages] for length in lengths]
    for messages, length in zip(lists, lengths, strict=True):
        messages[0]["content"] += f" You have {length} steps."
        messages[1:13] = [each for number in range(6) for each in as_dicts(-length - number)]
        fit(messages, strategy)
    for number in range(more):
        for n, messages in enumerate(lists):
            messages += as_dicts(lengths[n] + number)
            started = time.process_time()
            fit(messages, strategy)
            spent[n] += time.process_time() - started
    return [seconds / more for seconds in spent]


def megabytes_held(rounds: int = 2, conversations: int = 2500) -> list[float]:
    """What `fit` still holds after each round of conversations, which are all different."""
    held = []
    tracemalloc.start()
    for number in range(rounds * conversations):
        steps = [each for n in range(7) for each in as_dicts(7 * number + n)]
        fit([{"role": "user", "content": f"Task {number}"}, *steps], Prune(max_tokens=LONG_BUDGET))
        if (number + 1) % conversations == 0:
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0] / 1e6)
    tracemalloc.stop()
    return held


def main() -> int:
    parser(__doc__).parse_args()
    report, folder = Report(), DATA / "agents"
    if folder.is_dir():
        airline = side_by_side(folder / "airline.jsonl", 2500)
        report.at_least("References in the prompt, %", airline["references, %"], 98)
        report.at_most("Conversations harmed, %", airline["harmed, %"], 2)
        report.at_most("Calls over budget", airline["over budget"], 0)
        report.at_most("Input over Full's, %", airline["input, %"], 75)
        for budget in (2500, 4000):
            side_by_side(folder / "coding.jsonl", budget)
    else:
        print(f"No recorded agents in {folder}: only made-up loops are measured.")
    if (DATA / "logs").is_dir():
        coding_logs(DATA / "logs", report)
    print()
    for rows in (2, ROWS, 24, 40, 80):
        tokens = loop(1, rows).context().transcript.tokenizer.count(step(0, rows)[1].text)
        what, share = f"Repeated, with results of {tokens:,} tokens, %", 100 * repeated_share(rows)
        if rows <= ROWS:
            report.at_least(what, share, 80)
        else:
            print(f"{what}: {share:.2f} (a result takes {tokens / LONG_BUDGET:.0%} of the budget)")
    short, long = step_seconds((200, 2000))
    print(f"A step: {short * 1e3:.2f} ms at 200 steps, {long * 1e3:.2f} ms at 2,000")
    report.at_most("2,000 over 200", long / short, 2)
    short, long = fit_seconds((200, 2000))
    print(f"A call of fit: {short * 1e3:.1f} ms at 200 steps, {long * 1e3:.1f} ms at 2,000")
    report.at_most("2,000 over 200", long / short, 10)
    first, second = megabytes_held()
    print(f"fit holds {first:.0f} MB after 2,500 conversations, and {second:.0f} MB after 5,000")
    report.at_most("5,000 over 2,500", second / first, 1.1)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
