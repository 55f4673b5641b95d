"""Numbers and dates in a text, whatever their spelling."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoire.search import dates, fold

MONTHS = dates.MONTHS | {"mar": 3}
CURRENCIES = {"€": "euro", "eur": "euro", "$": "dollar", "usd": "dollar", "£": "pound"}
CURRENCIES |= {"gbp": "pound", "%": "percent"}
_MONTH = "|".join(MONTHS).replace("fev", "f[eé]v").replace("dec", "d[eé]c").replace("ou", "o[uû]")
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?\b"
_UNTIL = r"(?: ?[-–] ?| (?:to|au|and|et) )"
_FIGURE = re.compile(
    rf"""(?:
      (?P<iso>\d{{4}}[-/]\d\d[-/]\d\d)(?:T|\b)
    | (?P<slashed>\d\d?/\d\d?/(?:\d\d){{1,2}}|\d\d?[.-]\d\d?[.-]\d{{4}}|\d\d/\d\d)\b
    | (?P<days>{_DAY}(?:(?-x:{_UNTIL}){_DAY})?)\s(?:of\s)?(?P<month>{_MONTH})\b
    | (?P<clock>\d\d?(?:(?:[:.]\d\d)?\s?[ap]\.?m|:\d\d(?::\d\d)?|\s?h(?:\s?\d\d)?))\b
    | (?P<phone>0\d(?:[ .-]?\d\d){{4}}|0\d{{2,4}}(?:[ ]\d{{3,6}}){{1,2}})\b
    | (?P<number>\d{{1,3}}(?:[ ,.\u00a0\u202f]\d{{3}}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*)
      (?P<kilo>k\b)?(?:(?:st|nd|rd|th|er|e|[eè]me)\b)?)""",
    re.IGNORECASE | re.VERBOSE,
)
_FIRST_DIGIT = re.compile(r"[0-9](?<!\w.)")
_WORD_BEFORE = re.compile(r"\b(?!the )(\w{3,9})\.? (?:the )?$")
_DAYS = re.compile(rf"{_DAY}(?:{_UNTIL}{_DAY})?(?![.,:]\d)")


class Figure(NamedTuple):
    """A number, date or time in a text. Any of its `readings` is the same in every spelling."""

    start: int
    end: int
    kind: str
    readings: tuple[str, ...]


def figures(text: str) -> Iterator[Figure]:
    """Each figure written in digits. A date reads "month/day", both ways if it is ambiguous."""
    end = 0
    while (first := _FIRST_DIGIT.search(text, end)) and (
        found := _FIGURE.match(text, first.start())
    ):
        start, end = found.span()
        digits = re.findall(r"\d+", found[0])
        if found["iso"] or found["slashed"]:
            year, a, b = digits if found["iso"] else ("".join(digits[2:]), digits[1], digits[0])
            orders = [(int(a), int(b))] if found["iso"] else [(int(a), int(b)), (int(b), int(a))]
            yield Figure(start, end, "date", tuple(f"{m}/{d}" for m, d in orders))
            if year:
                yield Figure(start, end, "number", (year if len(year) == 4 else f"20{year}",))
        elif found["month"]:
            for day in digits:
                yield Figure(
                    start, end, "date", (f"{MONTHS.get(fold(found['month']))}/{int(day)}",)
                )
        elif found["clock"]:
            half = found[0].lower().replace(".", "")[-2:]
            hour = int(digits[0])
            hour = hour % 12 + 12 * (half == "pm") if half in ("am", "pm") else hour
            yield Figure(start, end, "time", (f"{hour}:{digits[1] if digits[1:] else '00'}",))
        elif found["phone"]:
            yield Figure(start, end, "number", ("".join(digits),))
        elif (
            (before := _WORD_BEFORE.search(text, max(0, start - 16), start))
            and (month := MONTHS.get(fold(before[1])))
            and (days := _DAYS.match(text, start))
        ):
            end = days.end()
            for day in re.findall(r"\d+", days[0]):
                yield Figure(before.start(), end, "date", (f"{month}/{int(day)}",))
        else:
            yield Figure(start, end, "number", (_plain(found["number"], bool(found["kilo"])),))


def _plain(number: str, kilo: bool) -> str:
    number = re.sub(r"(?<!^0)[\s,.](?=\d{3}(?!\d))", "", number).replace(",", ".")
    if number.count(".") == 1:
        number = number.rstrip("0").rstrip(".")
    return f"{float(number) * 1000:.0f}" if kilo and number.count(".") <= 1 else number
