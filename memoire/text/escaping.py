"""Put a backslash in quoted text where it could pass for a label or a tag, and take it out again.

A line that opens with `[` is written `\\[`, and `</earlier>` is written `<\\/earlier>`. Text that
already has backslashes there gets one more, so `unescaped` always gives back the exact words.
"""

import re

from memoire.text.caching import cached_if_short

TAGS = ("summary", "earlier", "documents")
_BREAK = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_INVISIBLE = (
    "\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u0300-\u036f\u0600-\u0605\u061c\u115f\u1160"
    "\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f"
    "\ufeff\uffa0\ufff0-\ufffc\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_TO_FULL_WIDTH = 0xFEE0


def _any_spelling(word: str) -> str:
    return f"[{_INVISIBLE}]*+".join(f"[{c}{chr(ord(c) + _TO_FULL_WIDTH)}]" for c in word)


_LABEL = re.compile(rf"[{_BREAK}](?:[^\S{_BREAK}]|[{_INVISIBLE}\\])*+(?=[\[\uff3b])")
_TAG = re.compile(
    rf"([<\uff1c\ufe64])([\s{_INVISIBLE}\\/\uff0f]*+)(?={'|'.join(map(_any_spelling, TAGS))})",
    re.IGNORECASE,
)


@cached_if_short
def escaped(text: str) -> str:
    """For a text that follows its label on the same line."""
    return _LABEL.sub(r"\g<0>\\", tags_escaped(text))


def unescaped(text: str) -> str:
    return tags_unescaped(_LABEL.sub(lambda found: found[0].removesuffix("\\"), text))


def tags_escaped(text: str) -> str:
    return _TAG.sub(r"\1\\\2", text)


def tags_unescaped(text: str) -> str:
    return _TAG.sub(lambda found: found[1] + found[2].removeprefix("\\"), text)


def opens_like_a_label(text: str) -> bool:
    return bool(_LABEL.match("\n" + text))


def as_seen(text: str) -> str:
    """Without the characters that don't show."""
    return re.sub(f"[{_INVISIBLE}]", "", text)
