"""The app on a real server, in a real Chromium."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.outside import ROOT, free_port, missing

expect.set_options(timeout=30_000)
_QUIET = "gpu quic background-networking component-update sync".split()
_UNFOLDED = "[...document.querySelectorAll('details')].every(d => !d.getAnimations().length)"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def chromium():
    names = ("chromium", "google-chrome", "chromium-browser")
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(path).exists():
            missing("Chromium, on the PATH or from `playwright install chromium`")
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in _QUIET)]
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


class App:
    """`streamlit run app.py`, or `memoire app` if personal, on a free port of loopback."""

    def __init__(
        self, personal=False, python=sys.executable, cwd=ROOT, port=None, options=(), **environment
    ):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        shared = "streamlit run app.py --server.headless true --server.address 127.0.0.1"
        command = "memoire app --no-browser --port" if personal else f"{shared} --server.port"
        self._command = [str(python), "-m", *command.split(), str(self.port), *options]
        self._cwd, self._environment = cwd, environment

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory()
        self._log = Path(self._home.name, "log")
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "MEMOIRE_"))
        }
        own = {"MEMOIRE_DATA": self._home.name} | self._environment
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._cwd, env=inherited | own, stdout=log, stderr=log
            )
        for _ in range(600):
            try:
                _DIRECT.open(f"{self.url}/_stcore/health", timeout=5).close()
                return self
            except OSError:
                if self.process.poll() is not None:
                    break
                time.sleep(0.1)
        self.process.kill()
        raise AssertionError(f"The app did not start:\n{self.log}")

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._home.cleanup()

    @property
    def log(self):
        return self._log.read_text(errors="replace")


class Tab:
    """One visitor. Each action returns once the server's run has ended."""

    def __init__(self, browser, url, locale="en-US", width=1366, height=900, scheme="light"):
        size = {"width": width, "height": height}
        self.page = browser.new_context(
            locale=locale, viewport=size, color_scheme=scheme
        ).new_page()
        self.page.set_default_timeout(30_000)
        self.requested = []
        self.page.on("request", lambda request: self.requested.append(request.url))
        self.page.goto(url)
        self.main = self.page.get_by_test_id("stMain")
        self.sidebar = self.page.get_by_test_id("stSidebar")
        self.messages = self.page.get_by_test_id("stChatMessage")
        self.gauge = self.page.get_by_test_id("stMetricValue").first
        self.main.get_by_test_id("stMarkdownContainer").first.wait_for()
        self.settle()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()

    def settle(self):
        resting = self.page.locator("[data-testid=stApp][data-test-script-state=notRunning]")
        while True:
            self.page.wait_for_timeout(250)
            if resting.count():
                break
            resting.wait_for(timeout=240_000)
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def until(self, condition):
        """For what doesn't show on the page, such as a request reaching a server."""
        for _ in range(600):
            if condition():
                return
            self.page.wait_for_timeout(100)
        raise AssertionError("It never happened.")

    def type(self, text):
        box = self.page.get_by_test_id("stChatInputTextArea")
        box.fill(text)
        box.press("Enter")

    def type_once_connected(self, text):
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-connection-state", "CONNECTED", timeout=120_000
        )
        self.type(text)

    def say(self, text):
        self.type(text)
        expect(self.messages.filter(has_text=text).last).to_be_attached()
        self.settle()
        return self.messages.last

    def click(self, name, within=None):
        (within or self.page).get_by_role("button", name=name).last.click()
        self.settle()

    def unfold(self, label):
        self.page.locator("summary").filter(has_text=label).last.click()
        self.settle()
        # Until a panel has opened, what it holds is clipped, and moves under a click.
        self.page.wait_for_function(_UNFOLDED)

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        self.settle()

    def pick(self, option):
        self.sidebar.get_by_test_id("stRadio").get_by_text(option, exact=True).click()

    def choose(self, option):
        self.pick(option)
        self.settle()

    def select(self, label, option):
        menu = self.page.get_by_role("combobox", name=label)
        menu.scroll_into_view_if_needed()
        self.page.wait_for_timeout(400)  # a scroll that ends after the click closes the menu
        menu.click()
        self.page.get_by_role("option", name=option).first.click()
        self.settle()

    def fill(self, label, text):
        box = self.page.get_by_role("textbox", name=label).last
        box.fill(text)
        box.press("Enter")
        self.settle()

    def slide(self, label, *keys):
        for key in keys:
            self.page.get_by_role("slider", name=label).press(key)
            self.page.wait_for_timeout(300)
            self.settle()

    def upload(self, path, within=None):
        unfolded = (within or self.sidebar).locator("[data-testid=stFileUploader]:visible")
        unfolded.locator("input[type=file]").first.set_input_files(path)
        self.page.wait_for_timeout(700)
        self.settle()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_test_id("stDownloadButton").get_by_text(name).last.click()
        return Path(started.value.path()).read_bytes()

    def tokens(self):
        return int(re.sub(r"\D", "", self.gauge.inner_text().partition("/")[0]))
