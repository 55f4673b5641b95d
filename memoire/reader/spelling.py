"""Put back what quick typing leaves out: "jhabite" becomes "j'habite", and "im" becomes "i'm"."""

import re

from memoire.search import lexicon
from memoire.search.terms import STOP_WORDS, unaccented

_RUN_TOGETHER = re.compile(r"(?i)(?<![\w'])(?:(i)(m|ve)|(j?m|[jcs])([aeiouyh][a-z]+))\b")
_CALLED = re.compile(r"(?i)\b(j?m|[ts])[' ]?ap+el+e?s?\b")


def respelled(text: str) -> str:
    """The text without accents, and with its apostrophes."""
    return _RUN_TOGETHER.sub(_apart, _CALLED.sub(_called, unaccented(text)))


def _called(match: re.Match[str]) -> str:
    return "'".join([*match[1], "appelle"])


def _apart(match: re.Match[str]) -> str:
    if match[1]:
        return f"{match[1]}'{match[2]}"
    whole, rest = match[0].lower(), match[4].lower()
    # "mange" and "mai" are words already, and "cage" is not "c'age": only "j" goes with any verb.
    verb = rest in ("ai", "est") or (whole[0] == "j" and lexicon.meaning(rest, "fr").names)
    known = whole in STOP_WORDS or lexicon.meaning(whole).evokes
    return "'".join([*match[3], match[4]]) if verb and not known else match[0]
