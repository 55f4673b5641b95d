"""Mémoire's entry point: `streamlit run app.py`."""

from memoire.ui import frame

frame.run()
