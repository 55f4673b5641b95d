"""A step of playback on a real server, at 20 and 1,000 messages, beside a rerun of the chat."""

import sys
import tempfile
from contextlib import ExitStack

from benchmarks.measure import Report, medians, parser, stored_chats
from tests.browser import App
from tests.wire import Visitor

ROUNDS = 25


def main() -> int:
    parser(__doc__).parse_args()
    report = Report()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        url, tokens = stored_chats(folder, 20, 1000)
        app = running.enter_context(App(MEMOIRE_STORE=url))
        for size, token in tokens.items():
            chat, player = (running.enter_context(Visitor(f"{app.url}?c={token}")) for _ in "ab")
            player.click("Play it back")
            player.slide(size // 2)

            def step(player: Visitor = player) -> None:
                player.click("Step back")

            plain, stepped = medians([chat.run, step], min(ROUNDS, size // 2 - 2))
            print(f"{size:,} messages: a rerun {plain * 1e3:.0f} ms, a step {stepped * 1e3:.0f} ms")
            report.at_most("  A step, with its whole page, over a rerun", stepped / plain, 2)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
