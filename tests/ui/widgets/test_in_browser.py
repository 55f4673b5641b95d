"""Sliders and replies, as Chromium draws them."""

import pytest

from tests.browser import App, Tab, expect
from tests.recording_server import RecordingServer


@pytest.fixture(scope="module")
def hosted():
    with RecordingServer() as server, App(OPENAI_BASE_URL=server.url) as app:
        yield app.url, server


def test_quick_arrow_keys_leave_the_slider_and_its_setting_equal(browser, hosted):
    with Tab(browser, f"{hosted[0]}/?strategy=window&k=0") as tab:
        slider = tab.page.get_by_role("slider").nth(1)
        slider.focus()
        for keys, k in [("RRRR", 4), ("LR", 4), ("LLL", 1), ("RRLRR", 4)]:
            for key in keys:
                tab.page.keyboard.press({"R": "ArrowRight", "L": "ArrowLeft"}[key])
            tab.settle()
            expect(slider).to_have_attribute("aria-valuetext", str(k))
            tab.page.wait_for_url(f"**&k={k}&*")
        tab.page.go_back()  # the address still leads, when it is the visitor who changes it
        tab.settle()
        expect(slider).to_have_attribute("aria-valuetext", tab.page.url.split("&k=")[1][0])


def test_a_replys_addresses_code_and_links_render_and_copy_as_written(browser, hosted):
    url, server = hosted
    urls = [
        "http://localhost:8080/v1",
        "https://example.com/a_b_c/(d)?x=1&copy;=2#e",
        "https://example.com/:tada:/:material/home:/x",
    ]
    codes = ["items[0]", "a | b", "<b>$x$</b>", "C:\\temp\\", ":tada: a -> b", "![a](b.png)"]
    plain = "At 10:30:45, a -> b <-> c -- d >= e :tada: :material/home: :material_home: :streamlit:"
    lines = [
        *(f"See {each}." for each in urls),
        " and ".join(f"`{code}`" for code in codes),
        "**Read [the `fit` guide](https://example.com/guide)**, not [this](javascript:alert(1)).",
        plain,
        "| a | b |\n| --- | --- |\n| `x \\| y` | <https://example.com/cell> |",
        f"`a | ![a]({server.url}/a.png)`",
        f"[![a]({server.url}/b.png)](https://example.com/c) ![a]({server.url}/c.png)",
    ]
    server.queue("\n".join(lines))
    with Tab(browser, url) as tab:
        reply = tab.say("Hello")
        expect(reply.locator("table")).to_be_visible()
        copied = reply.evaluate("e => (getSelection().selectAllChildren(e), `${getSelection()}`)")
        assert all(text in copied for text in [*urls, *codes, plain, lines[-1]]), copied
        assert "\u2060" not in copied
        links = reply.locator("a").evaluate_all("all => all.map(a => [a.innerText, a.href])")
        assert links[:5] == [
            *([each, each] for each in urls),
            ["the fit guide", "https://example.com/guide"],
            ["https://example.com/cell"] * 2,
        ]
        assert all(target.startswith("http") for _, target in links)
        shown = [*codes, "fit", "x | y", lines[-2].strip("`")]
        assert reply.locator("code").all_text_contents() == shown
        expect(reply.locator("img, .katex, b")).to_have_count(0)
        assert [at for at in tab.requested if at.startswith(server.url)] == []
