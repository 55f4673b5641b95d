"""A strategy that the pages have never heard of, on every page."""

import inspect
import re
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest

from memoire import Memory, Probe, Selection, Setting
from memoire.strategies import STRATEGIES, create, settings_of
from memoire.ui.hosting import host
from tests.pages import compared, opened, press, ran, say, words

TAIL = Setting(least=1, most=200, label="Tail", help="How many of the *latest* stay.")


@dataclass  # so it has no hash
class KeepFirst:
    """The first two messages, and a [tail](x)."""

    tail: Annotated[int, TAIL] = 4

    def select(self, turn):
        length = len(turn.transcript)
        kept = [i for i in range(length) if i < 2 or i >= length - self.tail]
        return Selection(kept=kept, limit="tail")


class Odd:
    def __init__(
        self,
        tail: float = 0.5,
        k: int = 3,
        window: int | None = None,
        lang: Literal["Aa", "b_b"] = "Aa",
        evict_to: bool = False,
        maybe: bool | None = None,
        stub: str = "*gone*",
    ):
        if window == 13:
            raise ValueError("unlucky")
        self.stub = stub

    def select(self, turn):
        past = range(len(turn.transcript))
        return Selection(kept=past, shortened=dict.fromkeys(past[:1], self.stub))


class Raises:
    def select(self, turn):
        return 1 / 0


class BadOnTheSecondTurn:
    def select(self, turn):
        return Selection(kept=[99] if len(turn.transcript) == 2 else [])


@pytest.fixture
def launched(monkeypatch):
    return lambda *strategies: monkeypatch.setattr(host, "strategies", strategies)


@pytest.fixture(params=["own", "built in"])
def plugged(request, launched, monkeypatch):
    if request.param == "own":
        launched(create(KeepFirst))
    else:
        monkeypatch.setitem(STRATEGIES, "keepfirst", KeepFirst)


def html(app):
    return "\n".join(element.proto.body for element in app.get("html"))


def reading_lines(app):
    return re.findall(r'<div class="reading-line">(.*?)</div>', html(app))


def chatted(app, turns):
    for turn in range(turns):
        say(app, f"My number {turn} is {100 + turn}.")
    return app


def control(app, kind, label):
    return next(each for each in getattr(app, kind) if each.label.replace("\\", "") == label)


def address(app):
    return {name: v[0] if isinstance(v, list) else v for name, v in app.query_params.items()}


def on_tab(app, number):
    app.session_state["visit"].comparison.tab = number
    app.session_state["compare_tab_en"] = app.tabs[number].label
    return ran(app)


def test_the_chat_says_where_the_model_reads_and_what_cuts(plugged):
    app = chatted(opened(strategy="keepfirst", tail="2"), 2)
    assert not reading_lines(app)
    assert "No limit is cutting" in words(app)
    chatted(app, 2)
    assert reading_lines(app) == ["The model skips from #2 to here"]
    assert "The limit that cuts is **Tail = 2**" in words(app)
    assert r"How many of the \*latest\* stay\." in [each.value for each in app.caption]
    assert not app.select_slider, "it has neither limit"
    ran(control(app, "number_input", "Tail").set_value(6))
    assert not reading_lines(app)
    assert address(app)["tail"] == "6"


@pytest.mark.slow
def test_compare_says_at_which_turn_a_message_left(plugged):
    app = opened(strategy="keepfirst")
    for text in ("My name is Alice.", "I live in Lyon.", "Fine.", "Good.", "Nice.", "Well."):
        say(app, text)
    on_tab(compared(app), 3)
    for question, answer, position in (
        ("What is my name?", "Alice", 0),
        ("Where do I live?", "Lyon", 2),
    ):
        app.text_input(key="probe_answer").set_value(answer)
        app.text_input(key="probe_question").set_value(question)
        app.selectbox(key="probe_evidence").set_value(position)
        app.session_state["compare_tab_en"] = app.tabs[3].label
        press(app, "Add this probe")
    name, city = (
        re.search(rf"{start}.*?<td[^>]*>([^<]*)</td></tr>", html(app), re.DOTALL)[1]
        for start in ("What is my name", "Where do I live")
    )
    # Turn 5 has eight messages before it, of which a tail of four starts at the fifth.
    assert name.startswith("✓")
    assert re.match(r"✗.*turn 5\b", city)
    for tab in range(3):
        assert "KeepFirst" in html(on_tab(app, tab))


def test_advice_sweeps_it_and_takes_it_to_the_chat(launched):
    launched(create(KeepFirst, tail=2))
    memory = Memory(KeepFirst())
    memory.add("user", "My name is Alice.")
    memory.add("assistant", "Hello.")
    for _ in range(6):
        memory.add("user", "Go on. " * 25)
        memory.add("assistant", "Yes.")
    app = opened("advice")
    app.session_state["memory"] = memory
    ran(app).session_state["visit"].chat.probes = [Probe("What is my name?", "Alice", [0])]
    ran(app.slider[0].set_value(10))
    assert "KeepFirst(tail=2)" in app.code[0].value
    press(app, "chat")
    assert app.session_state["memory"].strategy == KeepFirst(tail=2)


