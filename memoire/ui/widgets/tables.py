"""Small tables, as plain HTML: Streamlit's own would load pandas."""

from collections.abc import Sequence
from html import escape

import streamlit as st


def table(
    rows: Sequence[Sequence[str]],
    colours: Sequence[str] = (),
    figures: bool = True,
    marks: Sequence[Sequence[str]] = (),
) -> None:
    """The first row is the header, and each row's first cell names it. All cells are text.

    `marks` are each row's warnings, shown under its name.
    """
    header = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in rows[0])
    body = ""
    for number, (name, *cells) in enumerate(rows[1:]):
        swatch = f'<i style="background:{colours[number]}"></i>' if colours else ""
        data = "".join(_cell(cell, figures) for cell in cells)
        under = "".join(f"<small>{escape(m)}</small>" for m in (marks[number] if marks else ()))
        body += f'<tr><th scope="row">{swatch}{escape(name)}{under}</th>{data}</tr>'
    kind = "figures" if figures else "words"
    st.html(
        f'<div class="table {kind}" tabindex="0">'
        f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _cell(text: str, figure: bool) -> str:
    """A loss stands out, and what a figure has in brackets stands back."""
    main, bracket, rest = text.partition(" (") if figure else (text, "", "")
    aside = f"<span>{bracket}{escape(rest)}</span>" if bracket else ""
    lost = ' class="lost"' if text.startswith("✗") else ""
    return f"<td{lost}>{escape(main)}{aside}</td>"
