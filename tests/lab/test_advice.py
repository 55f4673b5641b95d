import pytest

from memoire import Full, Message, OpenAIModel, Reader, Recall, Summary, Window
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.advice import advise, candidates
from memoire.lab.bill import Tariff
from memoire.lab.examples import example
from memoire.lab.snippet import snippet
from memoire.lab.study import Case, Study
from tests.fakes import chatter, codes
from tests.lab.test_replay import tariff


def advised(conversations, keep=0.9, rates=None):
    study, cases = Study(Reader()), [*map(Case.of, conversations)]
    swept = candidates(study, cases)
    study.run(cases, swept)
    return advise(study, cases, swept, rates or Tariff.of("gpt-4o-mini"), keep)


def unfindable(count):
    """Only the first message answers, and it shares nothing with its question."""
    messages = [Message("assistant", "zzz qqq " * 150), *chatter(count, words=50)]
    return Conversation("", messages, [Probe("Well?", "xyzzy", [0])])


@pytest.mark.parametrize("keep", [0, 0.5, 1])
def test_the_advice_is_the_cheapest_setting_that_keeps_the_share(keep):
    advice = advised([example("support", "fr")], keep)
    assert advice.best.evidence_kept >= keep
    assert all(row.evidence_kept < keep for row in advice.sweep if row.cost < advice.best.cost)


def test_it_says_when_no_setting_will_do():
    advice = advised([unfindable(60)], rates=tariff(window=2000))
    assert advice.best is None
    assert codes(advice.reasons) == ["advice_none", "advice_full_overflows"]


def test_a_bill_that_disagrees_with_a_rule_is_said_to():
    advice = advised([unfindable(60)], rates=tariff(0.01, window=100_000))
    assert advice.best.strategy == Full()
    against = codes(rule.said for rule in advice.rules if not rule.agrees)
    assert against == ["rule_long_needed", "rule_summary_due_costs"]


def test_full_is_enough_when_nearly_all_fit():
    short = [Conversation("", chatter(8, seed=seed)) for seed in range(39)]
    advice = advised([*short, example("trip", "en")])
    assert (advice.best.strategy, advice.reasons[0].code) == (Full(), "full_is_enough")
    assert advice.best.cost_per_1000 == pytest.approx(advice.best.cost * 25)
    assert advice.best.median_peak <= advice.best.p95_peak < advice.best.peak_tokens


def test_automatic_probes_make_the_advice_provisional():
    trip = example("trip", "en")
    assert "automatic_probes" in codes(advised([Conversation("", trip.messages)]).provisional)
    assert "automatic_probes" not in codes(advised([trip]).provisional)


@pytest.mark.parametrize(
    "strategy", [Full(), Window(max_tokens=4000, evict_to=0.75), Summary(k=4), Recall()], ids=repr
)
def test_the_python_runs_and_keeps_the_users_text_as_text(strategy, server):
    system = 'It\'s """odd\\\n\'); raise SystemExit #'
    for model in (None, OpenAIModel("it's", base_url=server.url, api_key="sk-secret")):
        code, names = snippet(strategy, system, model), {}
        exec(code, names)
        assert (names["memory"].strategy, names["memory"].system) == (strategy, system)
        assert "sk-secret" not in code
    assert server.requests[-1].body["model"] == "it's"


def test_over_many_a_rule_is_judged_on_the_conversations_that_it_applies_to():
    short = [Conversation("", chatter(8, seed=seed)) for seed in range(5)]
    advice = advised([*short, example("trip", "en")], keep=0.5)
    rules = {rule.said.code: rule.said.details for rule in advice.rules}
    assert rules["rule_many_full"]["count"] == 1
    assert "rule_many_summary_idle" in rules
    assert "advice_where_it_cuts" in codes(advice.reasons)
