"""A conversation, played turn by turn."""

import re

from memoire import Conversation, Message, Probe
from tests.browser import App, Tab, expect
from tests.fakes import chatter
from tests.pages import opened, press, ran, words


def paused(**address):
    return press(opened(play="1", **address), "Pause")


def lanes(app):
    [html] = [each.proto.body for each in app.get("html") if 'class="playback"' in each.proto.body]
    return dict(
        zip(re.findall(r"</i><b>(\w+)</b>", html), html.split("</section>")[:-1], strict=True)
    )


def at(app, turn):
    return ran(app.slider[0].set_value(turn))


def test_messages_leave_or_fold_and_a_lost_fact_has_its_turn():
    app = at(paused(), 1)
    assert not any("✗" in lane or "dropped" in lane for lane in lanes(app).values())
    full, window, summary = lanes(at(app, 30)).values()
    assert "dropped" not in full and "summarized" in summary and "✓ Nadia" in summary
    turn = int(re.search(r"<s>Nadia</s> turn (\d+)", window)[1])
    assert "✓ Nadia" in lanes(at(app, turn - 1))["Window"]
    assert "dropped" not in lanes(app)["Window"]
    assert "lost now" in lanes(ran(app.button("play_step").click()))["Window"]


def test_a_setting_redraws_the_same_moment():
    app = at(paused(), 12)
    before = lanes(app)
    after = lanes(ran(app.select_slider[0].set_value(600)))
    assert app.slider[0].value == 12 and after["Full"] == before["Full"]
    assert "/ 600 tokens" in after["Window"] and after["Window"] != before["Window"]


def test_it_calls_no_paid_model_and_stores_nothing(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    app = at(paused(), 30)
    assert "summarized" in lanes(app)["Summary"]
    assert not server.requests and not app.session_state["memory"].messages
    assert press(app, "Back to the chat").chat_input


def test_ones_own_conversation_is_played_and_its_text_stays_text():
    app = opened()
    messages = [Message("user", "<img src=x> is my <b>tag</b>"), *chatter(6)[1:]]
    app.session_state["visit"].open(Conversation("Mine", messages, [Probe("Tag?", "<b>tag", [0])]))
    app.session_state["memory"] = app.session_state["visit"].chat.memory
    press(ran(app), "Play it back")
    shown = "".join(each.proto.body for each in app.get("html"))
    assert "&lt;img src=x&gt;" in shown and "&lt;b&gt;tag" in shown and "Mine" in words(app)


def test_it_plays_pauses_and_steps_in_a_browser(browser):
    with App() as app, Tab(browser, f"{app.url}?play=1", width=1280, height=720) as tab:
        said = tab.main.locator(".said")
        expect(said).to_contain_text("deck oven")
        tab.click("Pause")
        expect(tab.main.get_by_role("button", name="Play")).to_be_visible()
        before = said.inner_text()
        tab.page.wait_for_timeout(1500)
        assert said.inner_text() == before
        tab.page.locator(".st-key-play_step button").click()
        expect(said).not_to_have_text(before)
        tab.slide("Turn", "End")
        expect(said).to_contain_text("sold out")
        expect(tab.main.locator(".playback > .legend")).to_be_in_viewport()
