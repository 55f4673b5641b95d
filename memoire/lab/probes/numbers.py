"""Find the numbers, dates and times written in digits in a text, and give each one spelling."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoire.text.dates import date_at

CURRENCIES = {"€": "euro", "eur": "euro", "$": "dollar", "usd": "dollar", "£": "pound"}
CURRENCIES |= {"gbp": "pound", "%": "percent"}
_FIGURE = re.compile(
    r"""(?:
      (?P<clock>\d\d?(?:(?:[:.]\d\d)?\s?[ap]\.?m|:\d\d(?::\d\d)?|\s?h(?:\s?\d\d)?))\b
    | (?P<phone>0\d(?:[ .-]?\d\d){4}|0\d{2,4}(?:[ ]\d{3,6}){1,2})\b
    | (?P<number>\d{1,3}(?:[ ,.\u00a0\u202f]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*)
      (?P<kilo>k\b)?(?:(?:st|nd|rd|th|er|e|[eè]me)\b)?)""",
    re.IGNORECASE | re.VERBOSE,
)
_FIRST_DIGIT = re.compile(r"[0-9](?<!\w.)")


class Number(NamedTuple):
    """A number, date or time in a text. Any of its `readings` is the same in every spelling."""

    start: int
    end: int
    kind: str
    readings: tuple[str, ...]


def numbers_in(text: str) -> Iterator[Number]:
    """Each one written in digits. A date reads "month/day", both ways if it is ambiguous."""
    end = 0
    while (first := _FIRST_DIGIT.search(text, end)) and (
        found := _FIGURE.match(text, first.start())
    ):
        start, end = found.span()
        digits = re.findall(r"\d+", found[0])
        date = date_at(text, start)
        # "May 7 pm" gives a time, and "May 1 800 people came" a number.
        if date and (date.start == start or (found["number"] and end <= date.end)):
            start, end = date.start, date.end
            days = tuple(f"{month}/{day}" for month, day in date.days)
            if not date.in_digits:
                yield from (Number(start, end, "date", (day,)) for day in days)
                continue
            yield Number(start, end, "date", days)
            if date.year:
                yield Number(start, end, "number", (str(date.year),))
        elif found["clock"]:
            half = found[0].lower().replace(".", "")[-2:]
            hour = int(digits[0])
            hour = hour % 12 + 12 * (half == "pm") if half in ("am", "pm") else hour
            yield Number(start, end, "time", (f"{hour}:{digits[1] if digits[1:] else '00'}",))
        elif found["phone"]:
            yield Number(start, end, "number", ("".join(digits),))
        else:
            yield Number(start, end, "number", (_plain(found["number"], bool(found["kilo"])),))


def _plain(number: str, kilo: bool) -> str:
    number = re.sub(r"(?<!^0)[\s,.](?=\d{3}(?!\d))", "", number).replace(",", ".")
    if number.count(".") == 1:
        number = number.rstrip("0").rstrip(".")
    return f"{float(number) * 1000:.0f}" if kilo and number.count(".") <= 1 else number
