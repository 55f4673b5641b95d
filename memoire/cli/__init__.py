"""The `memoire` command."""

import argparse
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from memoire.cli import reports
from memoire.errors import BadArgumentError, MemoireError
from memoire.lab.goal import DEFAULT_KEEP, DEFAULT_MIN_SAVING
from memoire.strategies import STRATEGIES, name_of
from memoire.strategies.loading import is_own, load
from memoire.text.tokens import DEFAULT_MODEL

_OWN = "FILE.py:NAME"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title may not fit the terminal's encoding
    if options.run is not _app and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # it ends as on Ctrl+C
        gc.set_threshold(100_000)  # a replay makes many objects, and hardly any cycle
    status = 0
    try:
        status = options.run(options) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoireError as error:
        print("memoire:", " ".join(str(error).split()), file=sys.stderr)
        return 2
    except MemoryError:
        print("memoire: this machine ran out of memory. Give fewer conversations.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("memoire: interrupted.", file=sys.stderr)
        return 130
    return status


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="memoire", description="See what a chat model's memory sends and forgets."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    app = commands.add_parser("app", help="open the app in a browser")
    app.add_argument("--port", type=_port, help="default: the first free one from 8501")
    app.add_argument("--host", default="127.0.0.1", help="beyond loopback, the app is shared")
    app.add_argument("--no-browser", action="store_true", help="only print the address")
    _strategy_option(app, _OWN, "your own, beside ours", _own)
    app.set_defaults(run=_app)

    compare = commands.add_parser("compare", help="replay conversations under several strategies")
    _replay_options(compare)
    _strategy_option(compare, "NAME", f"{', '.join(STRATEGIES)}, or your own as {_OWN}")
    compare.add_argument(
        "--max-tokens", type=_whole(1), metavar="N", help="default: each strategy's; ours is 1200"
    )
    compare.add_argument("--k", type=_whole(0), metavar="N", help="messages kept word for word")
    compare.add_argument(
        "--min-kept",
        type=_share,
        metavar="SHARE",
        help="exit with status 1 if a strategy keeps less of the probes",
    )
    compare.set_defaults(run=reports.compare)

    advise = commands.add_parser("advise", help="recommend a strategy and a budget")
    _replay_options(advise)
    _strategy_option(advise, _OWN, "your own, tried with ours")
    advise.add_argument(
        "--keep",
        type=_share,
        default=DEFAULT_KEEP,
        metavar="SHARE",
        help=f"of the probes, from 0 to 1; default: {DEFAULT_KEEP}",
    )
    advise.add_argument(
        "--min-saving",
        type=_share,
        default=DEFAULT_MIN_SAVING,
        metavar="SHARE",
        help=f"forget only to save this much of the bill; default: {DEFAULT_MIN_SAVING}",
    )
    advise.set_defaults(run=reports.advise)

    probes = commands.add_parser("probes", help="print a conversation with its probes, to edit")
    _input_options(probes)
    probes.set_defaults(run=reports.probes)
    return parser


def _strategy_option(
    command: argparse.ArgumentParser, shown: str, meaning: str, read: Callable[[str], str] = str
) -> None:
    text = f"{meaning}; settings may follow, as in :max_tokens=4000,k=6; may be repeated"
    command.add_argument(
        "--strategy", type=read, action="append", default=[], metavar=shown, help=text
    )


def _input_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("path", metavar="PATH", help="a file, or a folder of files")
    add("--conversation", type=int, metavar="N", help="only this one, counted from 1")
    pairs: dict[str, Any] = {"type": _pair, "action": "append", "default": []}
    add("--column", metavar="FIELD=NAME", help="a table's column, as in content=Texte", **pairs)
    add("--role", metavar="WORD=ROLE", help="a role's meaning, as in Visiteur=user", **pairs)
    add("--model", metavar="NAME", help="call this model; without it, no server is called")
    add("--base-url", metavar="URL", help="default: OPENAI_BASE_URL, or OpenAI's")
    add("--fresh", action="store_true", help="use no call kept by an earlier run, and keep none")


def _replay_options(command: argparse.ArgumentParser) -> None:
    _input_options(command)
    add = command.add_argument
    add("--system", metavar="FILE", help="the system prompt")
    add("--tools", metavar="FILE", help="the tool schemas sent with each request, as JSON")
    add("--summarizer", metavar="NAME", help="a cheaper model for the summaries")
    add("--price-as", metavar="NAME", help=f"default: the model, or {DEFAULT_MODEL}")
    add("--no-cache", action="store_true", help="bill without the provider's prompt cache")
    add("--json", action="store_true", help="print JSON")
    add("--html", type=_new_file, metavar="FILE", help="also write a report to pass on")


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


def _new_file(text: str) -> Path:
    """Checked before the run, which may be long or paid for."""
    file = Path(text)
    if os.path.isdir(file) or not os.path.isdir(file.parent):
        raise argparse.ArgumentTypeError(f"{text!r} is not a file in a folder that exists")
    return file


def _own(text: str) -> str:
    if not is_own(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not {_OWN}; ours are always in the app")
    return text


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _app(options: argparse.Namespace) -> None:
    strategies = [load(text) for text in dict.fromkeys(options.strategy)]
    names = [name_of(strategy) for strategy in strategies]
    for name, strategy in zip(names, strategies, strict=True):
        if names.count(name) > 1:  # the app tells them apart by name
            raise BadArgumentError("name_taken", name=type(strategy).__name__)

    from memoire.ui.hosting.launch import launch

    launch(options.host, options.port, browser=not options.no_browser, strategies=strategies)
