"""Reading a ChatGPT export: time and memory as the file grows, and beside a bare `json.loads`.

python -m benchmarks.files [MEGABYTES]
"""

import json
import sys
import tracemalloc
from functools import partial

from benchmarks.measure import Report, medians
from memoire.formats.limits import MB
from memoire.formats.reading import read_data


def export(megabytes: float) -> bytes:
    mapping = {}
    for n in range(40):
        message = {
            "author": {"role": ("user", "assistant")[n % 2], "name": None, "metadata": {}},
            "create_time": 1.7e9 + n,
            "content": {"content_type": "text", "parts": ["Un été à Lyon, puis à Paris. " * 20]},
            "metadata": {"model_slug": "gpt-4o", "finish_details": {"type": "stop"}},
            "recipient": "all",
        }
        mapping[str(n)] = {"parent": str(n - 1), "children": [str(n + 1)], "message": message}
    one = json.dumps({"title": "Été", "mapping": mapping, "current_node": "39"}).encode()
    return b"[" + b",".join([one] * max(1, int(megabytes * MB / len(one)))) + b"]"


def peak(data: bytes) -> int:
    tracemalloc.start()
    read_data(data, "export")
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def main() -> int:
    megabytes = float(sys.argv[1]) if sys.argv[1:] else 10
    small, large = export(megabytes / 10), export(megabytes)
    readings = [partial(read_data, data, "export") for data in (small, large)]
    short, long, bare = medians([*readings, partial(json.loads, large)], rounds=3)
    report = Report()
    report.at_most("Time per byte, for a file 10 times larger", long / short / 10, 1.5)
    report.at_most("Time beside json.loads", long / bare, 10)
    report.at_most("Peak memory, in sizes of the file", peak(large) / len(large), 4)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
