"""The `memoire` command."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from memoire.errors import MemoireError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except MemoireError as error:
        print("memoire:", " ".join(str(error).split()), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="memoire", description="See what a chat model's memory sends and forgets."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    app = commands.add_parser("app", help="open the app in a browser")
    app.add_argument("--port", type=_port, help="default: the first free one from 8501")
    app.add_argument("--host", default="127.0.0.1", help="beyond loopback, the app is shared")
    app.add_argument("--no-browser", action="store_true", help="only print the address")
    app.set_defaults(run=_app)
    return parser


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _app(options: argparse.Namespace) -> None:
    from memoire.ui.launch import launch  # only this command needs Streamlit

    launch(options.host, options.port, browser=not options.no_browser)
