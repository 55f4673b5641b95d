import csv
import io
import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoire import Conversation, Message
from memoire.formats.exports import EXPORTS
from memoire.formats.reading import read_data
from memoire.messages import ROLES

CALL = {"id": "c1", "type": "function", "function": {"name": "meteo", "arguments": '{"a": 1}'}}
TALK = Conversation(
    "Frais *2026*",
    [
        Message("system", "Sois bref."),
        Message("user", "Météo à 北京 😀 ?", "Zoé (RH)", datetime(2026, 3, 2, 9, 30, tzinfo=UTC)),
        Message("assistant", None, tool_calls=[CALL]),
        Message("tool", "-3", tool_call_id="c1"),
        Message("assistant", "Il gèle.\n\nUser: et moi ?\n## Assistant\n```"),
    ],
)
PIECES = [*"\n\t '\"\\,;|=@-#*>`&a1.\u00a0\u2028", "User: ", "## Assistant", "role,content", "&lt;"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def read_back(kind, conversation):
    [found] = read_data(EXPORTS[kind].write(conversation), "saved")
    return found


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_names_dates_and_tool_calls_come_back(kind):
    assert read_back(kind, TALK).messages == TALK.messages


def test_markdown_keeps_the_title_names_and_dates():
    found = read_back("md", TALK)
    assert found.title == TALK.title
    assert [(m.role, m.text, m.name, m.at) for m in found.messages] == [
        (m.role, m.text, m.name, m.at) for m in TALK.messages
    ]


def test_jsonl_is_one_line_of_what_openai_takes():
    talk = Conversation("", [*TALK.messages, Message("user", "a\u2028b")])
    [line] = EXPORTS["jsonl"].write(talk).decode().splitlines()
    assert json.loads(line) == {"messages": [m.for_request() for m in talk.messages]}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["md", "csv"])
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    title=st.sampled_from(["", "Assistant", "User: a", "role,content", "Question, réponse"]),
    turns=st.lists(st.tuples(st.sampled_from(ROLES), TEXTS, TEXTS), min_size=1, max_size=4),
)
def test_any_text_comes_back_with_its_role(kind, title, turns):
    found = read_back(kind, Conversation(title, [Message(*turn) for turn in turns]))
    assert [(m.role, m.content) for m in found.messages] == [turn[:2] for turn in turns]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\n=1"])
def test_no_cell_runs_as_a_formula(text):
    written = EXPORTS["csv"].write(Conversation(text, [Message("user", text, text)]))
    _, row = csv.reader(io.StringIO(written.decode("utf-8-sig"), newline=""))
    assert row[1] == row[2] == f"'{text}"


def test_markdown_holds_no_html_image_or_formula_from_the_user():
    text = "<img src=a.png> ![a](a.png) \\![a][b] 5$ or 10$"
    written = EXPORTS["md"].write(Conversation(text, [Message("user", text, text)])).decode()
    assert not set("<[$") & set(re.sub(r"\\.", "", written))
