"""Words on the page: ours, in the visitor's language, and other people's, kept as plain text."""

import re
from typing import Any

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.strategies import title_of
from memoire.ui.excerpts import one_line
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.visit import current_visit
from memoire.words import number, say

_MARKUP = re.compile(r"[\\`*_\[\]<>$:&~|#=!{}^+\-.)]")
# Streamlit swaps :shortcodes: and arrows even when they are escaped. A word joiner stops it.
_SWAPPED = re.compile(r"(?<=:)(?=[\w+/-]+:)|(?<!\S)(?=(?:<->|<-|->|--|>=|<=|~=)(?!\S))")
_FENCED = re.compile(r"^ *```([\w+#-]*)[^\n`]*\n(.*?)(?:^ *``` *$|\Z)", re.MULTILINE | re.DOTALL)
_LINE_START = re.compile(r" {0,8}(?:[-*+]|\d{1,3}[.)]) +(?=\S)|> ")
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+ *")
_SPAN = re.compile(
    r"(?<!`)(?P<code>`(?! )[^`\[<$:|\\\n]{1,200}`)(?!`)"
    r"|(?<![\w*])(?P<stars>\*\*?)(?P<inner>[^\s*][^*\n]{0,300}?)(?<!\s)(?P=stars)(?![\w*])"
)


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
    return escaped(note.translated(language()))


def strategy_left_out(title: str, cause: Note) -> None:
    left_out = t("strategy_left_out", strategy=escaped(title))
    st.error(f"{left_out} {told(cause)}", icon=":material/error:")


def escaped(text: str) -> str:
    """Markdown that shows as this very text, on one line: no image, formula, HTML or icon."""
    joined = _SWAPPED.sub("\u2060", one_line(text))
    return _MARKUP.sub(r"\\\g<0>", joined)


def reply_text(text: str) -> None:
    """A reply with its lists, emphasis, tables and code. Any other markup shows as typed."""
    pieces = _FENCED.split(text)
    for at in range(0, len(pieces), 3):
        if pieces[at].strip():
            st.markdown(safe_markdown(pieces[at]))
        if at + 2 < len(pieces):
            st.code(pieces[at + 2].rstrip("\n"), language=pieces[at + 1] or None, wrap_lines=True)


def safe_markdown(text: str) -> str:
    return "  \n".join(map(_safe_line, text.strip().splitlines()))


def _safe_line(line: str) -> str:
    if _TABLE_RULE.fullmatch(line):
        return line.replace(":", "-")
    if line.startswith("|") and line.rstrip().endswith("|"):
        return "|".join(map(_safe_spans, line.rstrip().split("|")))
    if heading := _HEADING.fullmatch(line):
        return f"\n**{escaped(heading[1].replace('**', ''))}**\n"
    start = _LINE_START.match(line)
    return start[0] + _safe_spans(line[start.end() :]) if start else _safe_spans(line)


def _safe_spans(line: str) -> str:
    pieces, at = [], 0
    for span in _SPAN.finditer(line):
        shown = span["code"] or f"{span['stars']}{escaped(span['inner'])}{span['stars']}"
        pieces += [_spaced(line[at : span.start()]), shown]
        at = span.end()
    return "".join([*pieces, _spaced(line[at:])]).strip()


def _spaced(text: str) -> str:
    return " " * text[:1].isspace() + escaped(text) + " " * text[-1:].isspace()
