"""Sweep strategies and budgets, and recommend the cheapest setting that keeps enough."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from memoire.errors import MemoireError, Note
from memoire.lab.bill import Tariff
from memoire.lab.figures import NEARLY_ALL, Figures, caveats, figures, share_within
from memoire.lab.rules_of_thumb import (
    USUAL_BUDGET,
    Rule,
    band_rule,
    rules_for_many,
    rules_for_one,
    turns_of,
)
from memoire.lab.study import Case, Study
from memoire.strategies import (
    BASELINE,
    STRATEGIES,
    can_copy,
    create,
    key_of,
    settings_for,
    settings_of,
    takes,
)
from memoire.strategies.base import Strategy

BUDGETS = (300, 600, 1200, 2000, 4000, 8000, 16000, 32000)
DEFAULT_KEEP = 0.9
_DOUBTS = ("no_probes", "automatic_probes", "readers_summaries", "probes_waiting")


@dataclass(frozen=True)
class Advice:
    sweep: list[Figures]
    best: Figures | None
    """`None` when no setting keeps the share that was asked for."""
    reasons: list[Note]
    rules: list[Rule]
    provisional: list[Note]
    """Why it may not hold on a real model. Empty if nothing was simulated."""


def candidates(study: Study, cases: Sequence[Case], own: Sequence[Strategy] = ()) -> list[Strategy]:
    """The baseline, our strategies, then the user's, at each budget that cuts something."""
    study.run(cases, [BASELINE])
    steps = [step for case in cases for step in study.trial(case, BASELINE).replay.steps]
    largest = max((step.tokens + step.reply_tokens for step in steps), default=0)
    budgets = [budget for budget in BUDGETS if budget < largest]
    found: list[Strategy] = [BASELINE]
    for name in STRATEGIES:
        found += _variants(create(name), budgets)
    for strategy in own:
        found += [strategy, *(_variants(strategy, budgets) if can_copy(strategy) else ())]
    unique: dict[object, Strategy] = {}
    for strategy in found:
        unique.setdefault(key_of(strategy), strategy)
    return list(unique.values())


def _variants(strategy: Strategy, budgets: Sequence[int]) -> Iterator[Strategy]:
    """At each budget, if it takes one: as it is, then with each value that a setting suggests."""
    settings, current = settings_for(strategy).values(), settings_of(strategy).items()
    limits = [{"max_tokens": b} for b in budgets] if takes(strategy, "max_tokens") else [{}]
    for limit in limits:
        suited = [s for s in settings if limit.get("max_tokens", s.tries_from) >= s.tries_from]
        for change in ({}, *({s.name: value} for s in suited for value in s.tries)):
            changes = limit | change
            with suppress(MemoireError):  # a user's class may refuse these values
                yield strategy if changes.items() <= current else create(strategy, **changes)


def advise(
    study: Study, cases: Sequence[Case], swept: Sequence[Strategy], tariff: Tariff, keep: float
) -> Advice:
    """From a study that has run the candidates, the baseline first."""
    sweep = [figures(study, cases, strategy, tariff) for strategy in swept]
    full, possible = sweep[0], [row for row in sweep if not row.overflowing]
    # With no probe, only a setting that forgets nothing is known to keep enough.
    enough = [r for r in possible if r.probes_kept >= keep * r.probes - 1e-9]
    enough = [row for row in enough if row.probes or row is full]
    best = min(enough, key=lambda row: (row.spent, -row.probes_kept), default=None)
    within = share_within(study, cases, USUAL_BUDGET)
    if len(cases) > 1 and within >= NEARLY_ALL and full in enough:
        reasons = [Note("full_is_enough", share=within, budget=USUAL_BUDGET)]
        if best and best is not full:
            reasons.append(Note("advice_small_saving", saving=1 - best.spent / full.spent))
        best = full
    else:
        reasons = _reasons(best, full, possible, keep)
    if best:
        reasons += [note for note in caveats(study, cases, [best]) if note.code == "kept_too_much"]
    if full.overflowing:
        reasons.append(Note("advice_full_overflows", window=tariff.window))
    if tariff.price is None:
        reasons.append(Note("advice_by_tokens"))
    rules = band_rule(best, tariff)
    if len(cases) == 1:
        rules += rules_for_one(sweep, best, turns_of(study, cases[0]))
    else:
        reasons += _where_it_cuts(study, cases, best.strategy, tariff) if best else []
        rules += rules_for_many(study, cases, swept, tariff)
    # A summary that lost may have lost only because it was the reader's.
    rivals = [row for row in sweep if best is None or row.spent <= best.spent]
    doubts = [note for note in caveats(study, cases, rivals) if note.code in _DOUBTS]
    return Advice(sweep, best, reasons, rules, doubts)


def _where_it_cuts(
    study: Study, cases: Sequence[Case], strategy: Strategy, tariff: Tariff
) -> list[Note]:
    """Short conversations keep everything, and can hide what the long ones lose."""
    cut = [c for c in cases if any(s.limited for s in study.trial(c, strategy).replay.steps)]
    share = figures(study, cut, strategy, tariff).evidence_kept if cut else None
    if share is None or len(cut) == len(cases):
        return []
    return [Note("advice_where_it_cuts", count=len(cut), share=share)]


def _reasons(best: Figures | None, full: Figures, rows: list[Figures], keep: float) -> list[Note]:
    if not full.probes:
        return [Note("advice_no_probes" if best else "advice_none_known")]
    if best is None:
        most = max((row.evidence_kept or 0 for row in rows), default=0)
        return [Note("advice_none", keep=keep, most=most)]
    reasons = [Note("advice_keeps", kept=best.probes_kept, total=best.probes, keep=keep)]
    if best.spent < full.spent:
        reasons.append(Note("advice_saves", saving=1 - best.spent / full.spent))
    if cheaper := [row.evidence_kept or 0 for row in rows if row.spent < best.spent]:
        reasons.append(Note("advice_cheaper_lose", most=max(cheaper)))
    return reasons
