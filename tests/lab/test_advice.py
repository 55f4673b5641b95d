import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from memoire import (
    Conversation,
    Full,
    Memory,
    Message,
    OpenAIModel,
    Probe,
    Prune,
    Reader,
    Recall,
    Summary,
    Window,
    advise,
    compare,
    count_tokens,
    example,
)
from memoire.lab.bill import Tariff
from memoire.lab.goal import Goal, saving
from memoire.lab.probes import Case
from memoire.lab.program import program
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from memoire.lab.search import budgets, search
from memoire.lab.snippet import snippet
from tests.fakes import chatter, codes
from tests.lab.probes.test_tool_calls import booking
from tests.lab.test_replay import tariff
from tests.recording_server import as_json

UNCACHED = Tariff.of("gpt-4o", cache=False)


def reported(cases, strategies, rates, keep=0.9, min_saving=0.1, study=None):
    study = study or Replayer(Setup(Reader()))
    study.run(cases, strategies)
    report = study.report("", cases, strategies, rates)
    return replace(report, goal=Goal(keep, min_saving), searched=True)


def searched(conversations, keep=0.9, rates=None, min_saving=0.1, system=""):
    study, cases = Replayer(Setup(Reader(), system=system)), [*map(Case.of, conversations)]
    rates = rates or Tariff.of("gpt-4o-mini")
    found = search(study, cases, rates, Goal(keep, min_saving))
    return reported(cases, found, rates, keep, min_saving, study)


def advised(*arguments, **options):
    return searched(*arguments, **options).verdict


def unfindable(count):
    """Only the first message answers, and it shares nothing with its question."""
    messages = [Message("assistant", "zzz qqq " * 150), *chatter(count, words=50)]
    return Conversation("", messages, [Probe("Well?", "xyzzy", [0])])


@pytest.mark.parametrize("keep", [0, 0.5, 1])
def test_the_advice_is_the_cheapest_setting_that_keeps_the_share(keep):
    advice = searched([example("support", "fr")], keep, min_saving=0)
    assert advice.verdict.best.evidence_kept >= keep
    cheaper = [row for row in advice.rows if row.cost < advice.verdict.best.cost]
    assert cheaper and not any(map(advice.goal.allows, cheaper))


def test_it_says_when_no_setting_will_do():
    advice = advised([unfindable(60)], rates=tariff(window=2000))
    assert advice.best is None
    assert advice.decision.code == "decision_none"
    assert codes(advice.reasons) == ["advice_none", "advice_full_overflows"]


def test_a_bill_that_disagrees_with_a_rule_is_said_to():
    advice = searched([unfindable(60)], rates=tariff(0.01, window=100_000))
    assert advice.verdict.best.strategy == Full()
    against = codes(rule.said for rule in advice.rules if rule.agrees is False)
    assert against == ["rule_full", "rule_summary"]


def test_full_is_enough_when_nearly_all_fit():
    short = [Conversation("", chatter(8, seed=seed)) for seed in range(39)]
    advice = advised([*short, example("trip", "en")])
    assert (advice.best.strategy, advice.reasons[0].code) == (Full(), "full_is_enough")
    assert advice.best.cost_per_1000 == pytest.approx(advice.best.cost * 25)
    assert advice.best.median_peak <= advice.best.p95_peak < advice.best.peak_tokens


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
    advice = searched([*short, example("trip", "en")], keep=0.5, rates=UNCACHED, min_saving=0)
    rules = {rule.said.code: rule for rule in advice.rules}
    assert "over the one conversation that long" in rules["rule_full"].said
    assert rules["rule_summary"].agrees is None
    assert "advice_where_it_cuts" in codes(advice.verdict.reasons)


def test_a_rule_is_not_borne_out_by_a_setting_that_keeps_nothing_or_by_an_empty_window():
    advice = searched([unfindable(60)], keep=0, rates=Tariff.of("gpt-4.1", cache=False))
    assert advice.verdict.best.probes_kept == 0
    assert [rule.agrees for rule in advice.rules] == [None, False, False]
    short = searched([Conversation("", chatter(4, seed=seed)) for seed in range(3)])
    assert {rule.verdict for rule in short.rules} == {"rule_untested"}


def test_budgets_are_round_and_start_above_the_system_prompt():
    system = "and " * 1255
    advice = searched([example("trip", "en")], 0.5, Tariff.of("gpt-4o", cache=False), system=system)
    tried = [row.strategy.max_tokens for row in advice.rows[1:]]
    assert min(tried) > count_tokens(system) + 200
    assert {budget % 100 for budget in tried} == {0}
    assert all(row.probes_kept for row in advice.rows if isinstance(row.strategy, Recall))


@pytest.mark.slow
@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("keep", [0.5, 1])
def test_the_search_finds_nearly_what_trying_every_budget_would(cache, keep):
    rates, goal = Tariff.of("gpt-4o-mini", cache), Goal(keep, 0)
    study, cases = Replayer(Setup(Reader())), [Case.of(example("support", "en"))]
    swept = search(study, cases, rates, goal)
    ladder = budgets(study.row(cases, Full(), rates))
    every = [Full(), *(kind(max_tokens=b) for kind in (Window, Summary, Recall) for b in ladder)]
    study.run(cases, every)
    found, best = (
        reported(cases, tried, rates, keep, 0, study).verdict.best for tried in (swept, every)
    )
    assert found.cost <= 1.05 * best.cost
    assert len(swept) < len(every) * 0.7


