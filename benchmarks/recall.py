"""How often Recall puts all of a probe's evidence in the prompt, and how long it takes.

An excerpt counts only if it holds the answer, as in Compare.

python -m benchmarks.recall [--data FOLDER] [FILE]...
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import DATA, Report, medians, parser, transcript
from benchmarks.turn import ROUNDS, our_turn, their_turn
from memoire import Conversation, Memory, Recall, Strategy, Window, read_conversations
from memoire.lab.probes import from_file
from memoire.lab.probing import is_in_prompt

BUDGETS = (1200, 4000)
TARGETS = {"locomo": (81.9, 91.5), "beam": (65, 80)}


def probes_kept(conversation: Conversation, strategy: Strategy) -> tuple[int, int]:
    """How many have all their evidence in the prompt: with excerpts, and in whole messages."""
    memory = Memory(strategy)
    memory.extend(conversation.messages)
    kept = whole = 0
    for probe in from_file(conversation):
        context = memory.context(probe.question)
        if all(is_in_prompt(probe, position, context) for position in probe.evidence):
            kept += 1
            whole += context.shortened.keys().isdisjoint(probe.evidence)
    return kept, whole


def print_evidence(name: str, conversations: Sequence[Conversation], report: Report) -> None:
    columns = [kind(max_tokens=budget) for kind in (Window, Recall) for budget in BUDGETS]
    titles = [f"{type(s).__name__} {s.max_tokens}" for s in columns]
    print(f"{name:<28}probes", *titles, *(f" Whole {budget}" for budget in BUDGETS))
    rows = []
    for conversation in conversations:
        kept, whole = zip(*(probes_kept(conversation, each) for each in columns), strict=True)
        rows.append((conversation.title, len(from_file(conversation)), [*kept, *whole[2:]]))
    probes = sum(row[1] for row in rows)
    totals = [sum(column) for column in zip(*(row[2] for row in rows), strict=True)]
    for title, count, shares in [*rows, ("All", probes, totals)]:
        print(f"{title[:27]:<28}{count:>6}", *(f"{each / count:>11.1%}" for each in shares))
    for budget, target, total in zip(BUDGETS, TARGETS.get(name, ()), totals[2:], strict=False):
        share = round(100 * total / probes, 1)
        report.at_least(f"{name}: evidence kept at {budget:,} tokens, %", share, target)


def replay(strategy: Strategy) -> float:
    """The seconds a turn to replay 600 messages that have yet to be counted or indexed."""
    messages = transcript(600)
    memory = Memory(strategy)
    memory.extend(messages)
    started = time.process_time()
    sizes = [memory.as_of(i).context(messages[i].text).tokens for i in range(0, 600, 2)]
    return (time.process_time() - started) / len(sizes)


def print_speed(report: Report) -> None:
    ours, theirs = medians([our_turn(Recall(), 10_000), their_turn(1000)], ROUNDS)
    print(f"Recall at 10,000: {ours * 1e3:.1f} ms; trim_messages at 1,000: {theirs * 1e3:.1f} ms")
    report.at_least("Times faster", theirs / ours, 1)
    for strategy in (Window(), Recall()):
        best = min(replay(strategy) for _ in range(3))
        print(f"Replay of 600 messages, {type(strategy).__name__}: {best * 1e3:.2f} ms a turn")


def main() -> int:
    options = parser(__doc__)
    options.add_argument("files", nargs="*", type=Path, help="in place of LoCoMo and BEAM")
    paths = options.parse_args().files
    shared = {name: sorted(DATA.glob(f"{name}/*.json")) for name in TARGETS}
    report = Report()
    for name, files in ({"files": paths} if paths else shared).items():
        if probed := [c for file in files for c in read_conversations(file) if from_file(c)]:
            print_evidence(name, probed, report)
        else:
            print(f"{name}: no conversation with probes. Name a file that has some.")
    if not paths:
        print_speed(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
