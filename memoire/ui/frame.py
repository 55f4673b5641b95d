"""What every page has around it: the navigation, the language and the settings' address."""

import threading
from functools import cache
from importlib.resources import files

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from memoire.prices import price_of
from memoire.search import Index
from memoire.tokens import DEFAULT_MODEL, count_tokens
from memoire.ui import host
from memoire.ui.text import t
from memoire.ui.visit import Visit, apply_settings, bound, current_visit, follow_address
from memoire.words import LANGUAGES

PAGES = {
    "chat": ":material/forum:",
    "compare": ":material/view_column:",
    "advice": ":material/lightbulb:",
    "workshop": ":material/school:",
}
_LANGUAGE_NAMES = {"en": "English", "fr": "Français"}
_STYLE = f"<style>{files(__package__).joinpath('style.css').read_text(encoding='utf-8')}</style>"
_LOGO = files(__package__).joinpath("logo.svg").read_text(encoding="utf-8")
# The browser would fetch a Material page icon from Google.
_ICON = files(__package__).joinpath("icon.svg").read_text(encoding="utf-8")
_this_run = threading.local()


def run() -> None:
    """The whole of app.py."""
    _warm_up()
    page = _navigation()
    _this_run.framed = True
    try:
        page.run()
    finally:
        _this_run.framed = False


def open_page() -> Visit:
    """Every page starts here: on a cold server, a link straight to one skips app.py."""
    if not getattr(_this_run, "framed", False):
        first = "visit" not in st.session_state
        _navigation()
        # A browser's next run goes through app.py, where widgets have other identities.
        if first and st.context.url:
            st.rerun()
    visit = current_visit()
    apply_settings(visit)
    return visit


def page(name: str) -> StreamlitPage:
    path = host.SITE / "pages" / f"{name}.py"
    return st.Page(path, title=t(f"page_{name}"), icon=PAGES[name], default=name == "chat")


def language_switch(visit: Visit) -> None:
    st.segmented_control(
        t("language"),
        LANGUAGES,
        format_func=_LANGUAGE_NAMES.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **bound(visit.settings, "lang"),
    )


def _navigation() -> StreamlitPage:
    st.set_page_config(page_title="Mémoire", page_icon=_ICON, layout="wide")
    follow_address(current_visit())
    st.logo(_LOGO, size="large")
    st.html(_STYLE)
    return st.navigation([page(name) for name in PAGES], position="top")


@cache
def _warm_up() -> None:
    """Load the word lists and the prices while the first visitor reads the page."""

    def load() -> None:
        Index(["dogs"])
        price_of(DEFAULT_MODEL)
        count_tokens("")

    threading.Timer(0.5, load).start()
