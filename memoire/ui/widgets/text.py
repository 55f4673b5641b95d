"""Words on the page: ours, in the visitor's language, and other people's, kept as plain text."""

import re
from typing import Any

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.strategies import title_of
from memoire.ui.hosting.failures import for_visitor
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.visit import current_visit
from memoire.ui.widgets.markdown import escaped as escaped
from memoire.ui.widgets.markdown import safe_markdown as safe_markdown
from memoire.words import number, say

_FENCED = re.compile(r"^ *```([\w+#-]*)[^\n`]*\n(.*?)(?:^ *``` *$|\Z)", re.MULTILINE | re.DOTALL)


def language() -> str:
    return current_visit().settings.lang


def t(key: str, /, **details: Any) -> str:
    return say(key, language(), **details)


def figure(value: float, spec: str = ",") -> str:
    return number(value, language(), spec)


def strategy_word(name: str) -> str:
    return title_of(offered_strategies()[name], language())


def own_words(text: str) -> str:
    """A setting's label or help, which is a key of the catalogue or its author's own text."""
    try:
        return told(Note(text))
    except KeyError:  # by chance, it is also the key of a sentence with blanks
        return escaped(text)


def told(note: Note | MemoireError) -> str:
    """A note for an element that takes Markdown. Its details may quote a file or a server."""
    note = note.note if isinstance(note, MemoireError) else note
    shown = for_visitor(note, current_visit().choice.own_address)
    return escaped(shown.translated(language()))


def strategy_left_out(title: str, cause: Note) -> None:
    left_out = t("strategy_left_out", strategy=escaped(title))
    st.error(f"{left_out} {told(cause)}", icon=":material/error:")


def reply_text(text: str) -> None:
    """A reply with its lists, emphasis, tables, links and code. Any other markup shows as typed."""
    pieces = _FENCED.split(text)
    for at in range(0, len(pieces), 3):
        if pieces[at].strip():
            st.markdown(safe_markdown(pieces[at]))
        if at + 2 < len(pieces):
            st.code(pieces[at + 2].rstrip("\n"), language=pieces[at + 1] or None, wrap_lines=True)
