"""Any text as one short line, or as a file name."""

import re

_BREAKING = re.compile(r"[^\S\u00a0\u202f]+")


def one_line(text: str) -> str:
    """Spaces that must not break, as in French numbers, stay."""
    return _BREAKING.sub(" ", text).strip()


def excerpt(text: str, length: int = 140) -> str:
    line = one_line(text[: 4 * length])
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def file_stem(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))[:60] or "conversation"
