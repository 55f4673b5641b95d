"""The manual's strategy, saved as it stands and used on every page of a real app."""

import re

from playwright.sync_api import expect

from tests.browser import App, Tab
from tests.outside import ROOT


def test_the_manuals_strategy_works_on_every_page(browser, tmp_path):
    manual = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    file = tmp_path / "mine.py"
    file.write_text(next(b for b in blocks if "class FirstAndLast" in b), encoding="utf-8")
    app = App(personal=True, options=["--strategy", f"{file}:FirstAndLast"])
    with app, Tab(browser, app.url) as tab:

        def go_to(page):
            tab.page.get_by_role("link", name=page).click()
            tab.settle()

        tab.choose("FirstAndLast")
        tab.say("My name is Alice.")
        tab.say("I live in Lyon.")
        expect(tab.main.locator(".reading-line")).to_have_text("The model skips from #1 to here")
        tab.say("I work at the library, from nine to five.")
        expect(tab.say("What is my name?")).to_contain_text("Alice")
        assert "strategy=firstandlast" in tab.page.url

        go_to("Compare")
        tab.click("Use the chat's conversation")
        expect(tab.main.get_by_role("rowheader", name="FirstAndLast")).to_have_count(1)
        tab.open_tab("Map")
        expect(tab.main.get_by_role("rowheader", name="FirstAndLast")).to_have_count(2)

        tab.open_tab("What survives")
        expect(tab.main.get_by_role("columnheader", name="FirstAndLast")).to_be_visible()

        go_to("Advice")
        tab.slide("Share", "Home")
        expect(tab.main.get_by_role("heading", name="FirstAndLast")).to_be_visible()
        tab.unfold("Python")
        expect(tab.main.get_by_test_id("stCode")).to_contain_text("from mine import FirstAndLast")

        go_to("Workshop")
        tab.sidebar.get_by_text("Choosing").click()
        tab.settle()
        tab.click("Run")
        expect(tab.main.get_by_test_id("stRadio")).to_contain_text("FirstAndLast")
        expect(tab.main.get_by_role("button", name="Open in the chat")).to_be_visible()
        assert "Traceback" not in app.log
