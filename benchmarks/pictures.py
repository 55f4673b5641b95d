"""Take the README's pictures, in Chromium, from the app as it is."""

from pathlib import Path

from tests.browser import App, Tab, chromium

PICTURES = Path(__file__).resolve().parents[1] / "docs" / "pictures"
TOLD = (
    "My name is Alice, and I live in Lyon.",
    "I am flying to Berlin on 12 May.",
    "My budget is 900 euros.",
    "What is my first name?",
)


def main() -> None:
    with chromium() as browser, App() as app:
        with Tab(browser, f"{app.url}?side_by_side=1&k=4", height=760) as tab:
            for text in TOLD:
                tab.type(text)
                tab.main.get_by_text(text).last.wait_for()
                tab.settle()
            tab.page.wait_for_timeout(800)  # the columns scroll to their end
            tab.page.screenshot(path=PICTURES / "chat.png")
        with Tab(browser, f"{app.url}/compare?max_tokens=600", height=955) as tab:
            tab.open_tab("Map of messages")
            _take(tab, "compare")
        with Tab(
            browser, f"{app.url}/workshop?lesson=saturation", height=955, scheme="dark"
        ) as tab:
            tab.click("Run the experiment")
            _take(tab, "workshop")


def _take(tab: Tab, name: str) -> None:
    tab.main.locator("canvas").first.wait_for()
    tab.settle()
    tab.page.screenshot(path=PICTURES / f"{name}.png")


if __name__ == "__main__":
    main()
