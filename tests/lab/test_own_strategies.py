"""The lab with a user's strategies: plain objects that keep, shorten or fold as they like."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated

import pytest

from memoire import (
    Conversation,
    Full,
    Message,
    OpenAIModel,
    Probe,
    Reader,
    Selection,
    Setting,
    Window,
    count_tokens,
    example,
    fold,
)
from memoire.lab.bill import Tariff
from memoire.lab.caveats import caveats
from memoire.lab.curve import Curve
from memoire.lab.display import described, described_settings
from memoire.lab.goal import Goal
from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from memoire.lab.search import search
from memoire.models.call_cache import CallCache
from memoire.models.client import Client
from memoire.strategies import STRATEGIES, settings_of
from memoire.workshop import LESSONS
from memoire.workshop.lesson import Setup as LessonSetup
from tests.fakes import chatter, codes, replayed
from tests.lab.test_replay import studied, tariff


@dataclass  # it has no hash
class Ends:
    tail: Annotated[int, Setting(least=0, tries=(8,))] = 4

    def select(self, turn):
        end = len(turn.transcript)
        return Selection(kept=[i for i in range(end) if i < 2 or i >= end - self.tail])


@dataclass
class Latest:
    def select(self, turn):
        return Selection(kept=range(len(turn.transcript))[-2:])


class Clipped:
    def __init__(self, letters=20):
        self._letters = letters

    def select(self, turn):
        end = len(turn.transcript)
        older = {i: turn.transcript[i].text[: self._letters] for i in range(end - 2)}
        return Selection(kept=range(end), shortened=older)


class Folding:
    max_tokens = 600

    def select(self, turn):
        return fold(turn)


@pytest.mark.parametrize("strategy", [Ends(), Ends(0), Clipped(), Clipped(10_000), Folding()])
def test_the_bill_is_that_of_the_real_requests(strategy):
    contexts = []
    steps = replayed(strategy, chatter(40, words=40), (), contexts.append, system="Be brief.").steps
    requests = [context.messages for context in contexts]
    assert [step.tokens for step in steps] == [count_tokens(request) for request in requests]
    for step, before, now in zip(steps[1:], requests, requests[1:], strict=False):
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(before, now, strict=False))
        same = [message for message, _ in pairs] or [Message("system", "Be brief.")]
        assert step.repeated == count_tokens(same) - 3


def test_a_turn_is_limited_once_something_is_left_out_or_cut():
    def limited(strategy):
        return [step.limited for step in replayed(strategy, chatter(10)).steps]

    assert limited(Ends()) == [False, False, False, False, True]
    assert limited(Clipped()) == [False, False, True, True, True]
    assert not any(limited(Clipped(10_000)))


def test_a_message_leaves_when_it_is_last_sent_though_earlier_ones_stay():
    strategy, probes = Ends(), [Probe("What?", "x", [position]) for position in (0, 2, 5, 15)]
    study, case = studied(chatter(20), [strategy], probes)
    assert [outcome.why for outcome in study.get(case, strategy).outcomes.values()] == [
        "In the prompt, word for word.",
        "Message 3 left the window at turn 5.",
        "Message 6 left the window at turn 6.",
        "Message 16 left the window at turn 11.",
    ]


def test_a_shortened_message_counts_only_if_it_holds_the_answer():
    messages = [Message("user", "I am Alice, and I have long lived in Lyon."), *chatter(8)[1:]]
    strategy, probes = Clipped(), [Probe("Who?", "Alice", [0]), Probe("Where?", "Lyon", [0])]
    study, case = studied(messages, [strategy], probes)
    outcomes = study.get(case, strategy).outcomes
    found = [(outcomes[probe].kept, outcomes[probe].why.code) for probe in case.probes]
    assert found == [(True, "hit_shortened"), (False, "miss_shortened")]


@pytest.mark.usefixtures("any_summary")
def test_each_strategy_that_folds_is_forecast_and_is_billed_for_its_own_summaries(server):
    server.reply = lambda body: "and " * 300
    study = Replayer(
        Setup(Client(OpenAIModel("gpt-4o-mini", base_url=server.url), cache=CallCache()))
    )
    cases, both = [Case.of(example("trip", "en"))], [Folding(), Folding()]
    expected = study.forecast(cases, both, ask=False)
    study.run(cases, [Full(), *both])
    first, second = (study.row(cases, each, tariff()).summary_calls for each in both)
    assert first == second > 0
    assert len(expected) == len(server.requests) < first + second  # the same requests, made once
    written = [study.get(cases[0], each).summaries for each in (Full(), *both)]
    assert list(map(bool, written)) == [False, True, True]


@pytest.mark.parametrize("strategy", [Ends(), Clipped(), Folding()])
def test_the_sampled_curve_is_the_replays(strategy):
    messages = chatter(260, words=20)
    steps = replayed(strategy, messages).steps
    points = Curve(strategy, "", Reader()).points(messages)
    assert len(points) < len(steps)
    assert points == [(turn, steps[turn - 1].tokens) for turn, _ in points]


def test_the_sweep_reads_budgets_and_values_from_the_strategy():
    @dataclass
    class Budgeted(Ends):
        max_tokens: int = 510  # on no rung of the ladder

    own = [Ends(), Clipped(5), Folding(), Budgeted(tail=2)]
    cases = [Case.of(Conversation("", chatter(20, words=40)))]
    swept = search(Replayer(Setup(Reader())), cases, Tariff(None, None), Goal(), own)
    assert [each for each in swept if type(each) in (Clipped, Folding)] == own[1:3]
    assert [each.tail for each in swept if type(each) is Ends] == [4, 8]
    tried = [(each.max_tokens, each.tail) for each in swept if type(each) is Budgeted]
    assert tried[0] == (510, 2)
    assert {tail for budget, tail in tried if budget != 510} == {2, 8}


def test_a_strategy_that_passes_its_budget_is_not_taken_for_a_long_question():
    class Careless(Ends):
        max_tokens = 150

    strategy = Careless(20)
    study, case = studied(chatter(20), [strategy], [Probe("What?", "#0#", [0])])
    row = study.row([case], strategy, tariff())
    assert codes(caveats(row, [row])) == ["kept_too_much"]


def test_a_strategy_is_described_by_what_is_not_at_its_default():
    assert [described(each, "en") for each in (Ends(), Ends(6), Folding())] == [
        "Ends",
        "Ends · tail = 6",
        "Folding · 600 tokens",
    ]
    assert described(Window(evict_to=0.75), "en") == "Window · 1,200 tokens · evicts to 75%"
    assert described_settings("window", {"evict_to": "x"}, "en") == "Window · evict_to = 'x'"


@pytest.mark.parametrize("built_in", [False, True])
def test_the_choosing_lesson_can_choose_a_fifth_strategy(built_in, monkeypatch):
    if built_in:
        monkeypatch.setitem(STRATEGIES, "ends", Ends)
    lesson = LESSONS["choosing"]
    own = () if built_in else (Latest(),)
    setup = LessonSetup("en", Reader(), lesson.defaults() | {"keep": 0}, own)
    result = lesson.run(setup)
    assert lesson.predictions_for(setup)[-1] == ("ends" if built_in else "latest")
    assert any(type(row.strategy) in (Ends, Latest) for row in result.data.rows)
    assert result.settings == settings_of(result.data.verdict.best.strategy) | {
        "strategy": result.outcome
    }
    assert built_in or result.outcome == "latest"
