import pytest

from memoire import Message
from memoire.lab.probes.reuses import MOST_ALSO, PROBES_PER_VALUE, Reuse, reuses


def chat(*texts):
    return [Message(("user", "assistant")[i % 2], text) for i, text in enumerate(texts)]


def tool_turn(result):
    call = {"id": "1", "function": {"name": "look_up", "arguments": "{}"}}
    return [
        Message("assistant", None, tool_calls=[call]),
        Message("tool", result, tool_call_id="1"),
    ]


@pytest.mark.parametrize(
    ("given", "reply", "answer"),
    [
        ("My order is #A-123.", "Order A-123 has left.", "A-123"),
        ("Mon budget : 1 800 €.", "Il reste 1,800 euros.", "1,800 euros"),
        ("I paid $30.", "You get 30 dollars back.", "30 dollars"),
        ("Write to Ana.B@example.org.", "Sent to ana.b@example.org.", "ana.b@example.org"),
        ("Je pars le 3 août.", "Départ le 03/08.", "03/08"),
        ("Come at 2:30 pm.", "See you at 14:30.", "14:30"),
        ("See report_v2.xlsx", "I read report_v2.xlsx.", "report_v2.xlsx"),
        ("It shows error 500.", "That was error 500.", "error 500"),
        ("J'habite à Saint-Étienne.", "Il pleut à Saint-Etienne.", "Saint-Etienne"),
        ("Je m'appelle hélène.", "Au revoir, Hélène.", "Hélène"),
        ("I moved to New York.", "It rains in New York.", "New York"),
        ("We have 14 seats.", "All 14 seats are paid.", "14 seats"),
    ],
)
def test_a_reused_value_is_probed_at_the_turn_that_needs_it(given, reply, answer):
    assert reuses(chat(given, "Noted.", "And then?", reply)) == [Reuse(answer, 0, 2, ())]


@pytest.mark.parametrize(
    ("given", "reply"),
    [
        ("Maybe I will. Great idea.", "Maybe I can. Great news."),
        ("1. Eggs\n2. Milk", "1. Eggs\n2. Milk"),
        ("It took 2 days.", "You have 2 options."),
        ("It costs 100 euros.", "Walk 100 metres."),
        ("## Getting Started Today", "**Getting Started Quickly**"),
        ("See you on Monday.", "It opens on Monday."),
        ("I need a refund.", "Click on Refund."),
        ("My order is A-123.", "Order B-123 has left."),
    ],
)
def test_a_coincidence_is_no_probe(given, reply):
    assert reuses(chat(given, "Noted.", "And then?", reply)) == []


def test_no_probe_when_the_turn_or_the_system_prompt_gives_the_value():
    start, reply = (
        chat("Order BK-48213.", "Noted.", "Well?"),
        Message("assistant", "BK-48213 left."),
    )
    assert reuses([*start, reply])
    assert not reuses([*start[:2], Message("user", "Where is 48213?"), reply])
    assert not reuses([*start, *tool_turn('{"id": "bk-48213"}'), reply])
    assert not reuses([Message("system", "The order is BK-48213."), *start, reply])


def test_an_earlier_tool_result_is_evidence():
    messages = [
        *chat("Track it."),
        *tool_turn('{"parcel":"ZX9981"}'),
        *chat("So?", "It is ZX9981."),
    ]
    assert reuses(messages) == [Reuse("ZX9981", 2, 3, ())]


def test_speakers_calling_each_other_are_no_probes():
    texts = ["Hi, I am Caroline, or Caro.", "Hello.", "Well?", "Thanks, Caroline! Bye, Caro!"]
    assert reuses(chat(*texts))
    assert not reuses([Message(m.role, m.content, name="Caroline") for m in chat(*texts)])


def test_a_value_in_every_reply_keeps_a_few_probes_and_its_longest_gap():
    said, silent = ["Go on.", "About A-123."], ["Go on.", "Fine."]
    messages = chat("It is A-123.", "Noted.", *said * 30, *silent * 5, *said * 30)
    found = reuses(messages)
    assert len(found) == PROBES_PER_VALUE
    assert Reuse("A-123", 0, 72, tuple(range(3, 62, 2))[-MOST_ALSO:]) in found


def test_a_conversation_with_no_exchange_has_no_probe():
    assert reuses([]) == reuses(chat("A-123")) == reuses([Message("assistant", "A-123")]) == []
