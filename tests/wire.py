"""A visitor that speaks Streamlit's own protocol to a real server, without a browser's cost."""

import time
from contextlib import ExitStack
from urllib.parse import urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect


class Visitor:
    """Each action returns its seconds, once the page is at rest. `elements` is then the page.

    `timers` are the fragments that a browser would run again, with their seconds.
    """

    def __init__(self, url):
        parts = urlsplit(url)
        self._url, self._query, self._page = url, parts.query, parts.path.strip("/")
        self._open = ExitStack()
        opening = connect(
            f"ws://{parts.netloc}/_stcore/stream",
            subprotocols=["streamlit"],
            origin=f"http://{parts.netloc}",
            proxy=None,
            max_size=None,
            open_timeout=120,
            ping_interval=None,
        )
        self._socket = self._open.enter_context(opening)
        self.run()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open.close()

    def run(self, *states, fragment=""):
        message = BackMsg()
        client = message.rerun_script
        client.query_string, client.page_name = self._query, self._page
        client.fragment_id, client.is_auto_rerun = fragment, bool(fragment and not states)
        client.context_info.url = self._url
        client.widget_states.widgets.extend(states)
        held, started = len(self.elements) if fragment else None, time.perf_counter()
        self._socket.send(message.SerializeToString())
        while True:
            got = ForwardMsg.FromString(self._socket.recv(timeout=300))
            kind = got.WhichOneof("type")
            if kind == "new_session":
                self.elements, self.timers, held = [], {}, None
            elif kind == "auto_rerun":
                self.timers[got.auto_rerun.fragment_id] = got.auto_rerun.interval
            elif kind == "page_info_changed":
                self._query = got.page_info_changed.query_string
            elif kind == "delta" and got.delta.HasField("new_element"):
                self.elements.append(got.delta.new_element)
            elif kind == "script_finished" and got.script_finished != got.FINISHED_EARLY_FOR_RERUN:
                break
        seconds = time.perf_counter() - started
        assert not self.of("exception"), self.of("exception")
        self.elements = self.elements[:held]  # a fragment only draws its part again
        return seconds

    def of(self, kind):
        return [getattr(each, kind) for each in self.elements if each.HasField(kind)]

    def text(self):
        return "\n".join(
            e.body for kind in ("text", "markdown", "alert", "html") for e in self.of(kind)
        )

    def fill(self, label, text, button):
        box = next(each for each in self.of("text_input") if label in each.label)
        return self.click(button, WidgetState(id=box.id, string_value=text))

    def choose(self, option):
        group = next(g for g in self.of("button_group") if option in [o.content for o in g.options])
        state = WidgetState(id=group.id)
        state.string_array_value.data.append(option)
        return self.run(state)

    def slide(self, value):
        state = WidgetState(id=self.of("slider")[-1].id)
        state.double_array_value.data.append(value)
        return self.run(state)

    def go(self, page):
        self._page = page
        return self.run()

    def say(self, text):
        state = WidgetState(id=self.of("chat_input")[0].id)
        state.chat_input_value.data = text
        return self.run(state)

    def click(self, label, *states):
        button = next(each for each in self.of("button") if label in each.label)
        return self.run(WidgetState(id=button.id, trigger_value=True), *states)
