"""The Workshop: short lessons, each a prediction and a real experiment."""

import streamlit as st

from memoire.ui.widgets.frame import language_switch, open_page
from memoire.ui.widgets.model_picker import model_controls
from memoire.ui.workshop.lesson import conclusion, experiment, finding, introduction, lesson_picker
from memoire.ui.workshop.pictures import PICTURES

visit = open_page()

with st.sidebar:
    language_switch(visit)
    lesson = lesson_picker(visit.workshop)
    model_controls(visit, window=False)  # a lesson sets its own

setup = introduction(visit, lesson)
if result := experiment(visit, lesson, setup):
    finding(visit, result)
    PICTURES[lesson.key](setup, result)
    conclusion(visit, lesson, setup, result)
