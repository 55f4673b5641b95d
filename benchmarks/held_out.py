"""Advice with no probes, marked on the data sets' own questions; and its time on long loops."""

import sys
import time
from dataclasses import replace

from benchmarks.agents import loop
from benchmarks.measure import DATA, Report, parser
from memoire import Conversation, Message, advise, compare, example, read_conversations
from memoire.lab.examples import EXAMPLES
from memoire.lab.goal import saving


def marked(name: str, conversations: list[Conversation], no_cache: bool) -> tuple[float, ...]:
    """The share of the real questions kept, the share claimed, the saving, the last exchange."""
    advice = advise([replace(each, probes=[]) for each in conversations], no_cache=no_cache).report
    best = advice.verdict.best or advice.full
    (real,) = compare(conversations, best.strategy).rows
    found = (
        real.evidence_kept or 0,
        best.held_out.share,
        saving(best, advice.full),
        best.last_exchange,
    )
    print(f"{name}: {best.strategy}", *(f"{100 * each:.0f} %" for each in found), sep=", ")
    return tuple(100 * each for each in found)


def on_other_questions(report: Report) -> None:
    print("Each line: the advice, real questions kept, share claimed, saving, last exchange whole")
    for name in ("locomo", "beam"):
        conversations = list(read_conversations(DATA / name))
        for no_cache in (False, True):
            label = name + (" with no cache" if no_cache else "")
            real, claimed, saved, last = marked(label, conversations, no_cache)
            report.at_least("  Real questions kept, %", real, 80)
            report.at_most("  Points from the claim", abs(real - claimed), 10)
            report.at_least("  Last exchange whole, %", last, 95)
            if no_cache:
                report.at_least("  Saving, %", saved, 30)
        for each in conversations:
            marked(f"  {each.title} alone", [each], no_cache=True)


def on_examples(report: Report) -> None:
    chats = [example(topic, language) for topic in EXAMPLES for language in ("en", "fr")]
    advised = (
        advise(chat, no_cache=off).report.verdict.best for chat in chats for off in (False, True)
    )
    least = min(row.last_exchange for row in advised if row)
    report.at_least("Examples: last exchange whole, %", 100 * least, 95)


def on_long_loops(report: Report) -> None:
    seconds = []
    for steps in (10, 100, 1000):  # the first only loads what the others need
        log = Conversation("", [*loop(steps).messages, Message("assistant", "None was lost.")])
        started = time.perf_counter()
        advise(log)
        seconds.append(time.perf_counter() - started)
    print(f"An agent's log: {seconds[1]:.1f} s at 100 steps, {seconds[2]:.1f} s at 1,000")
    report.at_most("1,000 over 100", seconds[2] / seconds[1], 15)


def main() -> int:
    parser(__doc__).parse_args()
    report = Report()
    if (DATA / "locomo").is_dir():
        on_other_questions(report)
    on_examples(report)
    on_long_loops(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
