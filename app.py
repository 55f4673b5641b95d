"""Mémoire's entry point: `streamlit run app.py`."""

from memoire.ui.widgets import frame

frame.run()
