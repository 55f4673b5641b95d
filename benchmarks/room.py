"""Thirty visitors chat and compare at once on the real server, beside a lone one.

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

import psutil
from playwright.sync_api import expect

from benchmarks.measure import Report
from memoire.strategies import suited_to
from tests.browser import App, Tab, chromium
from tests.recording_server import RecordingServer
from tests.wire import Visitor

VISITORS, TURNS, COMPARE_EVERY = 30, 20, 5
PAUSE_SECONDS = (2, 8)
GRACE_SECONDS = 5
"""How long the server keeps the session of someone who has left."""
_MARK = re.compile(r"visitor(\d+)x")


def address(url: str, number: int) -> str:
    return f"{url}?strategy={suited_to()[number % len(suited_to())]}&max_tokens=600"


def said(number: int, turn: int) -> str:
    return f"I am visitor{number}x. On day {turn}, what should we see in Porto?"


def check(page: str, number: int) -> None:
    assert set(_MARK.findall(page)) == {str(number)}, "A message crossed, or was lost."


def visit(url: str, number: int) -> list[float]:
    times, chance = [], random.Random(number)
    with Visitor(address(url, number)) as visitor:
        visitor.click("A week in Portugal")
        for turn in range(1, TURNS + 1):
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


def in_browsers(url: str) -> None:
    """Everyone types, then everyone's reply is awaited."""
    with chromium() as browser, ExitStack() as windows:
        tabs = [windows.enter_context(Tab(browser, address(url, n))) for n in range(VISITORS)]
        for tab in tabs:
            tab.click("A week in Portugal", tab.main)
        for turn in range(1, TURNS + 1):
            for number, tab in enumerate(tabs):
                tab.type(said(number, turn))
            for number, tab in enumerate(tabs):
                expect(tab.messages.last).to_contain_text(f"#{28 + 2 * turn} ", timeout=240_000)
                check(tab.main.inner_text(), number)
            if turn % (2 * COMPARE_EVERY) == 0:
                for page, sign in (("Compare", "In the prompt"), ("Chat", "Next request")):
                    for tab in tabs:
                        tab.page.get_by_role("link", name=page).click()
                    for tab in tabs:
                        expect(tab.main).to_contain_text(sign, timeout=240_000)
                        tab.settle()


def spread(times: list[float]) -> str:
    high = statistics.quantiles(times, n=20)[-1]
    return f"median {statistics.median(times):.2f} s, 95th percentile {high:.2f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", action="store_true")
    parser.add_argument("--model", action="store_true", help="a server answers, on the host's key")
    parser.add_argument("--rooms", type=int, default=1, help="so many rooms, one after the other")
    options = parser.parse_args()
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
        print("Alone:", spread(visit(app.url, 99)))
        print(f"Memory: {sizes[-1]:.0f} MB before they come")
        for _ in range(options.rooms):
            if options.browser:
                in_browsers(app.url)
            else:
                with ThreadPoolExecutor(VISITORS) as room:
                    times = room.map(lambda number: visit(app.url, number), range(VISITORS))
                    print("Thirty:", spread([seconds for each in times for seconds in each]))
            time.sleep(GRACE_SECONDS + 1)
            print(f"Memory: {sizes[-1]:.0f} MB once they have left")
        over.set()
        assert "Traceback" not in app.log, app.log
        assert all(len(set(_MARK.findall(json.dumps(r.body)))) <= 1 for r in server.requests)
    report = Report()
    report.at_most("Peak, in MB", max(sizes), 690)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
