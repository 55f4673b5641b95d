"""Small tables, as plain HTML: Streamlit's own would load pandas."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

_BREAKING = re.compile(r"[^\S\u00a0\u202f]+")


def table(rows: Sequence[Sequence[str]], colours: Sequence[str] = (), figures: bool = True) -> None:
    """The first row is the header, and each row's first cell names it. All cells are text."""
    header = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in rows[0])
    body = ""
    for number, (name, *cells) in enumerate(rows[1:]):
        swatch = f'<i style="background:{colours[number]}"></i>' if colours else ""
        data = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
        body += f'<tr><th scope="row">{swatch}{escape(name)}</th>{data}</tr>'
    kind = "figures" if figures else "words"
    st.html(
        f'<div class="table {kind}" tabindex="0">'
        f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def one_line(text: str) -> str:
    """Spaces that must not break, as in French numbers, stay."""
    return _BREAKING.sub(" ", text).strip()


def excerpt(text: str, length: int = 140) -> str:
    line = one_line(text[: 4 * length])
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
