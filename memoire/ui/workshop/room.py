"""A room on the page: opening and joining it, the trainer's controls, and the tally."""

from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import urlsplit

import streamlit as st

from memoire.errors import MemoireError
from memoire.models.base import is_simulated
from memoire.ui.state.visit import Visit, tied
from memoire.ui.state.workshop import WorkshopState
from memoire.ui.widgets.text import escaped, language, t, told
from memoire.ui.workshop.lesson import prediction_word
from memoire.workshop import room as rooms
from memoire.workshop.lesson import Lesson, Setup
from memoire.workshop.room import CHALLENGE, INVITING, LESSON, STAGES, Room

PARAMETER = "room"
TRAINER_SECONDS, _LEARNER_SECONDS = 2, 4
_LOCAL = ("localhost", "127.0.0.1", "::1")


def act(state: WorkshopState, action: Callable[..., object], *arguments: object) -> None:
    """A click's action, done as this visitor. A refusal shows at the top of the page."""
    try:
        action(state.seat, *arguments)
    except MemoireError as error:
        state.refusal = error.note


def room_of(state: WorkshopState) -> Room | None:
    """The room that the address names. A learner follows the trainer from lesson to lesson."""
    state.room = st.query_params.get(PARAMETER, state.room)
    if not state.room:
        return None
    try:
        room = rooms.find_room(state.room)
    except MemoireError as error:
        state.refusal, state.room = error.note, ""
        return None
    if st.query_params.get(PARAMETER) != room.code:
        st.query_params[PARAMETER] = room.code
    for lesson, count in list(room.resets.items()):
        if state.resets.get((room.code, lesson), 0) != count:
            state.resets[room.code, lesson] = count
            state.attempts.pop(lesson, None)
    place = room.code, room.stage, room.lesson
    if place != state.followed:
        if state.followed is None or not room.is_trainer(state.seat):
            state.lesson = room.lesson or state.lesson
        state.followed = place
    return room


def room_controls(state: WorkshopState, room: Room | None) -> None:
    """In the sidebar."""

    def enter(code: str) -> None:
        state.room = st.query_params[PARAMETER] = code
        if not code:
            del st.query_params[PARAMETER]

    def open_one(seat: str) -> None:
        enter(rooms.open_room(seat, language()).code)

    with st.expander(t("room"), icon=":material/groups:", key="room_controls"):
        if room is None:
            st.button(t("room_open"), on_click=act, args=(state, open_one), width="stretch")
            st.text_input(
                t("room_code"),
                max_chars=20,
                key="room_code",
                on_change=lambda: enter(st.session_state["room_code"].strip()),
            )
        elif room.is_trainer(state.seat):
            _members(state, room)
            with st.popover(t("room_close"), icon=":material/logout:", width="stretch"):
                if st.button(t("room_close_for_all"), type="primary"):
                    act(state, room.close)
                    enter("")
                    st.rerun()
        else:
            st.button(t("room_leave"), on_click=enter, args=("",), width="stretch")
        limits = {"members": rooms.MOST_MEMBERS, "tries": rooms.MOST_TRIES, "hours": rooms.HOURS}
        st.caption(t("room_limits", rooms=rooms.MOST_ROOMS, **limits))


@st.fragment
def _members(state: WorkshopState, room: Room) -> None:
    """Its menu is filled when it opens, since learners come at any time."""
    menu = st.popover(
        t("room_remove"),
        icon=":material/person_remove:",
        width="stretch",
        key="members",
        on_change="rerun",
    )
    for member in room.members if menu.open else ():
        label, key = escaped(member.nickname), f"remove_{id(member)}"
        menu.button(
            label,
            key=key,
            icon=":material/close:",
            type="tertiary",
            on_click=act,
            args=(state, room.remove, member.nickname),
        )
    if not room.members:
        menu.caption(t("room_members", count=0))


def stage_of(state: WorkshopState, room: Room | None) -> str | None:
    """Draw what comes above the stage, and say which stage that is, if any is left to draw."""
    if refusal := state.refusal:
        state.refusal = None
        st.warning(told(refusal), icon=":material/groups:")
    else:
        st.empty()
    if room is None:
        return LESSON
    if room.is_trainer(state.seat):
        return _lead(state, room)
    _follow(state, room, _seen_by_learner(state, room))
    if (member := room.member(state.seat)) is None:
        _join(state, room)
        return None
    st.caption(
        f":material/groups: {t('room_you', room=room.code, nickname=escaped(member.nickname))}"
    )
    return CHALLENGE if room.stage == CHALLENGE else LESSON


