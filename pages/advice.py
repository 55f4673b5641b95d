"""Advice: the cheapest setting that keeps enough, and the code for it."""

import streamlit as st

from memoire.ui.compare.advice import advised, every_setting, recommendation
from memoire.ui.compare.overview import bill_warnings, worst_conversations
from memoire.ui.compare.sidebar import price_controls, source_controls
from memoire.ui.compare.survival import probes_of_advice
from memoire.ui.compare.view import open_cases, paid_run
from memoire.ui.widgets.advice import rules_of_thumb, trade_off
from memoire.ui.widgets.frame import language_switch, open_page
from memoire.ui.widgets.model_picker import model_controls

visit = open_page()

with st.sidebar:
    language_switch(visit)
    source_controls(visit)
    model_controls(visit)
    price_controls(visit)

view = advised(visit, open_cases(visit, "advice"))
bill_warnings(view.report)

left, right = st.columns(2, gap="medium")
with left:
    recommendation(view)
with right:
    trade_off(view.report)

paid_run(view, ask=False)
probes_of_advice(view)
rules_of_thumb(view.report)
examined = worst_conversations(view) if view.report.many else None
every_setting(view, examined)
