"""`memoire advise` on LoCoMo: beside one `memoire compare`, on ten times as much, and on executors.

Each timing is that of the whole command, in a new process. The run on Dask needs
`pip install distributed`.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.measure import DATA, Report, locomo, parser
from memoire import Conversation, advise
from memoire.formats import native

ROOT = Path(__file__).resolve().parents[1]
_COMMAND = "import sys; from memoire.cli import main; sys.exit(main())"
_SENTENCE_END = re.compile(r"(?=[.!?](?:\s|$))")


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    """The most that the command and its workers held together."""


def measured(label: str, conversations: Path, command: str = "advise", *options: str) -> Measure:
    started, before, peak = time.perf_counter(), os.times(), 0
    process = psutil.Popen(
        [sys.executable, "-c", _COMMAND, command, str(conversations), "--json", *options],
        cwd=ROOT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{label}: the command failed.")
    found = Measure(time.perf_counter() - started, peak / 1e6)
    cpu = os.times().children_user - before.children_user
    print(f"{label}: {found.seconds:.1f} s ({cpu:.1f} s of CPU), {found.megabytes:.0f} MB")
    return found


def copies(conversations: list[Conversation], times: int, folder: Path) -> Path:
    """Each copy adds its own word to every sentence, so that no cache spares it any work."""
    folder.mkdir()
    for letter in "abcdefghij"[:times]:
        for number, each in enumerate(conversations):
            messages = [
                replace(m, content=_SENTENCE_END.sub(f" o{letter}h", m.text)) for m in each.messages
            ]
            path = folder / f"{letter}{number}.json"
            path.write_bytes(native.write(replace(each, messages=messages)))
    return folder


def differing_executors(conversations: list[Conversation]) -> int:
    short = [
        Conversation(c.title, c.messages[:100], [p for p in c.probes if max(p.evidence) < 100])
        for c in conversations[:2]
    ]
    expected, differing = advise(short).to_json(), 0
    with ExitStack() as stack:
        executors: dict[str, Executor] = {
            "processes": stack.enter_context(ProcessPoolExecutor(2)),
            "threads": stack.enter_context(ThreadPoolExecutor(2)),
        }
        try:
            from distributed import Client
        except ImportError:
            print("Dask is not installed.")
        else:
            client = Client(n_workers=2, host="127.0.0.1", dashboard_address=None)
            executors["Dask"] = stack.enter_context(client).get_executor()
        for name, executor in executors.items():
            same = advise(short, executor=executor).to_json() == expected
            print(f"On {name}: {'identical' if same else 'other'} figures")
            differing += not same
    return differing


def main() -> int:
    parser(__doc__).parse_args()
    if not (conversations := locomo()):
        sys.exit(f"This benchmark needs LoCoMo, in {DATA}.")
    report = Report()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        floor = measured(
            "compare, at one budget", DATA / "locomo", "compare", "--max-tokens", "1200"
        )
        ours = measured("advise", DATA / "locomo")
        report.at_most("The search over one comparison, time", ours.seconds / floor.seconds, 2.5)
        few, many = (
            measured(f"{n * len(conversations)} conversations", copies(conversations, n, path))
            for n, path in ((1, folder / "few"), (10, folder / "many"))
        )
        report.at_most("Ten times the conversations, time", many.seconds / few.seconds, 11)
        report.at_most("Ten times the conversations, memory", many.megabytes / few.megabytes, 2)
    report.at_most("Executors that give other figures", differing_executors(conversations), 0)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
