"""A room: who may do what, its limits, and an hour in it through the page."""

import pytest

from memoire import Full, MemoireError, Recall, Summary, Window, compare
from memoire.lab.probes.judge import holds
from memoire.workshop import room as rooms
from memoire.workshop.challenge import conversation, final_questions, scored
from memoire.workshop.room import CHALLENGE, find_room, open_room
from tests.browser import App, Tab, expect
from tests.pages import opened, press, ran, words


@pytest.fixture(autouse=True)
def no_rooms(monkeypatch):
    monkeypatch.setattr(rooms, "_rooms", {})


@pytest.fixture
def room():
    room = open_room("trainer", "en")
    room.join("ana", "Ana")
    return room


def refused(action, *arguments):
    with pytest.raises(MemoireError) as error:
        action(*arguments)
    return error.value.code


def test_only_the_trainer_leads(room):
    for action, *arguments in [
        (room.reveal, CHALLENGE),
        (room.reset, CHALLENGE),
        (room.remove, "Ana"),
        (room.lead, CHALLENGE, "queue"),
        (room.close,),
    ]:
        assert refused(action, "ana", *arguments) == "trainer_only"
    assert room.is_open and not room.revealed and room.member("ana")


def test_a_code_is_read_as_people_type_it_until_the_room_closes_or_expires(room):
    assert find_room(f" {room.code[:3].lower()}-{room.code[3:]} ") is room
    other = open_room("other", "fr")
    other.opened -= rooms.HOURS * 3600
    room.close("trainer")
    assert {refused(find_room, code) for code in (room.code, other.code, "")} == {"room_unknown"}
    assert refused(room.attempt, "ana", Full()) == "room_unknown"


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        (" aNA ", "nickname_taken"),
        ("A\u200bna", "nickname_taken"),
        ("\u202e ", "nickname_length"),
        ("x" * 21, "nickname_length"),
    ],
)
def test_a_nickname_is_visible_short_and_ones_own(room, typed, code):
    assert refused(room.join, "bob", typed) == code


def test_each_limit_refuses_and_loses_nothing(room, monkeypatch):
    monkeypatch.setattr(rooms, "MOST_TRIES", 2)
    for n in range(1, rooms.MOST_MEMBERS):
        room.join(f"seat {n}", f"Learner {n}")
    assert refused(room.join, "late", "Late") == "room_full"
    for k in (2, 4, 2):
        room.attempt("ana", Window(k=k))
    assert refused(room.attempt, "ana", Full()) == "no_more_tries"
    assert len(room.member("ana").tries) == 2
    for n in range(1, rooms.MOST_ROOMS):
        open_room(f"trainer {n}", "en")
    assert refused(open_room, "late", "en") == "too_many_rooms"
    assert open_room("trainer", "en") is room


def test_nothing_changes_once_it_is_revealed(room):
    room.predict("ana", "queue a", "line_1")
    room.reveal("trainer", "queue a")
    room.reveal("trainer", CHALLENGE)
    room.predict("ana", "queue a", "no_line")
    assert room.tally("queue a") == {"line_1": 1}
    assert refused(room.attempt, "ana", Full()) == "challenge_over"
    room.reset("trainer", "queue")
    assert not room.tally("queue a") and room.revealed == {CHALLENGE}


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_practice_winner_loses_on_the_final_questions(language):
    talk = conversation(language)
    assert all(
        holds(talk.messages[p.evidence[0]].text, p.answer) for p in final_questions(language)
    )
    tight, ample = (scored(s, language) for s in (Recall(max_tokens=300), Summary()))
    assert tight.rank() < ample.rank() and ample.rank(final=True) < tight.rank(final=True)
    [row] = compare(talk, Summary()).rows
    assert (ample.cost, sum(ample.seen)) == (row.cost_per_1000, row.probes_kept)


def shown(app):
    return words(app) + "".join(each.proto.body for each in app.get("html"))


def test_an_unknown_code_says_so_and_the_lessons_work():
    app = opened("workshop", room="nope")
    assert "No room is open with the code “NOPE”" in app.warning[0].value
    assert press(app, "Run the experiment").info


def test_an_hour_in_a_room():
    trainer = press(opened("workshop"), "Open a room")
    [room] = rooms._rooms.values()
    learner = opened("workshop", room=room.code)
    learner.text_input("nickname").set_value("<b>*Zoé*")
    press(learner, "Join")
    assert "&lt;b&gt;*Zoé*" in shown(ran(trainer))

    ran(trainer.radio("lesson_en").set_value("queue"))
    ran(ran(learner).radio("queue_prediction_en").set_value("line_1"))
    assert "1 of 1 has predicted" in words(ran(trainer)) and not trainer.get("progress")
    assert not [b for b in learner.button if b.label in ("Reveal", "Close it for everyone")]
    assert any("**1**" in bar.proto.text for bar in press(trainer, "Reveal").get("progress"))
    press(trainer, "Erase everyone")
    assert "0 of 1" in words(trainer) and ran(learner).radio("queue_prediction_en").value is None

    ran(trainer.button_group("stage_en").set_value(CHALLENGE))
    press(ran(learner), "Try it")
    secret = final_questions("en")[0].question
    assert "keeps 0 of 12" in words(learner) and secret not in shown(learner) + shown(ran(trainer))
    assert "1. &lt;b&gt;*Zoé*" in shown(trainer)
    press(trainer, "End it")
    assert secret in shown(ran(learner)) and "Final facts" in shown(learner)

    room.remove(trainer.session_state["visit"].workshop.seat, "<b>*Zoé*")
    assert "has removed your nickname" in words(ran(learner))
    press(trainer, "Close it for everyone")
    assert "No room is open" in words(ran(learner))


def test_a_reload_keeps_each_role_and_the_screens_follow_by_themselves(browser):
    with App() as app, Tab(browser, f"{app.url}/workshop", width=1280, height=720) as trainer:
        trainer.unfold("Room")
        trainer.click("Open a room")
        expect(trainer.main.get_by_role("img", name="QR code")).to_be_in_viewport(ratio=1)
        link = trainer.main.get_by_test_id("stCode").inner_text().strip()
        with Tab(browser, link, width=390, height=800) as learner:
            learner.fill("Nickname", "Ana")
            expect(trainer.main.locator(".chip")).to_have_text("Ana")
            for tab in (trainer, learner):
                tab.page.reload()
            expect(learner.main).to_contain_text("as Ana")
            trainer.main.get_by_text("Challenge").click()
            learner.click("Try it")
            expect(trainer.main.get_by_role("rowheader")).to_have_text("1. Ana")
            trainer.click("End it")
            expect(learner.main).to_contain_text("overfitting")
        assert "Traceback" not in app.log