def with_task(talk):
    return Conversation("", [Message("user", "I need a room in Lyon."), *talk.messages])


def test_a_setting_that_harms_more_than_two_conversations_in_a_hundred_is_never_advised():
    rates, cheap = UNCACHED, Window(max_tokens=700, keep_first=1)
    study = Replayer(Setup(Reader()))
    safe, harmed = (
        [Case.of(with_task(booking(True))) for _ in range(49)],
        [Case.of(with_task(booking())) for _ in "ab"],
    )
    study.run([*safe, *harmed], [Full(), cheap])

    report = reported([*safe, harmed[0]], [Full(), cheap], rates, keep=0, study=study)
    advice = report.verdict
    assert advice.best.strategy == cheap
    assert f"{saving(advice.best, report.full):.0%} less" in advice.decision
    assert "in 1 of 50 conversations" in advice.decision
    assert "necessary for a right call, not sufficient" in " ".join(advice.reasons)

    advice = reported([*safe, *harmed], [Full(), cheap], rates, keep=0, study=study).verdict
    assert (advice.best.strategy, advice.examined.strategy) == (Full(), cheap)
    assert "in 2 of 51 conversations" in " ".join(advice.reasons)


def test_references_do_not_hide_the_loss_of_the_files_own_probes():
    talk = with_task(booking(late=True))
    case = Case.of(Conversation("", talk.messages, [Probe("How did I greet?", "Hello", [1])]))
    study, cheap = Replayer(Setup(Reader())), Window(max_tokens=300, keep_first=1)
    study.run([case], [Full(), cheap])
    row = study.row([case], cheap, Tariff.of("gpt-4o"))
    assert row.evidence_kept >= 0.5 and not row.harmed
    assert not Goal(keep=0.5).allows(row)


def test_forgetting_is_advised_only_if_it_saves_enough():
    move = [example("move", "fr")]
    advice = searched(move, keep=0.2, min_saving=0)
    assert advice.verdict.decision.startswith("Use ")
    assert advice.verdict.decision.translated("fr").startswith("Choisissez ")
    stricter = advised(move, keep=0.2, min_saving=saving(advice.verdict.best, advice.full) + 0.01)
    assert stricter.best.strategy == Full()
    assert f"would save {saving(advice.verdict.best, advice.full):.1%}" in stricter.decision


def test_the_cache_is_praised_only_when_it_makes_the_bill_cheap():
    talks = [unfindable(60)]
    assert "the cache makes it cheap" in advised(talks, rates=Tariff.of("gpt-5.6-luna")).decision
    assert "cache" not in advised(talks, rates=Tariff.of("gpt-5.6-luna", cache=False)).decision
    assert "turn on" in advised(talks, rates=Tariff.of("claude-sonnet-4-5")).decision


def test_questions_longer_than_the_advised_budget_are_marked():
    long = [Message("user", "and " * 900), Message("assistant", "Ok.")]
    talk = Conversation("", [*long, *chatter(80, words=60)], [Probe("Well?", "Ok", [1])])
    advice = advised([talk], keep=0, rates=UNCACHED)
    assert advice.best.strategy.max_tokens < 900
    assert "questions_over_budget" in codes(advice.reasons)


def test_when_everything_overflows_a_setting_that_fits_is_advised_whatever_it_saves():
    advice = advised([example("trip", "en")], 1, tariff(0.01, window=1500), min_saving=1)
    assert advice.decision.code == "decision_must_cut"
    assert advice.best.peak_tokens <= 1500


def test_an_agent_that_should_keep_everything_is_told_what_a_cap_would_cost():
    study, cases = Replayer(Setup(Reader())), [Case.of(example("agent", "en"))]
    swept = [Full(), Window(max_tokens=1000), Prune(max_tokens=1400), Prune(max_tokens=1200)]
    study.run(cases, swept)
    advice = reported(cases, swept, Tariff.of("gpt-5.6-luna"), study=study).verdict
    assert (advice.best.strategy, advice.examined.strategy) == (Full(), swept[-1])
    (cap,) = [note for note in advice.reasons if note.code == "advice_cap"]
    assert f"{advice.examined.peak_tokens:,} tokens at most" in cap


@pytest.mark.parametrize("topic", ["trip", "agent"])
def test_prune_is_searched_only_where_tools_are_called(topic):
    kinds = {type(row.strategy) for row in searched([example(topic, "en")]).rows}
    assert (Prune in kinds) == (topic == "agent")


