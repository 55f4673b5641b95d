"""The three rules of thumb, each checked against the measured bill."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memoire.errors import Note
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures, figures
from memoire.lab.study import Case, Study
from memoire.strategies import BASELINE, is_built_in
from memoire.strategies.base import Strategy

BAND = (0.15, 0.25)
"""The history's usual share of the model's window."""
FULL_TURNS, SUMMARY_TURNS = 10, 20
USUAL_BUDGET = 1200


@dataclass(frozen=True)
class Rule:
    said: Note
    agrees: bool


def turns_of(study: Study, case: Case) -> int:
    return len(study.trial(case, BASELINE).replay.steps)


def band_rule(best: Figures | None, tariff: Tariff) -> list[Rule]:
    if not (best and tariff.window):
        return []
    share = best.p95_peak / tariff.window
    place = "under" if share < BAND[0] else "within" if share <= BAND[1] else "over"
    return [Rule(Note(f"rule_band_{place}", share=share), place != "over")]


def rules_for_many(
    study: Study, cases: Sequence[Case], swept: Sequence[Strategy], tariff: Tariff
) -> list[Rule]:
    """Each rule is judged on the conversations that are long enough for it to apply."""
    rules = []
    for name, folds, turns in (("full", False, FULL_TURNS), ("summary", True, SUMMARY_TURNS)):
        long = [case for case in cases if turns_of(study, case) > turns]
        rows = (figures(study, long, each, tariff) for each in _usual_first(swept) if long)
        cutting = (row for row in rows if row.never_limited < 1)
        usual = next((row for row in cutting if bool(row.summary_calls) == folds), None)
        if usual and (whole := figures(study, long, BASELINE, tariff).spent):
            budget = _budget(usual.strategy)
            measures = {"count": len(long), "budget": budget, "ratio": usual.spent / whole}
            rules.append(Rule(Note(f"rule_many_{name}", **measures), usual.spent < whole))
        else:
            rules.append(Rule(Note(f"rule_many_{name}_idle"), True))
    return rules


def rules_for_one(sweep: list[Figures], best: Figures | None, turns: int) -> list[Rule]:
    full, rules = sweep[0], []
    if best:
        length = "long" if turns > FULL_TURNS else "short"
        verdict = "bounded" if best is not full else "full"
        if (length, verdict) == ("long", "full") and any(r.spent < full.spent for r in sweep):
            verdict = "needed" if full.probes else "unknown"
        agrees = (length == "long") == (verdict in ("bounded", "unknown"))
        rules.append(Rule(Note(f"rule_{length}_{verdict}", turns=turns), agrees))
    if folding := _usual_first(row.strategy for row in sweep if row.summary_calls):
        usual = next(row for row in sweep if row.strategy is folding[0])
        ratio, due = usual.spent / full.spent if full.spent else 1, turns > SUMMARY_TURNS
        code = f"rule_summary_{'due' if due else 'early'}_{'pays' if ratio < 1 else 'costs'}"
        said = Note(code, turns=turns, budget=_budget(usual.strategy), ratio=ratio)
        rules.append(Rule(said, due == (ratio < 1)))
    else:
        rules.append(Rule(Note("rule_summary_idle"), turns <= SUMMARY_TURNS))
    return rules


def _budget(strategy: Strategy) -> int:
    return getattr(strategy, "max_tokens", None) or 0


def _usual_first(strategies: Iterable[Strategy]) -> list[Strategy]:
    """Those that the rules speak of, from the one whose budget is nearest the usual one."""
    ours = [each for each in strategies if is_built_in(each) and _budget(each)]
    return sorted(ours, key=lambda each: abs(_budget(each) - USUAL_BUDGET))
