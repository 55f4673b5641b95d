"""A rerun of the chat page on a real server, at 50 and 5,000 messages, beside a bare chat page."""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.measure import Report, medians, parser, stored_chats, transcript
from memoire.strategies import suited_to
from tests.browser import App
from tests.wire import Visitor

BARE = """import streamlit as st
for role, text in {}:
    st.chat_message(role).markdown(text)
st.chat_input()
"""
# So that the bare page is not slowed by a collection that ours has switched off.
SAME_SETTINGS = {
    "STREAMLIT_RUNNER_POST_SCRIPT_GC": "false",
    "STREAMLIT_SERVER_FILE_WATCHER_TYPE": "none",
}
ROUNDS = 25


def main() -> int:
    parser(__doc__).parse_args()
    report = Report()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        url, tokens = stored_chats(folder, 50, 5000)
        pairs = json.dumps([(m.role, m.text) for m in transcript(50)], ensure_ascii=False)
        Path(folder, "app.py").write_text(BARE.format(pairs), encoding="utf-8")
        bare = running.enter_context(App(cwd=folder, **SAME_SETTINGS))
        ours = running.enter_context(App(MEMOIRE_STORE=url))
        for name in suited_to():
            links = [bare.url, *(f"{ours.url}?strategy={name}&c={t}" for t in tokens.values())]
            visitors = [running.enter_context(Visitor(link)) for link in links]
            assert "of 5,000" in visitors[2].text()
            plain, short, long = medians([v.run for v in visitors], ROUNDS)
            print(
                f"{name}: bare {plain * 1e3:.0f} ms, ours {short * 1e3:.0f} and {long * 1e3:.0f} ms"
            )
            report.at_most("  5,000 messages over 50", long / short, 2)
            report.at_most("  50 messages over the bare page", short / plain, 3)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
