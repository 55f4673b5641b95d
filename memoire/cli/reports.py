"""`memoire compare` and `memoire advise`."""

import json
import sys
import textwrap
import time
import warnings
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from memoire.errors import BadArgumentError
from memoire.formats.conversation import FileError
from memoire.formats.reading import read_conversations
from memoire.lab import advice, report, wording
from memoire.lab.bill import Tariff
from memoire.lab.figures import NEARLY_ALL, against_full, caveats, figures, share_within, worst
from memoire.lab.forecast import expected_calls
from memoire.lab.snippet import snippet
from memoire.lab.study import Case, Study
from memoire.messages import printable
from memoire.models.base import Model, priced_as
from memoire.models.openai import OpenAIModel
from memoire.models.prices import window_of
from memoire.reader import Reader
from memoire.strategies import STRATEGIES, create, takes
from memoire.strategies.base import Strategy
from memoire.strategies.full import Full
from memoire.text.decoding import decoded
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for
from memoire.words import say

_WIDTH = 100
_ALIKE = 5


def compare(options: Namespace) -> None:
    named = {text: _strategy(text, options) for text in options.strategy or STRATEGIES}
    work, strategies = _Work(options), list(named.values())
    study, cases, tariff = work.study, work.cases, work.tariff
    work.run(strategies, ask=not study.simulated)
    study.run(cases, [Full()])
    if options.json:
        results = report.comparison(work.title, study, cases, named, tariff)
        _print_json(results | {"left_out": work.left_out()})
        return
    rows = [figures(study, cases, strategy, tariff) for strategy in strategies]
    work.print_heading()
    _print_table(wording.table(rows, len(cases) > 1, "en"))
    if len(cases) == 1:
        _print_notes(
            f"{name}: {note}"
            for name, strategy in named.items()
            for note in against_full(study, cases[0], strategy, tariff)
        )
    else:
        if (share := share_within(study, cases, options.max_tokens)) >= NEARLY_ALL:
            _print_notes([say("full_is_enough", share=share, budget=options.max_tokens)])
        work.print_worst(strategies)
    _print_notes([*caveats(study, cases, rows), *work.basis()])


def advise(options: Namespace) -> None:
    work = _Work(options)
    study, cases = work.study, work.cases
    swept = advice.candidates(study, cases)
    work.run(swept, ask=False)
    found = advice.advise(study, cases, swept, work.tariff, options.keep)
    code = found.best and snippet(found.best.strategy, study.system, study.model)
    if options.json:
        results = report.recommendation(work.title, study, cases, work.tariff, found)
        _print_json(results | {"keep": options.keep, "python": code, "left_out": work.left_out()})
        return
    work.print_heading()
    _print_table(wording.table(sorted(found.sweep, key=lambda r: r.spent), len(cases) > 1, "en"))
    setting = found.best and wording.described(found.best.strategy, "en")
    verdict = say("advice_use", setting=setting) if setting else say("advice_nothing")
    _print_notes(found.reasons, verdict + " (provisional)" * bool(found.provisional))
    marked = [
        f"[{say('rule_agrees' if r.agrees else 'rule_disagrees')}] {r.said}" for r in found.rules
    ]
    _print_notes(marked, say("rules_of_thumb"))
    if len(cases) > 1:
        work.print_worst([found.best.strategy] if found.best else swept)
    offer = [say("offer_model")] if found.provisional and study.simulated else []
    _print_notes([*found.provisional, *offer, *work.basis()])
    if code:
        print("\n" + textwrap.indent(code, "    "), end="")


