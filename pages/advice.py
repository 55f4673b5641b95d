"""Advice: the cheapest setting that keeps enough, and the code for it."""

import streamlit as st

from memoire.ui.compare.overview import bill_warnings, findings, worst_conversations
from memoire.ui.compare.sidebar import price_controls, source_controls
from memoire.ui.compare.verdict import every_setting, recommendation, swept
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

view, advice = swept(visit, open_cases(visit, "advice"))
found = findings(view, advice)
bill_warnings(found)

left, right = st.columns(2, gap="medium")
with left:
    recommendation(view, advice)
with right:
    trade_off(advice, visit.comparison.keep / 100, len(view.cases))

paid_run(view, ask=False)
rules_of_thumb(advice)
examined = worst_conversations(view, found) if view.many else None
every_setting(view, found, examined)
