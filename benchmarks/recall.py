"""How often Recall puts all of a probe's evidence in the prompt, and how long it takes.

python -m benchmarks.recall [FILE]...
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import Report, locomo, medians, transcript
from benchmarks.turn import ROUNDS, our_turn, their_turn
from memoire import Memory, Recall, Strategy, Window, read_conversations
from memoire.formats.conversation import Conversation

TARGETS = {1200: 75, 4000: 85}


def probes_kept(conversation: Conversation, strategy: Strategy) -> int:
    memory = Memory(strategy)
    memory.extend(conversation.messages)
    fates = ((memory.context(p.question).fates, p.evidence) for p in conversation.probes)
    return sum(all(fate[i] != "dropped" for i in evidence) for fate, evidence in fates)


def print_evidence(conversations: Sequence[Conversation], report: Report) -> None:
    columns = [kind(max_tokens=budget) for kind in (Window, Recall) for budget in TARGETS]
    print(f"{'':<36}probes", *(f"{type(s).__name__} {s.max_tokens}" for s in columns))
    rows = [
        (c.title, len(c.probes), [probes_kept(c, strategy) for strategy in columns])
        for c in conversations
    ]
    probes = sum(row[1] for row in rows)
    totals = [sum(column) for column in zip(*(row[2] for row in rows), strict=True)]
    for title, count, kept in [*rows, ("All", probes, totals)]:
        print(f"{title[:35]:<36}{count:>6}", *(f"{each / count:>11.1%}" for each in kept))
    for (budget, target), total in zip(TARGETS.items(), totals[2:], strict=True):
        report.at_least(f"Evidence kept at {budget:,} tokens, %", 100 * total / probes, target)


def replay(strategy: Strategy) -> float:
    """The seconds a turn to replay 600 messages that have yet to be counted or indexed."""
    messages = transcript(600)
    memory = Memory(strategy)
    memory.extend(messages)
    started = time.perf_counter()
    sizes = [memory.as_of(i).context(messages[i].text).tokens for i in range(0, 600, 2)]
    return (time.perf_counter() - started) / len(sizes)


def print_speed(report: Report) -> None:
    ours, theirs = medians([our_turn(Recall(), 10_000), their_turn(1000)], ROUNDS)
    print(f"Recall at 10,000: {ours * 1e3:.1f} ms; trim_messages at 1,000: {theirs * 1e3:.1f} ms")
    report.at_least("Times faster", theirs / ours, 1)
    for strategy in (Window(), Recall()):
        best = min(replay(strategy) for _ in range(3))
        print(f"Replay of 600 messages, {type(strategy).__name__}: {best * 1e3:.2f} ms a turn")


def main() -> int:
    paths = [Path(name) for name in sys.argv[1:]]
    conversations = [each for path in paths for each in read_conversations(path)] or locomo()
    report = Report()
    if probed := [conversation for conversation in conversations if conversation.probes]:
        print_evidence(probed, report)
    else:
        print("No conversation with probes: name a file that has some.")
    if not paths:
        print_speed(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
