"""Take the README's pictures, in Chromium, from the app as it is."""

from pathlib import Path

from tests.browser import App, Tab, chromium

PICTURES = Path(__file__).resolve().parents[1] / "docs" / "pictures"


def main() -> None:
    with chromium() as browser, App() as app, Tab(browser, f"{app.url}?max_tokens=500") as tab:
        tab.click("Example", tab.main)
        tab.say("What is my first name?")
        tab.page.screenshot(path=PICTURES / "chat.png")


if __name__ == "__main__":
    main()
