"""Probes can be read, corrected, struck out and written by a model, and the advice follows."""

import json

import pytest

from memoire import Conversation, advise, example, read_conversations
from memoire.cli import main
from memoire.formats import native
from memoire.lab.probes import Case
from memoire.lab.probes.sampling import sampled
from tests.pages import opened, press, ran, words
from tests.ui.compare.test_paid_runs import paid, tables  # noqa: F401

TALK = Conversation("Move", example("move", "en").messages)


def unfolded(app):
    app.session_state["read_probes"] = True
    return app


def on_advice():
    app = ran(unfolded(opened("advice")))
    comparison = app.session_state["visit"].comparison
    comparison.load([TALK], compared=True)
    ran(unfolded(app))
    return app, comparison.cases(None, "en")[0]


def choose(app, number):
    box = app.selectbox("probe_chosen")
    box.set_value(box.options[number])
    return unfolded(ran(unfolded(app)))


def writes(body):
    asked = json.loads(body["messages"][-1]["content"])
    good = [
        {"id": each["id"], "question": f"What came up, take {chr(945 + n)}?", "answer": answer}
        for n, each in enumerate(asked)
        for answer in [max(each["text"].split(), key=len)]
    ]
    bad = [good[0] | {"answer": "zebra"}, good[0] | {"id": 9999}, {"question": None}]
    return f'```json\n{json.dumps([*bad, *good])[:-1]}, {{"id": 3, "quest'


def test_a_probe_that_is_struck_out_no_longer_counts():
    app, case = on_advice()
    first, count, before = case.questions[0], len(case.questions), words(app)
    assert first.answer in tables(app)[0] and "held out" in tables(app)[0]
    ran(unfolded(press(choose(app, 0), "Strike it out")))
    assert first not in case.tested and len(case.questions) == count - 1
    assert words(app) != before and len(app.selectbox("probe_chosen").options) == count - 1
    assert len(case.with_questions().probes) == count - 1


def test_a_correction_takes_the_probes_place():
    app, case = on_advice()
    second, count = case.questions[1], len(case.questions)
    assert choose(app, 1).text_input("probe_answer").value == second.answer
    app.text_input("probe_question").set_value("When is <b>the</b> move?")
    ran(unfolded(press(unfolded(app), "Save the correction")))
    [probe] = case.conversation.probes
    assert (probe.answer, tuple(probe.evidence)) == (second.answer, second.evidence)
    assert len(case.questions) == count and "When is &lt;b&gt;the" in tables(app)[0]


def test_one_that_is_struck_out_stays_out_when_the_chat_goes_on():
    case = Case.of(Conversation("", TALK.messages[:-2]))
    again = [probe for probe in case.probes if probe in Case.of(TALK).probes]
    case.strike(again[0])
    assert set(Case.of(TALK).probes) - set(case.grown(TALK).probes) == {again[0]}


def test_a_model_writes_them_only_after_the_cost_is_shown(paid):  # noqa: F811
    paid.reply = writes
    app, case = on_advice()
    assert "automatic probes. About 2 calls" in words(app) and not paid.requests
    press(unfolded(app), "Write the probes")
    assert app.session_state["visit"].comparison.job.done.wait(60)
    ran(unfolded(app))
    assert len(paid.requests) == 2 and {probe.origin for probe in case.probes} == {"written"}
    assert "written by a model" in tables(app)[0] and "can write better" not in words(app)


def test_a_model_that_writes_nothing_usable_changes_nothing(paid):  # noqa: F811
    paid.reply = lambda body: "Sure! Here are some thoughts."
    app, case = on_advice()
    before = list(case.probes)
    press(unfolded(app), "Write the probes")
    assert app.session_state["visit"].comparison.job.done.wait(60)
    assert "wrote no probe" in ran(unfolded(app)).error[0].value and case.probes == before


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "talk.json").write_bytes(native.write(TALK))
    return path


def test_the_command_prints_them_in_a_file_that_gives_the_same_advice(file, capsysbinary):
    assert main(["probes", str(file)]) == 0
    before = advise(file, no_cache=True).to_json()
    file.write_bytes(capsysbinary.readouterr().out)
    assert read_conversations(file)[0].probes == sampled(TALK.messages)
    after = advise(file, no_cache=True).to_json()
    assert after["decision"] == before["decision"] and "evidence" not in str(after["notes"])


def test_the_command_has_a_model_write_them(file, server, capsysbinary):
    server.reply = writes
    assert main(["probes", str(file), "--model", "m", "--base-url", server.url, "--fresh"]) == 0
    probes = json.loads(capsysbinary.readouterr().out)["probes"]
    assert len(probes) > 15 and all("What came up" in probe["question"] for probe in probes)
