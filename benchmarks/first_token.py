"""The wait for the first token under Summary and under Window, through the chat's own turn.

The summarizer takes 2 s, and the user pauses that long between questions.
"""

import statistics
import sys
import time
from collections.abc import Iterator

from benchmarks.measure import Report
from memoire import Assistant, Memory, Request, Strategy, Summary, Window, example
from memoire.models.prices import price_of
from memoire.ui.state.chat import Chat

SUMMARY_SECONDS, FIRST_TOKEN_SECONDS, READING_SECONDS = 2.0, 0.2, 2.05
MESSAGES = example("trip", "en").messages


class Slow:
    name = "gpt-4o-mini"

    def __init__(self) -> None:
        self.replies = (message.text for message in MESSAGES[1::2])
        self.summaries = 0

    def stream(self, request: Request) -> Iterator[str]:
        summarizing = request.purpose == "summary"
        self.summaries += summarizing
        time.sleep(SUMMARY_SECONDS if summarizing else FIRST_TOKEN_SECONDS)
        yield "Alice is planning a trip. " * 20 if summarizing else next(self.replies)


def waits(strategy: Strategy) -> list[float]:
    model, found = Slow(), []
    chat = Chat(Memory(strategy, model=model))
    chat.memory.preview()
    price_of(model.name)  # the app loads the prices as it starts
    for question in MESSAGES[::2]:
        started = time.perf_counter()
        chat.send(question.text)
        chat.advance(Assistant(chat.memory), patience=60, on_stored=lambda: None)
        found.append(time.perf_counter() - started)
        time.sleep(READING_SECONDS)
    median, worst = statistics.median(found), max(found)
    print(f"{strategy}: median {median:.2f} s, worst {worst:.2f} s, {model.summaries} summaries")
    return found


def main() -> int:
    window, summary = waits(Window(max_tokens=600)), waits(Summary(max_tokens=600))
    report = Report()
    report.at_most("Summary's worst wait over Window's", max(summary) / max(window), 1.2)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
