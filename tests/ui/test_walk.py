"""A seeded walk through the app, against a server that fails, hangs and cuts at random."""

import itertools
import json
import random
import re
import threading
from collections import Counter
from functools import partial

import pytest
from playwright.sync_api import TimeoutError as NotThere

from memoire import ANY_OWNER, open_store
from tests.browser import App, Tab, expect
from tests.recording_server import RecordingServer, Response, broken, chunk, error, streamed, usage

MOODS = ["well"] * 7 + ["refuses", "drops", "hangs", "hangs", "cuts"]
NOTE = re.compile(r"note-\d+-end")


class MoodyServer(RecordingServer):
    """`finished` holds each request that it answered to the end, and so billed."""

    def __init__(self, seed):
        super().__init__(self._moody)
        self.random, self.calm, self.finished = random.Random(seed), False, []
        self.hanging = []

    def _moody(self, body):
        mood = "well" if self.calm else self.random.choice(MOODS)
        if mood == "refuses":
            return error(400, "Not today.")
        if mood == "drops":
            return broken("Half a")
        if mood == "hangs":
            self.hanging.append(threading.Event())
            return Response([chunk(""), self.hanging[-1]], cut=True)
        self.finished.append(json.dumps(body["messages"]))
        text = f"Reply {len(self.finished)} is here, and it is long enough to be a summary."
        cut = mood == "cuts" and "note-" in body["messages"][-1]["content"][:5]
        return streamed(text, finish_reason="length" if cut else "stop", usage=usage(9000, 20))

    def hang_up(self):
        for waiting in self.hanging:
            waiting.set()


class Walker:
    """It doesn't wait for a reply before its next move, as people don't."""

    def __init__(self, tab, server, seed):
        self.tab, self.page, self.server = tab, tab.page, server
        self.random, self.typed, self.tokens = random.Random(seed), [], set()

    def button(self, name):
        ours = self.page.get_by_test_id("stMainBlockContainer").or_(self.tab.sidebar)
        return ours.get_by_role("button", name=name).locator("visible=true")

    def press(self, button):
        """If it is there."""
        try:
            button.first.click(timeout=1500)
        except NotThere:
            return
        self.page.wait_for_timeout(400)

    def go_to(self, name):
        self.page.get_by_role("link", name=name).first.click()
        self.page.wait_for_timeout(600)

    def chat_is_back(self):
        expect(self.button("New conversation")).to_have_count(1)
        expect(self.page.get_by_test_id("stChatInputTextArea")).to_have_count(1)

    def send(self):
        self.typed.append(f"note-{len(self.typed):02d}-end")
        self.tab.type(self.typed[-1])
        expect(self.tab.messages.filter(has_text=self.typed[-1]).first).to_be_attached()

    def stop(self):
        self.press(self.button("Stop"))

    def send_again(self):
        self.press(self.button("Send again"))

    def reload(self):
        self.page.reload()
        self.chat_is_back()

    def switch_strategy(self):
        self.tab.pick(self.random.choice(["Full", "Window", "Summary", "Summary"]))

    def switch_conversation(self):
        left = self.tab.sidebar.locator("[class*=st-key-left_] button")
        self.press(self.random.choice([self.button("New conversation"), left]))

    def paid_run(self):
        self.go_to("Compare")
        self.press(self.button("Run on"))
        self.random.choice([self.stop, self.page.reload, self.server.hang_up])()
        self.go_to("Chat")
        self.chat_is_back()

    def walk(self, steps):
        moves = [self.send] * 5 + [self.stop, self.send_again, self.reload, self.server.hang_up]
        moves += [self.switch_strategy, self.switch_conversation, self.paid_run]
        for _ in range(steps):
            self.random.choice(moves)()
            self.tokens.update(re.findall(r"[?&]c=([\w-]+)", self.page.url))

    def on_offer(self):
        """Once the open conversation is at rest, the messages that it offers to send again."""
        self.chat_is_back()
        expect(self.button("Stop")).to_have_count(0)
        self.tab.settle()
        texts = self.tab.messages.all_inner_texts()
        pairs = itertools.pairwise(texts)
        return [NOTE.search(asked)[0] for asked, under in pairs if "Send again" in under]


@pytest.mark.parametrize("seed", [1, 2])
def test_no_message_is_lost_and_no_call_is_paid_twice(browser, tmp_path, seed):
    database = f"sqlite:///{tmp_path / 'walk.db'}"
    with (
        MoodyServer(seed) as server,
        App(personal=True, OPENAI_BASE_URL=server.url, MEMOIRE_STORE=database) as app,
        Tab(browser, f"{app.url}/?strategy=summary&k=2", height=1400) as tab,
        open_store(database) as store,
    ):
        walker = Walker(tab, server, seed)
        walker.walk(30)
        server.calm = True
        server.hang_up()
        walker.on_offer()

        offered, listed = [], partial(store.conversations, ANY_OWNER)
        for token in walker.tokens | {c.id.removeprefix("app:") for c in listed()}:
            tab.page.goto(f"{app.url}/?c={token}")
            expect(tab.page).to_have_url(re.compile("strategy="))
            offered += walker.on_offer() if token in tab.page.url else []
        histories = [store.history(each.id, owner=ANY_OWNER).messages for each in listed()]
        assert "Traceback" not in app.log

    stored = [m.text for messages in histories for m in messages if m.role == "user"]
    assert sorted(stored + offered) == walker.typed
    assert stored and offered
    assert [body for body, times in Counter(server.finished).items() if times > 1] == []
