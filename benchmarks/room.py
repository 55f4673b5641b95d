"""Thirty visitors chat and compare at once on the real server, beside a lone one.

A third have side by side on. All begin with Compare and Advice on the example that those open on.
They speak Streamlit's protocol directly, so that the times are the server's. With --browser they
are thirty Chromium windows, which then take most of the processor themselves.
"""

import argparse
import json
import random
import re
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain

import psutil
from playwright.sync_api import expect

from benchmarks.measure import Report
from memoire.strategies import suited_to
from tests.browser import App, Tab, chromium
from tests.recording_server import RecordingServer
from tests.wire import Visitor

VISITORS, TURNS, COMPARE_EVERY = 30, 20, 5
ALONE = 100
"""The lone visitor's number: one with side by side off."""
PAUSE_SECONDS = (2, 8)
GRACE_SECONDS = 5
"""How long the server keeps the session of someone who has left."""
_MARK = re.compile(r"visitor(\d+)x")


def address(url: str, number: int) -> str:
    strategy = suited_to()[number % len(suited_to())]
    return f"{url}?strategy={strategy}&max_tokens=600" + "&side_by_side=1" * side_by_side(number)


def side_by_side(number: int) -> bool:
    return number % 3 == 0


def said(number: int, turn: int) -> str:
    return f"I am visitor{number}x. On day {turn}, what should we see in Porto?"


def check(page: str, number: int) -> None:
    assert set(_MARK.findall(page)) == {str(number)}, "A message crossed, or was lost."


def visit(url: str, number: int, turns: int) -> list[float]:
    times, chance = [], random.Random(number)
    with Visitor(address(url, number)) as visitor:
        for page in ("compare", "advice"):
            visitor.go(page)
            assert "less than sending everything" in visitor.text()
        visitor.go("")
        visitor.click("A week in Portugal")
        for turn in range(1, turns + 1):
            time.sleep(chance.uniform(*PAUSE_SECONDS))
            times.append(visitor.say(said(number, turn)))
            check(visitor.text(), number)
            assert said(number, turn) in visitor.text()
            assert not visitor.of("alert"), visitor.of("alert")
            if turn % COMPARE_EVERY == 0:
                visitor.go("compare")
                assert f"{28 + 2 * turn} messages" in visitor.text()
                visitor.go("")
    return times


def in_browsers(url: str, turns: int) -> None:
    """Everyone types, then everyone's reply is awaited."""
    with chromium() as browser, ExitStack() as windows:
        tabs = [windows.enter_context(Tab(browser, address(url, n))) for n in range(VISITORS)]
        for tab in tabs:
            tab.click("A week in Portugal", tab.main)
        for turn in range(1, turns + 1):
            for number, tab in enumerate(tabs):
                tab.type(said(number, turn))
            for number, tab in enumerate(tabs):
                if side_by_side(number):
                    expect(tab.main).to_contain_text(said(number, turn), timeout=240_000)
                    tab.settle()
                else:
                    last = f"#{28 + 2 * turn} "
                    expect(tab.messages.last).to_contain_text(last, timeout=240_000)
                check(tab.main.inner_text(), number)
            if turn % (2 * COMPARE_EVERY) == 0:
                for page, sign in (("Compare", "In the prompt"), ("Chat", "Side by side")):
                    for tab in tabs:
                        tab.page.get_by_role("link", name=page).click()
                    for tab in tabs:
                        expect(tab.main).to_contain_text(sign, timeout=240_000)
                        tab.settle()


def high(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def spread(times: list[float]) -> str:
    return f"median {statistics.median(times):.2f} s, 95th percentile {high(times):.2f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", action="store_true")
    parser.add_argument("--model", action="store_true", help="a server answers, on the host's key")
    parser.add_argument("--rooms", type=int, default=1, help="so many rooms, one after the other")
    parser.add_argument("--turns", type=int, default=TURNS)
    parser.add_argument("--visitors", type=int, default=VISITORS, help="without --browser")
    options, crowded = parser.parse_args(), list[float]()
    with ExitStack() as running:
        settings = {"STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL": str(GRACE_SECONDS)}
        server = running.enter_context(RecordingServer())
        if options.model:
            settings |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "benchmark"}
        app = running.enter_context(App(**settings))
        process, sizes, over = psutil.Process(app.process.pid), [], threading.Event()

        def watch() -> None:
            while not over.wait(0.2):
                sizes.append(process.memory_info().rss / 1e6)

        threading.Thread(target=watch, daemon=True).start()
        alone = visit(app.url, ALONE, options.turns)
        print("Alone:", spread(alone))
        print(f"Memory: {sizes[-1]:.0f} MB before they come")
        for _ in range(options.rooms):
            if options.browser:
                in_browsers(app.url, options.turns)
            else:
                with ThreadPoolExecutor(options.visitors) as room:
                    one = partial(visit, app.url, turns=options.turns)
                    times = list(chain.from_iterable(room.map(one, range(options.visitors))))
                print(f"{options.visitors} visitors:", spread(times))
                crowded += times
            time.sleep(GRACE_SECONDS + 1)
            print(f"Memory: {sizes[-1]:.0f} MB once they have left")
        over.set()
        assert "Traceback" not in app.log, app.log
        assert all(len(set(_MARK.findall(json.dumps(r.body)))) <= 1 for r in server.requests)
    report = Report()
    if crowded:
        report.at_most(
            "95th-percentile turn, over a lone visitor's", high(crowded) / high(alone), 10
        )
    report.at_most("Peak, in MB", max(sizes), 690)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