def _lead(state: WorkshopState, room: Room) -> str | None:
    if room.lesson != state.lesson:  # choosing a lesson leads the room to it
        room.lead(state.seat, LESSON if room.lesson else room.stage, state.lesson)
    words = {stage: t(f"stage_{stage}") for stage in STAGES}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            t("room"),
            STAGES,
            format_func=words.__getitem__,
            required=True,
            label_visibility="collapsed",
            **tied("stage", room.stage, lambda stage: act(state, room.lead, stage, state.lesson)),
        )
        st.markdown(t("room_named", room=room.code))
    if room.stage == INVITING:
        _invitation(room)
        return None
    return room.stage


def _invitation(room: Room) -> None:
    import segno  # only a trainer needs it

    page = st.context.url or ""
    link = f"{page}?{PARAMETER}={room.code}&lang={room.language}"
    left, right = st.columns([2, 3], gap="medium")
    picture = segno.make(link, micro=False).png_data_uri(scale=10, border=3)
    left.html(f'<img class="qr" src="{picture}" alt="{escape(t("room_qr"))}">')
    with right:
        st.header(t("room_scan"), anchor=False)
        st.code(link, language=None, wrap_lines=True)
        if urlsplit(page).hostname in _LOCAL:
            st.warning(t("room_local"), icon=":material/wifi_off:")
        _arrivals(room)


@st.fragment(run_every=TRAINER_SECONDS)
def _arrivals(room: Room) -> None:
    chips = "".join(f'<span class="chip">{escape(each.nickname)}</span>' for each in room.members)
    count = t("room_members", count=len(room.members))
    st.html(f'<p><b>{count}</b></p><div class="chips">{chips}</div>')


def _join(state: WorkshopState, room: Room) -> None:
    st.header(t("room_join_title", room=room.code), anchor=False)
    if room.was_removed(state.seat):
        st.info(t("room_removed"))
    with st.form("join", border=False, width=420):
        st.text_input(t("nickname"), max_chars=rooms.LONGEST_NICKNAME, key="nickname")
        st.caption(t("help_nickname"))
        st.form_submit_button(
            t("room_join"),
            type="primary",
            on_click=lambda: act(state, room.join, st.session_state["nickname"]),
        )


def _seen_by_learner(state: WorkshopState, room: Room) -> object:
    place = room.stage, room.lesson, room.resets.total(), CHALLENGE in room.revealed
    return room.is_open, room.member(state.seat), place


@st.fragment(run_every=_LEARNER_SECONDS)
def _follow(state: WorkshopState, room: Room, drawn: object) -> None:
    """The page runs again only when the trainer has changed what this learner sees."""
    if _seen_by_learner(state, room) != drawn:
        st.rerun()


def predictions(visit: Visit, room: Room, lesson: Lesson[Any], setup: Setup) -> None:
    """A learner's goes to the room. The trainer sees how many have, and then what they chose."""
    state, attempt = visit.workshop, visit.workshop.attempt
    if not room.is_trainer(state.seat):
        if attempt.prediction and attempt.setup != setup:
            act(state, room.predict, state.experiment, attempt.prediction)
        return
    if attempt.started and (attempt.setup == setup or is_simulated(setup.model)):
        room.reveal(state.seat, state.experiment)

    def reveal() -> None:
        act(state, room.reveal, state.experiment)
        attempt.started = True

    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container():
            words = {each: prediction_word(each) for each in lesson.predictions_for(setup)}
            _tally(room, state.experiment, words)
        if state.experiment not in room.revealed:
            st.button(
                t("room_reveal"), type="primary", icon=":material/visibility:", on_click=reveal
            )
        reset_button(state, room, state.lesson)


def reset_button(state: WorkshopState, room: Room, lesson: str) -> None:
    with st.popover(
        t("room_reset"), icon=":material/restart_alt:", key=f"reset_{room.resets.total()}"
    ):
        st.button(t("room_reset_for_all"), on_click=act, args=(state, room.reset, lesson))


@st.fragment(run_every=TRAINER_SECONDS)
def _tally(room: Room, experiment: str, words: dict[str, str]) -> None:
    tally, members = room.tally(experiment), len(room.members)
    st.markdown(
        f":material/how_to_vote: **{t('room_predicted', count=tally.total(), total=members)}**"
    )
    if experiment in room.revealed and tally:
        for place, (choice, word) in zip(st.columns(len(words)), words.items(), strict=True):
            place.progress(tally[choice] / tally.total(), f"**{tally[choice]}** · {word}")
