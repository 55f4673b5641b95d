"""Remove the characters that don't show, which phones and editors add to copied text."""

import re

MARKS = "\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\ufffc"
"""Direction marks, zero-width spaces and the like, to put in a pattern's brackets."""
# Joiners have a meaning within an emoji or a Persian word, but none beside a Latin letter.
_INVISIBLE = re.compile(
    rf"[{MARKS}]|\x1b\[[\d;]*+m|(?<![^\x00-\xff])[\u200c\u200d]++|[\u200c\u200d](?![^\x00-\xff])"
)
_LINE_END = re.compile("[\x0b\x0c\x85\u2028\u2029]")


def visible(text: str) -> str:
    """Also without a terminal's colours, and with `\\n` for every kind of line end."""
    return _LINE_END.sub("\n", _INVISIBLE.sub("", text))
