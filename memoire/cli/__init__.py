"""The `memoire` command."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from memoire.cli import reports
from memoire.errors import MemoireError
from memoire.lab.advice import DEFAULT_KEEP
from memoire.strategies import STRATEGIES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title may not fit the terminal's encoding
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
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

    compare = commands.add_parser("compare", help="replay conversations under several strategies")
    _replay_options(compare)
    compare.add_argument(
        "--strategy",
        action="append",
        metavar="NAME",
        help=f"{', '.join(STRATEGIES)}, or such as window:evict_to=0.75; may be repeated",
    )
    compare.add_argument(
        "--max-tokens", type=_whole(1), default=1200, metavar="N", help="default: 1200"
    )
    compare.add_argument("--k", type=_whole(0), metavar="N", help="messages kept word for word")
    compare.set_defaults(run=reports.compare)

    advise = commands.add_parser("advise", help="recommend a strategy and a budget")
    _replay_options(advise)
    advise.add_argument(
        "--keep",
        type=_share,
        default=DEFAULT_KEEP,
        metavar="SHARE",
        help=f"of the probes, from 0 to 1; default: {DEFAULT_KEEP}",
    )
    advise.set_defaults(run=reports.advise)
    return parser


def _replay_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("path", metavar="PATH", help="a file, or a folder of files")
    add("--conversation", type=int, metavar="N", help="only this one, counted from 1")
    pairs: dict[str, Any] = {"type": _pair, "action": "append", "default": []}
    add("--column", metavar="FIELD=NAME", help="a table's column, as in content=Texte", **pairs)
    add("--role", metavar="WORD=ROLE", help="a role's meaning, as in Visiteur=user", **pairs)
    add("--system", metavar="FILE", help="the system prompt")
    add("--price-as", metavar="NAME", help="default: the model, or gpt-4o-mini")
    add("--no-cache", action="store_true", help="bill without the provider's prompt cache")
    add("--model", metavar="NAME", help="call this model; without it, no server is called")
    add("--base-url", metavar="URL", help="default: OPENAI_BASE_URL, or OpenAI's")
    add("--json", action="store_true", help="print JSON")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and value.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not two words with = between them")
    return name.strip(), value.strip()


def _whole(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return read


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
        if 0 <= share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.9 or 90%")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _app(options: argparse.Namespace) -> None:
    from memoire.ui.hosting.launch import launch

    launch(options.host, options.port, browser=not options.no_browser)
