"""How well the rules rewrite follow-ups, beside the question left as typed.

    python -m benchmarks.rewriting [--data FOLDER] [--show]

First, how often the right passage comes first. The documents and follow-ups are model-written and
model-labelled: the rules were checked on both sets as they were written. Then, how near the rules
come to the rewrites that people wrote for TREC CAsT, which has no documents.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks.measure import DATA, parser
from memoire import Documents, Message, Passage
from memoire.documents import policy
from memoire.documents.follow_up.rules import Query, rewrite
from memoire.search import words

ROOT = Path(__file__).resolve().parents[1]
SETS = ROOT / "tests" / "data" / "rewriting"
CAST = DATA / "rewrites"


@dataclass(frozen=True)
class Trial:
    chain: str
    rewritten: Query
    found_as_typed: bool
    found: bool
    sent: bool


def trials(folder: Path) -> Iterator[Trial]:
    """Each line of a .txt file is `question > follow-up > … | words of the right title`."""
    for path in sorted(folder.glob("*.txt")):
        name, _, language = path.stem.partition(".")
        shipped = name == "policy"
        documents = policy(language) if shipped else Documents.read(path.with_suffix(".md"))
        for line in path.read_text(encoding="utf-8").splitlines():
            chain, _, title = line.partition(" | ")
            *earlier, question = chain.split(" > ")
            history = [Message("user", text) for text in earlier]
            rewritten = rewrite(question, history, documents)
            right = _right_title(documents, title)
            as_typed = [p.title for p in documents.search(question)]
            found = [p.title for p in documents.search(rewritten.text, earlier=rewritten.earlier)]
            yield Trial(
                chain, rewritten, as_typed[:1] == [right], found[:1] == [right], right in found
            )


def _right_title(documents: Documents, title: str) -> str:
    """The title that has these words and the fewest others."""

    def own_words(passage: Passage) -> set[str]:
        return set(words(passage.title.rpartition("›")[2]))

    fitting = [p for p in documents.passages if set(words(title)) <= set(words(p.title))]
    if not fitting:
        raise SystemExit(f"No passage is titled {title!r}.")
    right = min(fitting, key=lambda p: (-len(own_words(p) & set(words(title))), len(p.title)))
    return right.title


def token_f1(written: str, reference: str) -> float:
    ours, theirs = Counter(words(written)), Counter(words(reference))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def nearness(path: Path) -> dict[str, tuple[float, float]]:
    """Token F1 and exact match against the human rewrites, as typed and by the rules."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    ruled = [rewrite(r["question"], [Message("user", t) for t in r["history"]]).text for r in rows]
    figures = {}
    for name, written in (("as typed", [row["question"] for row in rows]), ("rules", ruled)):
        pairs = [(text, row["standalone"]) for text, row in zip(written, rows, strict=True)]
        exact = mean(words(text) == words(reference) for text, reference in pairs)
        figures[name] = (mean(token_f1(*pair) for pair in pairs), exact)
    return figures


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--show", action="store_true", help="print every rewrite")
    show = options.parse_args().show
    print(f"{'right passage first':22}{'follow-ups':>11}{'as typed':>10}{'rules':>8}{'sent':>8}")
    for name in ("tuning", "fresh"):
        if done := list(trials(SETS / name)):
            as_typed, ruled = sum(t.found_as_typed for t in done), sum(t.found for t in done)
            print(f"{name:22}{len(done):11}{as_typed:10}{ruled:8}{sum(t.sent for t in done):8}")
        for trial in done if show else ():
            mark = "" if trial.found else "NOT FIRST " if trial.sent else "NOT SENT "
            print(f"  {mark}{trial.chain} => {trial.rewritten.text}")
    print(f"\n{'against people':22}{'token F1':>11}{'exact':>10}")
    for path in sorted(CAST.glob("*.jsonl")):
        for name, (f1, exact) in nearness(path).items():
            print(f"{f'{path.stem}, {name}':22}{f1:11.3f}{exact:10.1%}")
    if not CAST.is_dir():
        print(f"skipped: needs {CAST}")


if __name__ == "__main__":
    main()
