import json
from html.parser import HTMLParser

import pytest

from memoire import Conversation, MemoireError, Message, Window, advise, compare
from memoire.lab import display
from memoire.lab.html import Axis
from tests.fakes import chatter

MARKUP = '</style><script>alert(1)</script><img src="x.png">{{ 7 * 7 }}'
TOOLS = [{"type": "function", "function": {"name": "cancel", "parameters": {"type": "object"}}}]


def booking(title="Booking", tool="cancel"):
    """The order's number comes first, and a tool call uses it last."""
    function = {"name": tool, "arguments": json.dumps({"order": "ZX-44718"})}
    call = {"id": "c1", "type": "function", "function": function}
    messages = [Message("user", "My order is ZX-44718."), Message("assistant", "Noted.")]
    messages += [*chatter(40), Message("user", "Cancel it.")]
    messages += [Message("assistant", "", tool_calls=(call,))]
    messages += [Message("tool", "done", tool_call_id="c1"), Message("assistant", "Cancelled.")]
    return Conversation(title, messages)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html.partition("</head>")[2])
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += f" {data}"


def test_the_report_gives_the_decision_first_then_each_lost_reference():
    result = compare([booking(), booking("Other")], ["full", Window(k=4)], tools=TOOLS)
    page, found = Page(result.to_html()), result.to_json()
    parts = [found["decision"], "The figures", "rest on", "conversations under Window"]
    places = [page.text.index(" ".join(part.split())) for part in parts]
    assert places == sorted(places)
    task, lost = found["worst"][0]["lost"]
    assert task["why"] in page.text
    assert f"cancel, message 44 ZX-44718 {lost['why']}" in page.text
    assert all(" ".join(note.split()) in page.text for note in found["assumptions"])
    for row in found["strategies"]:
        assert display.dollars(row["cost_per_1000"], "en") in page.text
    assert {"svg", "polyline", "rect"} <= page.tags


@pytest.mark.parametrize("run", [compare, advise])
@pytest.mark.parametrize("language", ["en", "fr"])
def test_users_text_stays_text_and_nothing_is_loaded(run, language):
    chat = booking(f"{MARKUP} \ud83d\x1b", MARKUP)
    html = run(chat, [Window(k=4)], system=MARKUP).to_html(language)
    page = Page(html)
    assert MARKUP in page.text
    assert not page.tags & {"script", "img", "link", "a"}
    assert not page.attributes & {"src", "href", "style"}
    assert b"\x1b" not in html.encode()
    assert ("Les chiffres" in page.text) == (language == "fr")


def test_missing_schemas_are_said_before_the_figures():
    text = Page(compare(booking(), "full").to_html()).text
    assert text.index("schemas") < text.index("The figures")


def test_a_row_is_marked_with_the_limits_that_it_meets():
    long = Conversation("Long", [*chatter(2), Message("user", "word " * 9000), *chatter(2)[1:]])
    text = Page(compare(long, ["full", "window"], price_as="gpt-4").to_html()).text
    assert "Full Overflows the model's window of 8,192 tokens" in text
    assert text.count("1 call is over budget") == 1


@pytest.mark.parametrize("run", [compare, advise])
@pytest.mark.parametrize("count", [0, 1, 30])
def test_a_report_needs_no_price_no_probe_and_no_message(run, count):
    html = run(Conversation("", chatter(count)), price_as="unheard-of").to_html()
    assert "Tokens for one conversation" in Page(html).text


def test_an_unknown_language_is_named():
    with pytest.raises(MemoireError, match="'de'"):
        compare(booking(), "full").to_html("de")


@pytest.mark.parametrize("largest", [0, 0.0031, 1, 7.3, 40, 99_999])
def test_an_axis_holds_its_values_and_its_labels_differ(largest):
    axis = Axis.up_to(largest)
    labels = [format(tick, axis.format) for tick in axis.ticks]
    assert axis.at(largest) <= 100
    assert 2 <= len(set(labels)) == len(labels) <= 6


def test_nearly_all_never_reads_as_all():
    shares = [display.share(value, "en") for value in (0, 0.004, 0.5, 0.9993, 1)]
    assert shares == ["0%", "0.4%", "50%", "99.93%", "100%"]
