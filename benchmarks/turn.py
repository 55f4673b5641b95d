"""One turn, two messages stored and one prompt built, beside LangChain's `trim_messages`."""

import statistics
import sys
from collections.abc import Callable
from itertools import cycle

from benchmarks.measure import Report, for_langchain, medians, parser, transcript, trimmed
from memoire import Memory, Strategy, Window

ROUNDS, PASSES = 15, 9


def our_turn(strategy: Strategy, size: int) -> Callable[[], object]:
    messages = transcript(size + 3 * ROUNDS)
    memory = Memory(strategy)
    memory.extend(messages[:size])
    coming = cycle(messages[size:])

    def turn() -> object:
        memory.add("user", next(coming).text)
        memory.add("assistant", next(coming).text)
        return memory.context(next(coming).text).messages

    return turn


def their_turn(size: int) -> Callable[[], object]:
    messages = for_langchain(transcript(size + 1))
    return lambda: trimmed(messages)


def one_pass() -> list[float]:
    ours = medians([our_turn(Window(), 100), our_turn(Window(), 10_000)], ROUNDS)
    return ours + medians([their_turn(size) for size in (100, 1000, 10_000)], 3)


def main() -> int:
    parser(__doc__).parse_args()
    # Our side of a pass lasts 10 ms, so one slow moment of the machine could decide it.
    passes = [one_pass() for _ in range(PASSES)]
    small, large, *theirs = map(statistics.median, zip(*passes, strict=True))
    print(f"Window: {small * 1e3:.2f} ms at 100 messages, {large * 1e3:.2f} ms at 10,000")
    print("trim_messages at 100, 1,000 and 10,000:", *(f"{t * 1e3:.1f} ms" for t in theirs))
    report = Report()
    report.at_least("Times faster at 100", theirs[0] / small, 10)
    report.at_least("Times faster at 10,000", theirs[2] / large, 500)
    report.at_most("10,000 over 100", large / small, 2)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