class _Work:
    """What both commands read from their options."""

    def __init__(self, options: Namespace) -> None:
        self.study = Study(_model(options), _system(options.system))
        with warnings.catch_warnings(action="ignore"):  # they are printed with the results
            read = read_conversations(
                options.path, columns=dict(options.column), roles=dict(options.role)
            )
        conversations, self.problems = list(read), read.problems
        if (number := options.conversation) is not None:
            if not 1 <= number <= len(conversations):
                where = {"file": options.path, "count": len(conversations)}
                raise BadArgumentError("no_such_conversation", number=number, **where)
            conversations = [conversations[number - 1]]
        self.cases = [Case.of(conversation) for conversation in conversations]
        alone = len(conversations) == 1
        self.title = conversations[0].title if alone else Path(options.path).resolve().name
        self.priced_as = options.price_as or priced_as(self.study.model)
        self.tariff = Tariff.of(self.priced_as, cache=not options.no_cache)

    def run(self, strategies: Sequence[Strategy], *, ask: bool) -> None:
        # On a terminal only: elsewhere, a failure must be the one line on stderr.
        if not self.study.simulated and sys.stderr.isatty():
            calls = expected_calls(self.study, self.cases, strategies, ask=ask)
            print(wording.forecast(calls, self.tariff, "en"), file=sys.stderr)
        progress = _Progress()
        try:
            self.study.run(self.cases, strategies, ask=ask, progress=progress)
        finally:
            progress.erase()

    def basis(self) -> list[str]:
        doubt = tokenizer_for(priced_as(self.study.model)).doubt
        price = wording.price_line(self.tariff, self.priced_as)
        cost = wording.dollars(self.tariff.cost_of(self.study.spent), "en")
        paid = say(
            "calls_made", model=self.study.model.name, count=len(self.study.spent), cost=cost
        )
        return [
            *self.left_out(folded=True),
            price,
            *[paid] * (not self.study.simulated),
            *filter(None, [doubt]),
        ]

    def left_out(self, folded: bool = False) -> list[str]:
        noted = [case.conversation.notes for case in self.cases if case.conversation.notes]
        several = noted and self.cases[1:]
        notes = [say("left_out_in", count=len(noted))] if several else noted[0] if noted else []
        problems: list[str] = []
        for code in dict.fromkeys(problem.code for problem in self.problems):
            alike = [problem for problem in self.problems if problem.code == code]
            more = len(alike[_ALIKE:]) if folded else 0
            problems += [*alike[:_ALIKE], say("more_like_it", count=more)] if more else alike
        return [*problems, *notes]

    def print_heading(self) -> None:
        messages = sum(len(case.conversation.messages) for case in self.cases)
        sizes = say("n_conversations", count=len(self.cases)), say("n_messages", count=messages)
        unread = f" ({say('n_unread', count=len(self.problems))})" if self.problems else ""
        print(f"{_title(self.title)}: {', '.join(sizes)}{unread}\n")

    def print_worst(self, strategies: Sequence[Strategy]) -> None:
        lines = [
            f"--conversation {hard.number}  {_title(hard.title)}: {wording.hard_line(hard, 'en')}"
            for hard in worst(self.study, self.cases, strategies)
        ]
        _print_notes(lines, say("worst"))


class _Progress:
    """On stderr, and only once the work has proved long. A log gets a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._next = time.monotonic() + (1 if self._live else 5)

    def __call__(self, share: float) -> None:
        if time.monotonic() > self._next:
            self._next = time.monotonic() + (0.2 if self._live else 5)
            end = "\r" if self._live else "\n"
            print(f"Replaying: {share:4.0%}", end=end, file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._live:
            print(" " * 20, end="\r", file=sys.stderr, flush=True)


def _strategy(text: str, options: Namespace) -> Strategy:
    name, _, rest = text.strip().lower().partition(":")
    try:
        pairs = [pair.split("=") for pair in rest.split(",") if pair]
        own = {key.strip(): json.loads(value.replace("none", "null")) for key, value in pairs}
        known = name in STRATEGIES and all(takes(name, key) for key in own)
    except ValueError:
        known = False
    if not known:
        raise BadArgumentError("bad_strategy", text=repr(text), names=", ".join(STRATEGIES))
    return create(name, **{"max_tokens": options.max_tokens, "k": options.k} | own)


def _model(options: Namespace) -> Model:
    if options.model is None:
        if options.base_url:
            raise BadArgumentError("url_without_model")
        return Reader(priced_as=options.price_as or DEFAULT_MODEL)
    model = OpenAIModel(options.model, base_url=options.base_url)
    model.context_window = window_of(model.name)
    return model


def _system(path: str | None) -> str:
    try:
        return decoded(Path(path).read_bytes(), path).strip() if path else ""
    except OSError as error:
        raise FileError("file_unreadable", file=path, cause=error.strerror) from None


def _title(text: str) -> str:
    return printable(text[:60])


def _print_json(results: dict[str, Any]) -> None:
    print(json.dumps(results, indent=1))


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _print_notes(notes: Iterable[str], heading: str = "") -> None:
    lines = [
        textwrap.fill(printable(n), _WIDTH, initial_indent="- ", subsequent_indent="  ")
        for n in notes
    ]
    if lines:
        print("\n".join(["", *filter(None, [heading]), *lines]))
