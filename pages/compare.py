"""Compare: one conversation, or many, through every strategy at once."""

import streamlit as st

from memoire.ui.compare.cost import cost_charts
from memoire.ui.compare.fate_map import replayed_map
from memoire.ui.compare.overview import downloads, method, overview, worst_conversations
from memoire.ui.compare.question import one_question
from memoire.ui.compare.sidebar import column_controls, price_controls, source_controls
from memoire.ui.compare.survival import ask_reader, survival
from memoire.ui.compare.view import in_tabs, open_cases, paid_run, viewed
from memoire.ui.widgets.controls import limit_controls
from memoire.ui.widgets.frame import language_switch, open_page
from memoire.ui.widgets.model_picker import model_controls
from memoire.ui.widgets.progress import Live

visit = open_page()
live = Live()

with st.sidebar:
    language_switch(visit)
    source_controls(visit)
    limit_controls(visit.settings)
    column_controls(visit)
    model_controls(visit)
    price_controls(visit)

cases = open_cases(visit, "compare")
view = viewed(visit, cases, [column.built(visit.settings) for column in visit.comparison.columns])
examined = None
with st.container(gap="xsmall"):
    view = overview(view)
paid_run(view, ask=True)

if view.report.many:
    ask_reader(view)
    examined = worst_conversations(view)
else:
    parts = {
        "tab_question": lambda view: one_question(view, live),
        "tab_map": replayed_map,
        "tab_cost": cost_charts,
        "tab_survival": survival,
    }
    in_tabs(view, parts)

method(view.report)
downloads(view, examined)
live.follow()
