"""The same figures wherever the work runs, and however little of it is replayed."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import ModuleType

import pytest

from memoire import (
    Conversation,
    Full,
    MemoireError,
    Message,
    OpenAIModel,
    Reader,
    Selection,
    Summary,
    Window,
    compare,
    example,
)
from memoire.lab.examples import TOPICS
from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from memoire.models.prices import price_of
from memoire.strategies import STRATEGIES, create, takes

CONVERSATIONS = [example(topic, "en") for topic in TOPICS]
OWN = """
import os, memoire

class Mine:
    def select(self, turn):
        open(os.path.join(FOLDER, f"{os.getpid()}.pid"), "w").close()
        return memoire.Selection(kept=range(len(turn.transcript))[-3:])
"""


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        # Streamlit's test driver leaves app.py as `__main__`, which a new process would run.
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
            executor.submit(int).result()
        yield executor


def figures(*strategies, **options):
    return compare(CONVERSATIONS, strategies or None, max_tokens=400, **options).to_json()


def own_file(folder, more=""):
    path = folder / "mine.py"
    path.write_text(f"FOLDER = {str(folder)!r}{OWN}{more}")
    return path


@pytest.mark.slow
def test_threads_and_processes_give_the_same_figures(processes):
    with ThreadPoolExecutor(3) as threads:
        assert figures() == figures(executor=threads) == figures(executor=processes)


def test_a_dask_cluster_gives_the_same_figures(tmp_path):
    dask = pytest.importorskip("distributed")
    mine = f"{own_file(tmp_path)}:Mine"
    with dask.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        elsewhere = figures(mine, executor=client.get_executor())
    assert os.getpid() not in [int(path.stem) for path in tmp_path.glob("*.pid")]
    assert elsewhere == figures(mine)


def test_a_strategy_from_a_file_runs_in_the_worker(processes, tmp_path):
    mine = f"{own_file(tmp_path)}:Mine"
    elsewhere = figures(mine, executor=processes)
    assert [int(path.stem) for path in tmp_path.glob("*.pid")] == [
        processes.submit(os.getpid).result()
    ]
    assert elsewhere == figures(mine)


@pytest.mark.slow
def test_a_script_needs_no_guard_for_the_cores_and_its_strategy_travels(tmp_path):
    script = own_file(
        tmp_path,
        """
import loky
from memoire.lab import examples, workers

print("started")
workers._WORTH_PROCESSES = 0
given = [examples.example(topic, "en") for topic in examples.TOPICS]
here = memoire.compare(given, Mine(), max_tokens=400).to_json()
with loky.ProcessPoolExecutor(1) as pool:
    print(memoire.compare(given, Mine(), max_tokens=400, executor=pool).to_json() == here)
""",
    )
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (ran.stdout.split(), ran.stderr) == (["started", "True"], "")
    assert len(list(tmp_path.glob("*.pid"))) == 2


def test_a_strategy_that_cannot_travel_runs_here(processes):
    class Locking:
        def __init__(self):
            self.lock = threading.Lock()

        def select(self, turn):
            return Selection(kept=range(len(turn.transcript))[-2:])

    assert figures(Locking(), executor=processes) == figures(Locking())


def test_a_failure_in_a_worker_names_its_line(processes):
    class Broken:
        def select(self, turn):
            raise KeyError("oops")

    with pytest.raises(MemoireError, match=r"test_workers\.py.*KeyError"):
        figures(Broken(), executor=processes)


def test_paid_calls_stay_here_and_the_summarizer_is_priced_apart(server):
    executor = ThreadPoolExecutor()
    executor.shutdown()  # it refuses all work
    model = OpenAIModel("gpt-4o", base_url=server.url)
    bare = Conversation("", CONVERSATIONS[0].messages)
    given = compare(bare, Summary(max_tokens=400), summarizer=model, executor=executor).report
    calls = given.setup.ledger
    assert len(calls) == len(server.requests) > 0
    assert calls.cost == pytest.approx(sum(price_of("gpt-4o").of_usage(c.usage) for c in calls))


def tool_loop():
    messages = []
    for n in range(6):
        call = {"id": f"c{n}", "function": {"name": "look", "arguments": f'{{"id": "AB-1234{n}"}}'}}
        messages += [
            Message("user", f"Where is order AB-1234{n}?"),
            Message("assistant", None, tool_calls=[call]),
            Message("tool", "It has left the warehouse. " * 30, tool_call_id=f"c{n}"),
            Message("assistant", "On its way."),
        ]
    return Conversation("", messages)


@pytest.mark.parametrize("conversation", [CONVERSATIONS[0], tool_loop()])
@pytest.mark.parametrize("spare", [-1, 0])
def test_skipping_a_budget_that_cuts_nothing_changes_no_result(conversation, spare):
    case, after_full, alone = (
        Case.of(conversation),
        Replayer(Setup(Reader())),
        Replayer(Setup(Reader())),
    )
    after_full.run([case], [Full()])
    budget = after_full.get(case, Full()).largest + spare
    ours = [create(name, max_tokens=budget) for name in STRATEGIES if takes(name, "max_tokens")]
    for strategy in [*ours, Window(max_tokens=budget, evict_to=0.5, whole_turns=True)]:
        for study in (after_full, alone):
            study.run([case], [strategy])
        short, long = after_full.get(case, strategy), alone.get(case, strategy)
        assert (short.steps, short.outcomes) == (long.steps, long.outcomes)
