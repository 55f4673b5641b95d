"""Turn other people's text into Markdown that is safe to draw: no image, formula, HTML or icon.

Everything is escaped, except the few forms that are recognized here and written out again.
"""

import re
from itertools import groupby

from memoire.ui.excerpts import one_line

_MARKUP = re.compile(r"[\\`*_\[\]<>$:&~|#=!{}^+\-.)]|(?<=:material)/")
# Streamlit swaps :shortcodes: and arrows even when they are escaped. An empty element inside one
# stops it, and adds nothing to the text that is copied.
_SWAPPED = re.compile(r"(?<=:)(?=[\w+-]+:)|(?<=(?<!\S)[<>~-])(?=(?:->|[->=])(?!\S))|(?<=<-)(?=>)")
_EMPTY = ":small[]"

_LINE_START = re.compile(r" {0,8}(?:[-*+]|\d{1,3}[.)]) +(?=\S)|> ")
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+ *")
_URL_PART = r"(?:[^\s<>()`\"]|\([^\s<>()`]{0,200}\))"
_SPAN = re.compile(
    r"(?<!`)(?P<code>(?P<ticks>`{1,2})(?!`).{1,1000}?(?<!`)(?P=ticks))(?!`)"
    rf"|(?<!!)\[(?P<label>[^\[\]]{{1,300}})\]\((?P<target>(?:https?://|mailto:){_URL_PART}{{1,2000}})"
    r'(?: "[^"]{0,200}")?\)'
    rf"|<(?P<bracketed>https?://{_URL_PART}{{1,2000}})>"
    rf"|\b(?P<url>https?://{_URL_PART}{{1,2000}})(?<![.,;:!?*'\]»”’…])"
    r"|(?<![\w*])(?P<stars>\*\*?)(?P<inner>[^\s*][^*]{0,300}?)(?<!\s)(?P=stars)(?![\w*])"
)


def escaped(text: str) -> str:
    """Markdown that shows as this very text, on one line."""
    return _literal(one_line(text))


def safe_markdown(text: str) -> str:
    """Keeps lists, emphasis, tables, links and inline code. Other markup shows as typed."""
    # A table ends at a blank line. Without one, a | in the next line's code would end that code.
    blocks = groupby(text.strip().splitlines(), _is_row)
    return "\n\n".join("  \n".join(map(_row if rows else _line, lines)) for rows, lines in blocks)


def unmarked(line: str) -> str:
    """Plain text, without the marks of emphasis."""
    return _SPAN.sub(lambda span: span["inner"] or span[0], line)


def _is_row(line: str) -> bool:
    return line.startswith("|") and line.rstrip().endswith("|")


def _row(line: str) -> str:
    if _TABLE_RULE.fullmatch(line):
        return line.replace(":", "-")
    cells = re.split(r"(?<!\\)\|", line.rstrip())
    return "|".join(_spans(cell.replace("\\|", "|"), in_table=True).strip() for cell in cells)


def _line(line: str) -> str:
    if heading := _HEADING.fullmatch(line):
        return f"\n**{_spans(heading[1].replace('**', '')).strip()}**\n"
    start = found[0] if (found := _LINE_START.match(line)) else ""
    return start + _spans(line[len(start) :]).strip()


def _spans(text: str, *, in_table: bool = False) -> str:
    pieces, at = [], 0
    for span in _SPAN.finditer(text):
        pieces += [_literal(text[at : span.start()]), _span(span, in_table)]
        at = span.end()
    return "".join([*pieces, _literal(text[at:])])


def _span(span: re.Match[str], in_table: bool) -> str:
    if code := span["code"]:
        # Code has no escapes, and these would be rewritten or would end the cell.
        if ":material/" in code or (in_table and "\\|" in code):
            return _literal(code)
        return code.replace("|", "\\|") if in_table else code
    if span["stars"]:
        return span["stars"] + _spans(span["inner"], in_table=in_table) + span["stars"]
    url = span["target"] or span["bracketed"] or span["url"]
    label = span["label"] or ""
    shown = (
        _spans(label, in_table=in_table) if label and "://" not in label else _literal(label or url)
    )
    return f"[{shown}](<{_backslashed(url)}>)"


def _literal(text: str) -> str:
    return _EMPTY.join(map(_backslashed, _SWAPPED.split(text)))


def _backslashed(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
