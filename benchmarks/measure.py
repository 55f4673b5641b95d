"""What the benchmarks share: data, a timer, LangChain's side, and a report against targets."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, trim_messages

from memoire import Conversation, Message, count_tokens, example, open_store
from memoire.formats import native
from memoire.lab.examples import TOPICS
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for

OPTIONS = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
OPTIONS.add_argument(
    "--data",
    type=Path,
    default=Path(__file__).resolve().parents[2] / "shared" / "data",
    metavar="FOLDER",
    help="the public data: docs/benchmarks.md says where to get it",
)
DATA: Path = OPTIONS.parse_known_args()[0].data.resolve()
if (DATA / "tiktoken").is_dir():
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(DATA / "tiktoken"))


def parser(description: str | None) -> argparse.ArgumentParser:
    """For a benchmark that reads public data."""
    return argparse.ArgumentParser(description=description, parents=[OPTIONS])


def locomo() -> list[Conversation]:
    return [native.read(p.read_bytes(), p.name) for p in sorted(DATA.glob("locomo/*.json"))]


def transcript(length: int) -> list[Message]:
    """Alternating messages from LoCoMo or, without it, from the app's examples."""
    if tokenizer_for(DEFAULT_MODEL).doubt:
        sys.exit("Benchmarks need tiktoken's vocabulary: connect once, or set TIKTOKEN_CACHE_DIR.")
    sources = locomo() or [example(topic, "en") for topic in TOPICS]
    endless = cycle(message for source in sources for message in source.messages)
    roles = cycle(("user", "assistant"))
    return [replace(m, role=role) for m, role in zip(islice(endless, length), roles, strict=False)]


def medians(actions: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Each action's median seconds. They take turns, so that they share the machine's moods."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in times]


def for_langchain(messages: Sequence[Message]) -> list[BaseMessage]:
    return [(HumanMessage if m.role == "user" else AIMessage)(m.text) for m in messages]


def trimmed(messages: Sequence[BaseMessage], max_tokens: int = 1200) -> list[BaseMessage]:
    def exact(counted: list[BaseMessage]) -> int:
        return 3 + sum(4 + count_tokens(str(message.content)) for message in counted)

    return trim_messages(
        messages, max_tokens=max_tokens, token_counter=exact, strategy="last", include_system=True
    )


class Report:
    def __init__(self) -> None:
        self.missed = 0

    def at_least(self, what: str, value: float, target: float) -> None:
        self._line(what, value, f"at least {target:g}", value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._line(what, value, f"at most {target:g}", value <= target)

    def _line(self, what: str, value: float, target: str, met: bool) -> None:
        print(f"{what}: {value:,.2f} (target: {target}){'' if met else '  MISSED'}")
        self.missed += not met


def stored_chats(folder: str, *sizes: int) -> tuple[str, dict[int, str]]:
    """The address of a store that has a chat of each size, and the token of each."""
    url, tokens = f"sqlite:///{folder}/chats.db", {size: f"{size:032}" for size in sizes}
    with open_store(url) as store:
        for size, token in tokens.items():
            store.history(f"app:{token}").append(transcript(size))
    return url, tokens
