import json

import pytest

from memoire import (
    Conversation,
    Full,
    Message,
    Probe,
    Prune,
    Reader,
    Selection,
    Summary,
    Window,
    compare,
)
from memoire.lab import probes
from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from tests.fakes import chatter


def step(arguments, result="Done.", name="book"):
    call = {"id": "c1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        Message("assistant", None, tool_calls=[call]),
        Message("tool", result, tool_call_id="c1"),
    ]


def booking(late=False):
    """The id is given at the start or, if `late`, just before the call that uses it."""
    given = "It is for ZX-4471."
    messages = [Message("user", f"Hello. {'' if late else given}"), Message("assistant", "Noted.")]
    messages += [*chatter(10, words=120), Message("user", f"Book it. {given if late else ''}")]
    return Conversation("", [*messages, *step({"id": "ZX-4471"}), Message("assistant", "Booked.")])


def outcomes(conversation, strategy, model=None, system=""):
    study, case = Replayer(Setup(model or Reader(), system=system)), Case.of(conversation)
    study.run([case], [strategy])
    return [
        study.get(case, strategy).outcomes[probe] for probe in case.probes if probe.origin != "task"
    ]


class Writes:
    name = "writer"

    def __init__(self, summary):
        self.summary = summary

    def stream(self, request):
        yield self.summary


def test_only_what_came_from_the_user_or_a_result_is_a_probe():
    messages = [
        Message("user", "I am mia_li_3668."),
        *step({"user": "mia_li_3668", "address1": "x"}, '{"orders": ["AQLBTL"], "address1": 1}'),
        *step({"order": "AQLBTL", "new": "NEW-999", "address1": "x", "cabin": "economy"}),
    ]
    found = probes.needs(Conversation("", messages))[1:]
    assert [(p.question, p.answer, p.evidence, p.asked_at) for p in found] == [
        ("book", "mia_li_3668", (0,), 1),
        ("book", "AQLBTL", (2,), 3),
    ]


def test_references_are_used_beside_the_files_own_probes():
    talk = Conversation("", booking().messages, [Probe("Which id?", "ZX-4471", [0])])
    assert [probe.origin for probe in Case.of(talk).probes] == ["file", "task", "reference"]


def test_a_lost_reference_says_when_it_left():
    assert outcomes(booking(), Full())[0].kept
    (lost,) = outcomes(booking(), Window(k=2))
    assert not lost.kept
    assert lost.why == "It was last in message 1, which left the prompt at turn 3."


@pytest.mark.parametrize(("text", "kept"), [("id: zx-4471", True), ("id: ZX-44712", False)])
def test_a_reference_is_kept_wherever_the_request_holds_it(text, kept):
    class Shortening:
        def select(self, turn):
            end = len(turn.transcript)
            return Selection(kept=range(end), shortened={0: text} if end else {})

    assert outcomes(booking(), Shortening())[0].kept is kept
    assert outcomes(booking(), Summary(k=2), Writes(text))[0].kept is kept
    assert outcomes(booking(), Window(k=2), system=text)[0].kept is kept


def test_evidence_that_a_summary_quotes_is_kept_whatever_the_answer():
    told = "We moved the launch because of the strike."
    messages = [Message("user", told), Message("assistant", "Noted."), *chatter(10, words=120)]
    talk = Conversation("", messages, [Probe("Why the delay?", "industrial action", [0])])
    assert outcomes(talk, Summary(k=2), Writes(f"- user: {told}"))[0].kept
    assert not outcomes(talk, Summary(k=2), Writes("We moved the launch."))[0].kept


def test_the_interval_is_wilsons():
    assert probes.interval(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert probes.interval(0, 100) == pytest.approx((0, 0.037), abs=0.001)


LINE = 'return total * rate("euro")'
EDITS = [
    {"file_path": "a.py", "old_string": LINE, "new_string": "pass"},
    {"path": "a.py", "edits": [{"oldText": LINE, "newText": "pass"}]},
    {"command": "sed -i 's/return total \\* rate(\"euro\")/pass/' a.py"},
    {"code": f"text = text.replace('{LINE}', 'pass')"},
    {"input": f"*** Update File: a.py\n@@\n-{LINE}\n+pass"},
    {"diff": f"<<<<<<< SEARCH\n{LINE}\n=======\npass\n>>>>>>> REPLACE"},
]


class WithoutTheFile:
    def select(self, turn):
        shortened = {2: "[cleared] a.py"} if 2 in turn.steps else {}
        return Selection(kept=range(len(turn.transcript)), shortened=shortened)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("text", [f"def f():\n    {LINE}", json.dumps({"text": f"x\n{LINE}"})])
def test_an_edit_of_text_that_is_not_sent_is_harm(edit, text):
    messages = [Message("user", "Mend a.py, please."), *step({"path": "a.py"}, text, "read")]
    run = Conversation("", [*messages, *step(edit, name="edit"), Message("assistant", "Done.")])
    full, blind = compare(run, [Full(), WithoutTheFile()]).to_json()["strategies"]
    assert (full["edits"], full["blind_edits"], full["harmed"]) == (1, 0, 0)
    assert (blind["edits"], blind["blind_edits"], blind["harmed"]) == (1, 1, 1)


def test_a_lost_task_is_harm():
    steps = [m for _ in range(12) for m in step({}, "All is well. " * 40)]
    messages = [Message("user", "Translate the manual into Dutch."), *steps]
    messages += [Message("assistant", "Half way."), Message("user", "continue"), *step({})]
    strategies = [Window(max_tokens=600), Prune(max_tokens=600)]
    result = compare(Conversation("", [*messages, Message("assistant", "Done.")]), strategies)
    rows = result.to_json()["strategies"]
    assert [(row["tasks_lost"], row["harmed"]) for row in rows] == [(1, 1), (0, 0)]
