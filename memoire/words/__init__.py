"""Every word shown to people, in English and French.

Each TOML file in this folder holds one area's entries, the two languages side by side:

    kept.en = "{count} message kept"     # or ["singular", "plural"], chosen by `count`
    kept.fr = "{count} message gardé"

A key is unique across the files. The key of an error, a warning or a reason is its `.code`.
"""

import re
import string
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

LANGUAGES = ("en", "fr")
_NARROW_SPACE = "\u202f"


@cache
def catalogue() -> dict[str, dict[str, str | list[str]]]:
    entries: dict[str, dict[str, str | list[str]]] = {}
    for file in files(__name__).iterdir():
        if file.name.endswith(".toml"):
            entries |= tomllib.loads(file.read_text(encoding="utf-8"))
    return entries


def say(key: str, language: str = "en", /, **details: Any) -> str:
    """The entry `key`, filled in. `{n:,}` and `{share:.0%}` follow the language's usage."""
    template = catalogue()[key][language]
    if isinstance(template, list):
        count = details["count"]
        singular = count < 2 if language == "fr" else count == 1
        template = template[0 if singular else 1]
    if language == "fr":
        template = _unbreakable(template)
    return _Filler(language).vformat(template, (), details)


def number(value: float, language: str, spec: str = ",") -> str:
    text = format(value, spec)
    if language == "fr":
        text = text.replace(",", _NARROW_SPACE).replace(".", ",").replace("%", _NARROW_SPACE + "%")
    return text


def _unbreakable(template: str) -> str:
    """French sets a space before ? ! : ;, inside « » and in 1 000, where a line must not break."""
    return re.sub(r" (?=[?!:;»%](?:\s|$|[.,*)]))|(?<=«) |(?<=\d) (?=000)", "\u00a0", template)


class _Filler(string.Formatter):
    def __init__(self, language: str) -> None:
        self.language = language

    def format_field(self, value: Any, format_spec: str) -> str:
        if hasattr(value, "translated"):  # an error or a note given as a cause
            return str(value.translated(self.language))
        if format_spec and isinstance(value, int | float):
            return number(value, self.language, format_spec)
        return format(value, format_spec)