@pytest.mark.parametrize(
    ("schemas", "strategy"), [(True, Window(k=4)), (False, Window(k=4)), (True, Prune(k=3))]
)
def test_the_python_for_an_agent_is_a_tool_loop_whose_replay_gives_its_requests(
    schemas, strategy, server
):
    tools = [{"type": "function", "function": {"name": "book", "description": 'It\'s """ odd'}}]
    model = OpenAIModel("gpt-4o", base_url=server.url, api_key="sk-secret")
    setup = Setup(model, None, "Be 'brief'.", tools=tools if schemas else None)
    code, names = program(strategy, setup, [Case.of(booking())]), {}
    call = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    server.queue(as_json({"choices": [{"index": 0, "message": message}]}), "Booked.")
    exec(code, names)
    names["ask"]("And another?")

    assert "sk-secret" not in code
    assert "Assistant" not in code
    bodies = [request.body for request in server.requests]
    assert [message["role"] for message in bodies[1]["messages"]][-2:] == ["assistant", "tool"]
    assert [tool["function"]["name"] for tool in bodies[0]["tools"]] == ["book"]
    sent = sum(count_tokens(b["messages"], model="gpt-4o", tools=b["tools"]) for b in bodies)
    talk = Conversation("", names["memory"].messages)
    options = {"system": setup.system, "tools": names["TOOLS"], "price_as": "gpt-4o"}
    row = compare(talk, strategy, **options).rows[0]
    assert (row.requests, row.input_tokens) == (3, sent)


def test_a_setting_that_cuts_nothing_is_not_said_to_lose_too_much():
    study, cases = Replayer(Setup(Reader())), [Case.of(example("trip", "en"))]
    study.run(cases, swept := [Full(), Window(max_tokens=60_000)])
    said = reported(
        cases, swept, Tariff.of("gpt-4o-mini"), study=study
    ).verdict.decision.translated("en")
    assert "too little to cut" in said


def test_a_small_share_of_the_window_does_not_read_as_nothing():
    advice = searched([example("move", "en")], rates=tariff(window=1_000_000))
    assert re.search(r"peaks at 0\.0*[1-9]%", advice.rules[0].said.translated("en"))


def test_the_share_shown_is_of_probes_that_the_choice_never_saw():
    report = searched([example("move", "en")], rates=UNCACHED)
    best, [case] = report.verdict.best, report.cases
    kept = sum(best.replays[0].outcomes[probe].kept for probe in case.held_out)
    assert best.held_out == (kept, len(case.held_out))
    assert best.chosen_on.total == len(case.tested) - len(case.held_out)
    assert f"{kept} of {len(case.held_out)}" in report.verdict.decision


def test_too_few_probes_support_no_forgetting_and_it_says_how_many_would():
    talk = Conversation("", chatter(80, words=60), [Probe("Last?", "#79#", [79])])
    advice = advised([talk], rates=UNCACHED)
    assert advice.best.strategy == Full() and "too few" in advice.decision
    assert "advice_more_probes" in codes(advice.reasons)


@pytest.mark.parametrize("topic", ["trip", "support", "move", "agent"])
def test_even_with_nothing_to_keep_the_model_sees_the_last_exchange(topic):
    talk = example(topic, "en")
    strategy = advised([talk], keep=0, rates=UNCACHED, min_saving=0).best.strategy
    [row] = compare(talk, [strategy]).rows[-1:]
    assert row.last_exchange >= 0.95


def test_the_task_stays_when_an_agents_observations_are_user_messages():
    task = Message("user", "Mend the parser, so that dates in two-digit years are read.")
    messages = [Message("system", "Answer with one bash command."), task]
    for n in range(25):
        output = f"<returncode>0</returncode>\n<output>\n{f'line {n} of the file ' * 60}\n</output>"
        messages += [Message("assistant", f"```bash\ncat f{n}.py\n```"), Message("user", output)]
    messages.append(Message("assistant", "Done."))
    advice = advised([Conversation("", messages)], keep=0, rates=UNCACHED)
    memory = Memory(advice.best.strategy)
    memory.extend(messages[1:])
    assert advice.best.strategy != Full()
    assert task.text in str(memory.context("<returncode>0</returncode>").messages)


@pytest.mark.parametrize("no_cache", [False, True])
@pytest.mark.parametrize("topic", ["move", "agent"])
def test_compare_gives_the_verdict_of_advice(topic, no_cache):
    talk = example(topic, "fr")
    compared, advice = compare(talk, no_cache=no_cache), advise(talk, no_cache=no_cache)
    assert compared.strategy == advice.strategy
    assert compared.to_json()["decision"] == advice.to_json()["decision"]


def test_the_figures_are_the_same_on_any_executor():
    talks = [example("move", "en"), example("trip", "fr")]
    with ThreadPoolExecutor(3) as threads:
        assert advise(talks, executor=threads).to_json() == advise(talks).to_json()


def test_an_answer_that_is_not_in_its_evidence_is_told_of():
    talk = Conversation("", chatter(10), [Probe("Who?", "Alice", [0])])
    assert "answers_not_in_evidence" in codes(compare(talk, "full").report.caveats)


def test_a_rule_about_twenty_turns_is_not_tested_on_eight():
    rules = searched([Conversation("", example("move", "en").messages[:16])]).rules
    assert [rule.agrees for rule in rules if rule.said.code != "rule_full"].count(True) == 0
