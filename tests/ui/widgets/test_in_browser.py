"""Controls and replies, as Chromium draws them."""

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from memoire.workshop import LESSONS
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
        tab.page.wait_for_timeout(3000)  # until then, an earlier address passes for a late one
        tab.page.go_back()  # the address still leads, when it is the visitor who changes it
        expect(slider).not_to_have_attribute("aria-valuetext", "4")
        expect(slider).to_have_attribute("aria-valuetext", tab.page.url.split("&k=")[1][0])


def press_on_a_slow_line(tab, control, keys):
    """The server answers each key, and the browser hears nothing until the last is answered."""
    held, lines, holding = [], [], False

    def connect(line):
        lines.append(line)
        line.connect_to_server().on_message(lambda m: held.append(m) if holding else line.send(m))

    def answered():
        return sum(ForwardMsg.FromString(m).HasField("script_finished") for m in held)

    tab.page.route_web_socket("**/_stcore/stream", connect)
    tab.page.reload()
    control.wait_for()
    tab.settle()
    control.focus()
    holding = True
    for count, key in enumerate(keys, start=1):
        tab.page.keyboard.press(key)
        tab.until(lambda count=count: answered() >= count)
    while held:
        lines[-1].send(held.pop(0))
    holding = False
    tab.page.wait_for_timeout(500)
    tab.settle()


def test_a_step_taken_back_on_a_slow_line_is_taken_back_in_the_address(browser, hosted):
    with Tab(browser, f"{hosted[0]}/?strategy=window&k=4") as tab:
        slider = tab.page.get_by_role("slider").nth(1)
        press_on_a_slow_line(tab, slider, ["ArrowLeft", "ArrowRight"])
        tab.page.wait_for_url("**&k=4&*")
        expect(slider).to_have_attribute("aria-valuetext", "4")


@pytest.mark.parametrize(("second_key", "index"), [("ArrowDown", 3), ("ArrowUp", 1)])
def test_the_lesson_picked_last_on_a_slow_line_stays(browser, hosted, second_key, index):
    names = list(LESSONS)
    with Tab(browser, f"{hosted[0]}/workshop?lesson={names[1]}") as tab:
        lessons = tab.sidebar.get_by_test_id("stRadio").get_by_role("radio")
        press_on_a_slow_line(tab, lessons.nth(1), ["ArrowDown", second_key])
        tab.until(lambda: f"lesson={names[index]}" in tab.page.url)
        expect(lessons.nth(index)).to_be_checked()
        tab.page.go_back()
        expect(lessons.nth(2)).to_be_checked()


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


def test_on_every_page_a_control_shows_the_value_in_force(browser):
    with App() as app, Tab(browser, f"{app.url}?max_tokens=600") as tab:
        for page in ("Compare", "Advice", "Chat", "Compare"):
            tab.page.get_by_role("link", name=page).click()
        for page in ("Compare", "Advice", "Compare"):
            tab.page.get_by_role("link", name=page).click()
            tab.settle()
            expect(tab.sidebar.get_by_role("switch", name="prompt cache")).to_be_checked()
            expect(tab.sidebar.get_by_role("radio", name="English")).to_be_checked()
        expect(tab.sidebar.get_by_test_id("stSlider").first).to_contain_text("600")
