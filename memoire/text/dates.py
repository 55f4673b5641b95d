"""Read dates written in English or French.

`read_date` takes a value that is only a date, such as a table's cell, and gives a `datetime`.
`date_at` reads a date inside a sentence, where the year may be missing.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from dateutil import parser

from memoire.errors import Note

_NAMES = """january jan janvier janv, february feb février fevrier févr fevr fév fev,
    march mar mars, april apr avril avr, may mai, june jun juin, july jul juillet juil,
    august aug août aout, september sept sep septembre, october oct octobre,
    november nov novembre, december dec décembre decembre déc"""
MONTHS = {name: n for n, names in enumerate(_NAMES.split(","), start=1) for name in names.split()}
_WEEKDAYS = "lundi lun, mardi, mercredi mer, jeudi jeu, vendredi ven, samedi sam, dimanche dim"
_ZONES = {"CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7}
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_FRENCH_TUESDAY = re.compile(r"^mar\.? (?=\d\d?(?:er)?(?: [^\W\d]|/))", re.IGNORECASE)  # not March
_LONGEST = 80

_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)[/. -](\d\d?)[/. -]\d")
_IN_DIGITS = re.compile(
    r"""(?: \d{4}[-/]\d\d[-/]\d\d | \d\d?/\d\d?/(?:\d\d){1,2} | \d\d?[.-]\d\d?[.-]\d{4}
    | \d\d/\d\d ) (?:T|\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?\b"
_DAYS = re.compile(rf"{_DAY}(?:(?: ?[-–] ?| (?:to|au|and|et) ){_DAY})?(?![.,:]\d)", re.IGNORECASE)
_WORD_AFTER = re.compile(r"\s(?:of\s)?(\w{3,9})\b", re.IGNORECASE)
_WORD_BEFORE = re.compile(r"\b(?!the )(\w{3,9})\.? (?:the )?$")
_YEAR_AFTER = re.compile(r"\.?,? ?((?:19|20)\d\d)\b")


class _FrenchToo(parser.parserinfo):
    """dateutil's words, with the French ones."""

    def __init__(self) -> None:
        days = zip(self.WEEKDAYS, _WEEKDAYS.split(","), strict=True)
        vars(self).update(
            JUMP=[*self.JUMP, "le", "à", "er", "the", "(", ")"],
            MONTHS=[tuple(names.split()) for names in _NAMES.split(",")],
            WEEKDAYS=[(*english, *french.split()) for english, french in days],
        )
        super().__init__()


_PARSER = parser.parser(_FrenchToo())


class DateInText(NamedTuple):
    start: int
    end: int
    """A year that follows a month's name is read, but lies after `end`."""
    year: int | None
    days: list[tuple[int, int]]
    """As (month, day): both readings of "03/04", or both ends of "12 to 19 August"."""
    in_digits: bool


class AmbiguousDateError(ValueError):
    """01/02/2026 is in January or in February."""


def date_at(text: str, start: int) -> DateInText | None:
    """The date whose first digit is at `start`, if there is one."""
    if found := _IN_DIGITS.match(text, start):
        return DateInText(start, found.end(), *_readings(re.findall(r"\d+", found[0])), True)
    if not (found := _DAYS.match(text, start)):
        return None
    after = _WORD_AFTER.match(text, found.end())
    before = _WORD_BEFORE.search(text, max(0, start - 16), start)
    if after and (month := MONTHS.get(after[1].lower())):
        end = after.end()
    elif before and (month := MONTHS.get(before[1].lower())):
        start, end = before.start(), found.end()
    else:
        return None
    days = [(month, int(day)) for day in re.findall(r"\d+", found[0])]
    return DateInText(start, end, year_at(text, end), days, False)


def year_at(text: str, start: int) -> int | None:
    """The year that follows a day or a month that ends at `start`."""
    found = _YEAR_AFTER.match(text, start)
    return int(found[1]) if found else None


def read_date(value: str | float, day_first: bool | None = None) -> datetime:
    """The date, with its offset or its lack of one. A count since 1970 is in UTC."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(value)
    try:
        return _from_text(value, day_first) if isinstance(value, str) else _since_1970(value)
    except OverflowError:
        raise ValueError(value) from None


def read_dates(values: Mapping[int, str]) -> tuple[dict[int, datetime], dict[int, Note]]:
    """From what a file has on each line: the dates, and why the other lines have none."""
    dates, notes = {}, {}
    day_first = cache(lambda: is_day_first(set(values.values())))
    for line, value in values.items():
        try:
            try:
                dates[line] = read_date(value)
            except AmbiguousDateError:
                dates[line] = read_date(value, day_first())
        except AmbiguousDateError:
            notes[line] = Note("dates_ambiguous", line=line, value=value)
        except ValueError:
            notes[line] = Note("dates_unreadable", line=line, value=" ".join(value[:40].split()))
    return dates, notes


def is_day_first(values: Iterable[str]) -> bool | None:
    """What a column's dates prove about their order: `None` if nothing, or both orders."""
    proved = set()
    for value in values:
        if digits := _DAY_AND_MONTH.search(value[:_LONGEST]):
            one, other = int(digits[1]), int(digits[2])
            if min(one, other) <= 12 < max(one, other) <= 31:
                proved.add(one > 12)
    return proved.pop() if len(proved) == 1 else None


def _since_1970(count: float) -> datetime:
    # As seconds, anything larger is past the year 5000: it counts milli-, micro- or nanoseconds.
    per_second = next((unit for unit in (1, 10**3, 10**6) if abs(count) < 1e11 * unit), 10**9)
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=count / per_second)


def _from_text(value: str, day_first: bool | None) -> datetime:
    text = " ".join(value.split())
    if len(text) > _LONGEST:
        raise ValueError(value)
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _FRENCH_TUESDAY.sub("", unicodedata.normalize("NFKC", text))
    # dateutil reads "UTC+2" as POSIX does, which is the opposite of what people mean.
    text = re.sub(r"\b(?:UTC|GMT) ?(?=[+-])", "", text)
    digits = _DAY_AND_MONTH.search(text)
    parse = partial(_PARSER.parse, text, dayfirst=bool(digits and day_first), tzinfos=_zone)
    found = parse(default=datetime.min)
    # dateutil takes what is missing from the default, and a date is never made up.
    if found.year == 1 or (found.day == 1 and parse(default=datetime(1, 1, 2)).day != 1):
        raise ValueError(value)
    if digits and day_first is None and found.month != found.day <= 12:
        raise AmbiguousDateError(value)
    return found


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None and name not in _ZONES:
        raise ValueError(name)
    return 3600 * _ZONES[name] if name and offset is None else offset


def _from_number(text: str) -> datetime:
    count = float(text.replace(",", "."))
    if text.isdigit() and len(text) in (8, 14):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    if 30_000 < count < 70_000:  # a spreadsheet's days, from 1982 to 2091
        return datetime(1899, 12, 30) + timedelta(seconds=round(count * 86_400))
    if count < 1e8:  # a year, a row number or a duration
        raise ValueError(text)
    return _since_1970(count)


def _readings(numbers: list[str]) -> tuple[int | None, list[tuple[int, int]]]:
    """The year of a date in digits, and each (month, day) that it may mean, day first."""
    if len(numbers[0]) == 4:
        return int(numbers[0]), [(int(numbers[1]), int(numbers[2]))]
    first, second = int(numbers[0]), int(numbers[1])
    return _year(numbers[2]) if numbers[2:] else None, [(second, first), (first, second)]


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 69 else 1900)
