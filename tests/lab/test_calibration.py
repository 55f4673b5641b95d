"""Every strategy's bill is calibrated on the usage of the log."""

import pytest

from memoire import Conversation, advise, compare, read_conversations
from memoire.cli import main
from tests.fakes import chatter
from tests.lab.test_html import Page
from tests.logs import CLAUDE, RATIO, START, Session, save
from tests.pages import opened, ran, words


@pytest.fixture
def session():
    return Session().work(20)


def compared(tmp_path, session, strategies="full", **options):
    return compare(save(tmp_path / "a.jsonl", session.lines), strategies, **options).to_json()


def usages(session):
    replies = [line["message"] for line in session.lines if line["type"] == "assistant"]
    return list({message["id"]: message["usage"] for message in replies}.values())


def test_the_hidden_start_and_the_ratio_are_found_and_a_budget_stays_in_our_tokens(
    tmp_path, session
):
    found = compared(tmp_path, session, ["full", "prune:max_tokens=3000"])
    (fit,), (full, prune) = found["calibration"], found["strategies"]
    assert (fit["start"], fit["ratio"]) == pytest.approx((START, RATIO), rel=0.002)
    assert full["cost"] == pytest.approx(found["recorded"]["cost"], rel=0.002)
    assert START + 2000 < prune["peak_tokens"] <= START + RATIO * 3000
    assert not any("schemas" in note or "rough" in note for note in found["notes"])


def test_calls_with_no_usage_are_forecast(tmp_path, session):
    whole = compared(tmp_path, session)["recorded"]
    for line in session.lines[len(session.lines) // 2 :]:
        line["message"].pop("usage", None)
    found = compared(tmp_path, session)
    (full,) = found["strategies"]
    assert found["recorded"]["requests"] == 10 and "where you paid" not in found["decision"]
    assert full["input_tokens"] == pytest.approx(whole["input_tokens"], rel=0.002)
    assert full["cost"] == pytest.approx(whole["cost"], rel=0.03)


def test_the_logs_misses_apply_to_every_strategy(tmp_path):
    found = compared(tmp_path, Session().work(20, miss=True), ["full", "prune:max_tokens=5000"])
    assert all(row["cached_share"] < 0.1 for row in found["strategies"])


def test_a_wild_call_does_not_bend_the_fit(tmp_path, session):
    usages(session)[7]["input_tokens"] = 900_000
    found = compared(tmp_path, session)
    assert found["calibration"][0]["ratio"] == pytest.approx(RATIO, rel=0.002)
    assert any("left out of the fit" in note for note in found["assumptions"])


def test_a_poor_fit_is_said_to_be_rough(tmp_path, session):
    for usage in usages(session)[::2]:
        usage["input_tokens"] = 9000
    assert any("rough" in note for note in compared(tmp_path, session)["notes"])


def test_the_model_is_the_logs_unless_one_is_named(tmp_path, session):
    own, named = compared(tmp_path, session), compared(tmp_path, session, price_as="gpt-4o-mini")
    assert (own["priced_as"], named["priced_as"]) == (CLAUDE, "gpt-4o-mini")
    assert own["recorded"] == named["recorded"]
    assert named["strategies"][0]["cost"] < own["strategies"][0]["cost"] / 3


def test_a_request_that_went_through_does_not_overflow(tmp_path):
    session = Session().work(260)
    assert session.inputs[-1] > 200_000
    assert compared(tmp_path, session)["strategies"][0]["overflowing"] == 0


def test_as_recorded_is_the_first_row_of_the_command_and_the_report(tmp_path, session, capsys):
    log, report = save(tmp_path / "a.jsonl", session.lines), tmp_path / "a.html"
    for command in ("compare", "advise"):
        assert main([command, str(log), "--html", str(report)]) == 0
        for text in (capsys.readouterr().out, Page(report.read_text(encoding="utf-8")).text):
            assert text.index("you paid") < text.index("As recorded") < text.rindex("Full")
            assert "9,000 hidden tokens + 1.30" in text
        assert "recorded, and predicted" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["compare", "advice"])
def test_the_pages_open_on_what_was_paid(tmp_path, session, page):
    app, log = opened(page), save(tmp_path / "a.jsonl", session.lines)
    comparison = app.session_state["visit"].comparison
    comparison.load(list(read_conversations(log)), compared=True)
    paid = f"you paid ${compare(log, 'full').to_json()['recorded']['cost']:.2f} for 21 model calls"
    assert paid in words(ran(app)) and CLAUDE in words(app)
    table = next(each.proto.body for each in app.get("html") if "<table" in each.proto.body)
    assert table.index("As recorded") < table.index("Full")
    ran(next(each for each in app.toggle if "log's own" in each.label).set_value(False))
    assert paid in words(app) and "Priced as gpt-5.6-luna" in words(app)


@pytest.mark.parametrize("model", ["claude-sonnet-5-5", "global.anthropic.claude-sonnet-5-5"])
def test_claude_is_ranked_with_its_cache_on_and_the_code_turns_it_on(model):
    chat = Conversation("Long", chatter(60, words=100))
    found = advise(chat, price_as=model).to_json()
    assert found["recommended"]["cached_share"] > 0.8 and "cache_control" in found["python"]
    assert any("estimates" in note and "1.42" in note for note in found["assumptions"])
    assert "cache_control" not in compare(chat, "full", price_as=model, no_cache=True).python
