"""What every page has around it: the navigation, the language and the address."""

import threading
import time
from collections.abc import Callable
from importlib.resources import files

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from memoire.errors import MemoireError
from memoire.strategies.failures import strategy_errors
from memoire.ui.hosting import host, preload
from memoire.ui.state.visit import (
    Visit,
    apply_settings,
    bound,
    current_visit,
    follow_address,
    mark_tab,
    recognise_tab,
    visit_at_hand,
)
from memoire.ui.widgets.model_picker import stand_in_notice
from memoire.ui.widgets.text import language, t, told
from memoire.words import LANGUAGES, say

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
    preload.start()
    _this_run.framed = True
    try:
        with strategy_errors():
            chosen = _navigation()
            with visit_at_hand(), current_visit().controls.drawing(chosen.url_path):
                chosen.run()
    except MemoireError as error:  # such as a store that is down
        st.error(told(error), icon=":material/error:")
        with st.container(horizontal=True):
            st.button(t("try_again"), type="primary")
            st.button(t("new_conversation"), key="start_afresh", on_click=current_visit().open)
    finally:
        _this_run.framed = False


def open_page(while_waiting: Callable[[], None] = lambda: None) -> Visit:
    """Every page starts here: on a cold server, a link straight to one skips app.py.

    A session's first run ends here, after `while_waiting`, until the browser says which tab it is.
    """
    if not getattr(_this_run, "framed", False):
        first = "visit" not in st.session_state
        _navigation()
        # A browser's next run goes through app.py, where widgets have other identities.
        if first and st.context.url:
            st.rerun()
    if not _this_run.recognised:
        # Only now is the browser asked: its answer ends this run, and an unread message with it.
        while_waiting()
        mark_tab(current_visit())
        # The answer interrupts this loop. Ending the run would clear the page, and any draft in it.
        for _ in range(200):
            st.session_state.get("visit")
            time.sleep(0.05)
        st.stop()
    visit = current_visit()
    apply_settings(visit)
    with st.empty():  # always there, so that what follows keeps its place
        stand_in_notice(visit.choice)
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
    st.logo(_LOGO, size="large")
    st.html(_STYLE)
    _this_run.recognised = recognise_tab()
    if _this_run.recognised:
        follow_address(current_visit())
        mark_tab(current_visit())
    st.html(_in_language(language()), unsafe_allow_javascript=True)
    return st.navigation([page(name) for name in PAGES], position="top")


def _in_language(lang: str) -> str:
    """The page's language, for screen readers, the charts' numbers and Streamlit's file picker."""
    return (
        f'<style>:root {{ --choose-file: "{say("choose_file", lang)}"; }}</style>'
        f'<span id="language"></span><script>document.documentElement.lang = "{lang}";'
        f'Object.defineProperty(navigator, "languages", {{value: ["{lang}"], configurable: true}})'
        "</script>"
    )
