"""Take the README's pictures, in Chromium, from the app as it is."""

from io import BytesIO
from pathlib import Path

from PIL import Image

from benchmarks.measure import parser
from tests.browser import App, Tab, chromium

PICTURES = Path(__file__).resolve().parents[1] / "docs" / "pictures"
TURNS = 30


def main() -> None:
    parser(__doc__).parse_args()
    with chromium() as browser, App() as app:
        with Tab(browser, f"{app.url}?play=1", width=1280, height=670) as tab:
            _animate(tab)
        with Tab(browser, f"{app.url}/compare?max_tokens=600", height=955) as tab:
            tab.open_tab("Map of messages")
            _take(tab, "compare")
        with Tab(
            browser, f"{app.url}/workshop?lesson=saturation", height=955, scheme="dark"
        ) as tab:
            tab.click("Run the experiment")
            _take(tab, "workshop")


def _animate(tab: Tab) -> None:
    tab.click("Pause")
    tab.slide("Turn", "Home")
    frames = []
    for turn in range(1, TURNS + 1):
        tab.page.mouse.move(0, 0)
        shot = tab.page.screenshot(clip={"x": 325, "y": 175, "width": 935, "height": 490})
        frames.append(Image.open(BytesIO(shot)).convert("RGB"))
        if turn < TURNS:
            tab.page.locator(".st-key-play_step button").click()
            tab.settle()
    colours = frames[-1].quantize(128)
    first, *rest = (each.quantize(palette=colours, dither=Image.Dither.NONE) for each in frames)
    seconds = [800] * (TURNS - 1) + [5000]
    first.save(
        PICTURES / "playback.gif", save_all=True, append_images=rest, duration=seconds, loop=0
    )


def _take(tab: Tab, name: str) -> None:
    tab.main.locator("canvas").first.wait_for()
    tab.settle()
    tab.page.screenshot(path=PICTURES / f"{name}.png")


if __name__ == "__main__":
    main()
