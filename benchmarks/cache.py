"""The share of a window's input tokens that repeat the start of the previous prompt."""

import sys
from collections.abc import Sequence
from itertools import takewhile

from benchmarks.measure import Report, medians, parser, transcript
from benchmarks.turn import ROUNDS, our_turn
from memoire import Memory, Message, Window, count_tokens
from memoire.messages import ChatMessage
from memoire.text.tokens import PER_REPLY

TURNS = 200
BUDGET = 4000


def repeated_share(window: Window, messages: Sequence[Message]) -> float:
    """Only whole messages count as repeated."""
    memory = Memory(window)
    previous: list[ChatMessage] = []
    repeated = total = 0
    for message in messages:
        if message.role == "user":
            context = memory.context(message.text)
            pairs = zip(previous, context.messages, strict=False)
            same = [new for _, new in takewhile(lambda pair: pair[0] == pair[1], pairs)]
            repeated += count_tokens(same) - PER_REPLY
            total += context.tokens
            previous = context.messages
        memory.extend([message])
    return repeated / total


def main() -> int:
    parser(__doc__).parse_args()
    messages = transcript(2 * TURNS)
    shares = {
        share: repeated_share(Window(max_tokens=BUDGET, evict_to=share), messages)
        for share in (1.0, 0.9, 0.75, 0.5)
    }
    for share, repeated in shares.items():
        print(f"evict_to={share}: {repeated:.1%} repeated, {TURNS} turns at {BUDGET:,} tokens")
    turns = [our_turn(Window(evict_to=0.75), size) for size in (100, 10_000)]
    small, large = medians(turns, ROUNDS)
    print(f"A turn: {small * 1e3:.2f} ms at 100 messages, {large * 1e3:.2f} ms at 10,000")
    report = Report()
    report.at_least("Repeated at 0.75, %", 100 * shares[0.75], 90)
    report.at_most("10,000 over 100", large / small, 2)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