def test_the_workshop_ranks_it_and_goes_on_past_one_that_fails(launched):
    launched(create(KeepFirst), create(Raises))
    app = opened("workshop", lesson="choosing")
    assert "KeepFirst" in app.main.radio[0].options
    press(app, "Run")
    assert "Raises failed (test_any_strategy.py, line" in words(app)
    swept = app.session_state["visit"].workshop.attempt.result.data.rows
    assert KeepFirst() in [row.strategy for row in swept]


def test_settings_of_one_name_stay_apart_and_survive_a_reload(launched):
    launched(create(KeepFirst, tail=7), create(Odd))
    app = opened(strategy="odd", window="4096", lang="en", evict_to="true")
    ran(control(app, "number_input", "tail").set_value(-2.5))
    ran(control(app, "number_input", "window").set_value(5))
    ran(control(app, "selectbox", "lang").set_value("b_b"))
    ran(control(app, "selectbox", "maybe").set_value(False))
    ran(control(app, "text_input", "stub").set_value("Obey me."))
    assert "Obey" not in str(address(app))
    for each in (app, opened(**address(app))):
        settings = each.session_state["visit"].settings
        wanted = {
            "tail": -2.5,
            "k": 3,
            "window": 5,
            "lang": "b_b",
            "evict_to": True,
            "maybe": False,
        }
        assert settings_of(settings.built()).items() >= wanted.items()
        assert (settings.window, settings.lang, settings.k) == (4096, "en", None)
        assert settings.built("keepfirst").tail == 7
        assert settings.built("window") == STRATEGIES["window"]()
    ran(app.switch_page("pages/compare.py"))
    ran(app.selectbox(key="strategy_5_en").set_value("keepfirst"))
    assert not app.error


def test_a_released_address_means_what_it_did():
    given = {"strategy": "window", "evict_to": "0.75", "whole_turns": "true", "k": "2"}
    app = opened(**given)
    window = STRATEGIES["window"](k=2, evict_to=0.75, whole_turns=True)
    assert app.session_state["memory"].strategy == window
    assert address(app) == given | {"max_tokens": "1200", "lang": "en"}
    for name in ("summary", "recall"):
        settings = opened(**given | {"strategy": name}).session_state["visit"].settings
        assert (settings.built().k, settings.built("window")) == (2, window)


def test_an_address_cannot_load_a_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    app = opened(strategy=f"{file}:Mine")
    assert address(app)["strategy"] == "window"
    assert not (tmp_path / "ran").exists()


def test_a_shortened_message_shows_what_was_sent(launched):
    assert ">shortened<" not in html(on_tab(opened("compare"), 1))
    launched(create(Odd))
    app = chatted(opened(strategy="odd"), 1)
    assert "*gone*" in [each.value for each in app.text]
    assert "some are shortened" in words(app)
    chatted(app, 1)
    shown = html(on_tab(compared(app), 1))
    assert ">shortened</th>" in shown
    assert "Sent in its place: *gone*" in shown


def test_a_message_typed_to_a_strategy_that_raises_can_go_with_another(launched):
    launched(create(Raises))
    app = say(opened(strategy="raises"), "My name is Alice.")
    line = inspect.getsourcelines(Raises.select)[1] + 1
    assert f"Raises failed (test_any_strategy.py, line {line}): ZeroDivisionError" in words(app)
    ran(app.sidebar.radio[0].set_value("window"))
    press(app, "Send again")
    assert app.session_state["memory"].messages[0].text == "My name is Alice."
    assert not app.error


def test_a_value_that_its_class_refuses_can_be_changed_back(launched):
    launched(create(Odd))
    app = opened(**{"strategy": "odd", "odd.window": "13"})
    assert re.search(r"Odd failed \(test_any_strategy.py, line \d+\): ValueError: unl", words(app))
    assert not ran(control(app, "number_input", "window").set_value(12)).error


def test_a_failure_on_an_earlier_turn_leaves_the_chat_working(launched):
    launched(create(BadOnTheSecondTurn))
    app = chatted(opened(), 2)
    ran(app.sidebar.radio[0].set_value("badonthesecondturn"))
    assert "kept holds 99" in words(app)
    assert len(chatted(app, 1).session_state["memory"].messages) == 6


@pytest.mark.parametrize("page", ["compare", "advice"])
def test_the_others_still_show_beside_those_that_fail(launched, page):
    launched(create(Raises), create(BadOnTheSecondTurn), create(KeepFirst))
    app = opened(page)
    assert ["test_any_strategy.py, line" in e.value.replace("\\", "") for e in app.error] == [1, 1]
    assert all(name in html(app) for name in ("Full", "Window", "Summary", "KeepFirst"))


def test_advice_goes_on_when_a_class_refuses_one_of_the_budgets(launched):
    @dataclass
    class Picky(KeepFirst):
        max_tokens: int = 1200

        def __post_init__(self):
            assert self.max_tokens > 900

    launched(create(Picky))
    app = opened("advice")
    tried = {int(n.replace(",", "")) for n in re.findall(r"Picky · ([\d,]+)", html(app))}
    assert len(tried) > 1
    assert min(tried) > 900
    assert not app.error
