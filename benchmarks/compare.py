"""Four strategies on 600 messages, in Chromium, beside `trim_messages` replaying them for one.

The page is timed from the upload to the table, on a server that has not seen the conversation.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import Report, for_langchain, locomo, parser, transcript, trimmed
from memoire import Conversation
from memoire.formats import native
from tests.browser import App, Tab, chromium

LENGTH = 600


def their_replay(conversation: Conversation) -> float:
    messages = for_langchain(conversation.messages)
    started = time.perf_counter()
    for position, message in enumerate(conversation.messages):
        if message.role == "user":
            trimmed(messages[: position + 1])
    return time.perf_counter() - started


def main() -> int:
    parser(__doc__).parse_args()
    conversations = [
        Conversation(
            c.title, c.messages[:LENGTH], [p for p in c.probes if max(p.evidence) < LENGTH]
        )
        for c in locomo()
        if len(c.messages) >= LENGTH
    ] or [Conversation("Examples", transcript(LENGTH))]
    ratios = []
    with chromium() as browser, App() as app, tempfile.TemporaryDirectory() as folder:
        for conversation in conversations:
            path = Path(folder, "conversation.json")
            path.write_bytes(native.write(conversation))
            with Tab(browser, f"{app.url}/compare") as tab:
                tab.unfold("Load files")
                started = time.perf_counter()
                tab.sidebar.locator("input[type=file]").first.set_input_files(path)
                tab.page.wait_for_function(_SHOWN, arg=len(conversation.probes) or "")
                ours = time.perf_counter() - started
            theirs = their_replay(conversation)
            print(f"{conversation.title}: {ours:.2f} s, and {theirs:.2f} s for trim_messages")
            ratios.append(ours / theirs)
    report = Report()
    report.at_most("Four strategies over one, median", statistics.median(ratios), 1)
    return report.missed


_SHOWN = """probes => {
    const text = document.querySelector('.table')?.innerText ?? '';
    return text.includes(`of ${probes}`) && !text.includes('of 8)');
}"""

if __name__ == "__main__":
    sys.exit(main())
