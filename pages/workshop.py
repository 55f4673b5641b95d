"""The Workshop: short lessons, each a prediction and a real experiment."""

import streamlit as st

from memoire.ui.widgets.frame import language_switch, open_page
from memoire.ui.widgets.model_picker import model_controls
from memoire.ui.workshop.challenge import challenge
from memoire.ui.workshop.lesson import conclusion, experiment, finding, introduction, lesson_picker
from memoire.ui.workshop.pictures import PICTURES
from memoire.ui.workshop.room import predictions, room_controls, room_of, stage_of
from memoire.workshop.room import CHALLENGE, LESSON

visit = open_page()
state = visit.workshop
room = room_of(state)

with st.sidebar:
    language_switch(visit)
    lesson = lesson_picker(state)
    room_controls(state, room)
    model_controls(visit, window=False)  # a lesson sets its own

with st.container(key="room", gap="xsmall"):
    stage = stage_of(state, room)

if room and stage == CHALLENGE:
    challenge(state, room)
elif stage == LESSON:
    setup = introduction(visit, lesson)
    if room:
        predictions(visit, room, lesson, setup)
    if result := experiment(visit, lesson, setup):
        finding(visit, result)
        PICTURES[lesson.key](setup, result)
        conclusion(visit, lesson, setup, result)
