"""How often the reader quotes the right fact, how often a wrong one, and how fast it is.

    python -m benchmarks.reader [--misses] [FILE]...

Each person in a file tells ten facts, and is then asked about each in other words: once with all
ten sent, and once with the other nine only. The files are model-written and model-labelled.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

from memoire import Message, Reader, Request
from memoire.messages import ChatMessage
from memoire.models.base import Purpose
from memoire.search import Index
from memoire.search.messages import keys_of
from memoire.text import blocks

SETS = Path(__file__).resolve().parents[1] / "tests" / "data" / "reader"
Person = list[tuple[str, str]]


@dataclass
class Figures:
    questions: int = 0
    misses: list[str] = field(default_factory=list)
    """The fact was sent, and was not quoted."""
    false_quotes: list[str] = field(default_factory=list)
    """The fact was not sent, and another was quoted."""

    @property
    def right(self) -> float:
        return 1 - len(self.misses) / self.questions

    @property
    def false(self) -> float:
        return len(self.false_quotes) / self.questions


def people(path: Path) -> list[Person]:
    found = []
    for paragraph in path.read_text(encoding="utf-8").split("\n\n"):
        lines = [line.partition(" | ") for line in paragraph.splitlines() if line[:1] != "#"]
        found.append([(fact, question) for fact, _, question in lines])
    return [person for person in found if person]


def written(messages: list[ChatMessage], purpose: Purpose = "answer") -> str:
    pieces = Reader().stream(Request(messages, purpose=purpose))
    return "".join(piece for piece in pieces if isinstance(piece, str))


def told(facts: Sequence[str]) -> list[ChatMessage]:
    messages: list[ChatMessage] = []
    for fact in facts:
        messages.append({"role": "user", "content": fact})
        messages.append({"role": "assistant", "content": written(messages[-1:])})
    return messages


def measure(path: Path) -> Figures:
    figures = Figures()
    for person in people(path):
        facts = [fact for fact, _ in person]
        for fact, question in person:
            asked = [{"role": "user", "content": question}]
            others = [other for other in facts if other != fact]
            figures.questions += 1
            if fact not in (reply := written(told(facts) + asked)):
                figures.misses.append(f"{fact} | {question} -> {reply}")
            reply = written(told(others) + asked)
            if any(other in reply for other in others):
                figures.false_quotes.append(f"{question} -> {reply}")
    return figures


def print_speed() -> None:
    facts = [fact for person in people(SETS / "tuning.txt") for fact, _ in person]
    texts = [" ".join(islice(cycle(facts), n % 97, n % 97 + 4)) + f" ({n})" for n in range(10_000)]
    chat = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]
    question = {"role": "user", "content": "What is my dog's name?"}
    earlier = {"role": "user", "content": blocks.block("earlier", blocks.quoted(chat[:20]))}
    index = Index(texts)
    requests = {size: [m.for_request() for m in chat[:size]] + [question] for size in (700, 5000)}
    jobs: dict[str, Callable[[], object]] = {
        "answer among 700 messages": lambda: written(requests[700]),
        "answer among 5,000 messages": lambda: written(requests[5000]),
        "answer a 240 kB sentence": lambda: written(told(["my dog, " * 30_000 + "how old?"])[:1]),
        "summarize 20 messages": lambda: written([earlier], "summary"),
        "index 10,000 texts": lambda: Index(texts),
        "search 10,000 texts": lambda: index.scores_for(keys_of(question["content"])),
    }
    for label, job in jobs.items():
        times = []
        for _ in range(3):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
        print(f"{label:<30}{min(times) * 1000:8.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the reader.")
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each wrong reply")
    arguments = parser.parse_args()
    print(f"{'set':<16}{'questions':>10}{'right':>8}{'false quotes':>14}")
    for path in arguments.files or sorted(SETS.glob("*.txt")):
        figures = measure(path)
        print(f"{path.stem:<16}{figures.questions:>10}{figures.right:>8.1%}{figures.false:>14.1%}")
        if arguments.misses:
            print(*(f"  missed: {line}" for line in figures.misses), sep="\n")
            print(*(f"  false: {line}" for line in figures.false_quotes), sep="\n")
    if not arguments.files:
        print()
        print_speed()


if __name__ == "__main__":
    main()
