"""Thirty visitors chat, without a room and then beside one; then a hundred visitors join a room.

In the room, thirty more are in the challenge. Their screens and the trainer's board refresh as a
browser would make them.
"""

import re
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain

import psutil

from benchmarks.measure import Report, parser
from benchmarks.room import VISITORS, high, spread, visit
from tests.browser import App
from tests.wire import Visitor

STRATEGIES = ("Full", "Summary", "Recall")


@contextmanager
def a_room(url: str, learners: int) -> Iterator[None]:
    over = threading.Event()

    def refresh(visitor: Visitor) -> None:
        [(fragment, seconds)] = visitor.timers.items()
        while not over.wait(seconds):
            visitor.run(fragment=fragment)

    with ExitStack() as running, ThreadPoolExecutor(learners + 1) as threads:
        trainer = running.enter_context(Visitor(f"{url}/workshop"))
        trainer.click("Open a room")
        [code] = re.findall(r"Room \*\*(\w+)", trainer.text())
        trainer.choose("Challenge")
        screens = [threads.submit(refresh, trainer)]
        try:
            for number in range(learners):
                learner = running.enter_context(Visitor(f"{url}/workshop?room={code}"))
                learner.fill("Nickname", f"Learner {number}", "Join")
                learner.choose(STRATEGIES[number % len(STRATEGIES)])
                learner.click("Try it")
                assert "This try" in learner.text()
                if learners > VISITORS:  # for the memory, they also open the other pages
                    for page in ("compare", "", "workshop"):
                        learner.go(page)
                screens.append(threads.submit(refresh, learner))
            yield
        finally:
            over.set()
        for screen in screens:
            screen.result()


def crowd(url: str, turns: int) -> list[float]:
    with ThreadPoolExecutor(VISITORS) as threads:
        times = threads.map(partial(visit, url, turns=turns), range(VISITORS))
        return list(chain.from_iterable(each[2:] for each in times))  # once all have arrived


def main() -> int:
    options = parser(__doc__)
    options.add_argument("--turns", type=int, default=20)
    turns, report = options.parse_args().turns, Report()
    with App(STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL="1") as app:
        without = crowd(app.url, turns)
        with a_room(app.url, VISITORS):
            beside = crowd(app.url, turns)
        print(f"With no room: {spread(without)}. With one: {spread(beside)}")
        report.at_most("95th-percentile turn, with over without", high(beside) / high(without), 1.2)
        with a_room(app.url, 100):
            size = psutil.Process(app.process.pid).memory_info().rss / 1e6
        report.at_most("A hundred learners, in MB", size, 690)
        assert "Traceback" not in app.log, app.log
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
