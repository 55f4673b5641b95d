"""The days and months that a question names, in French or English."""

import re
from dataclasses import dataclass
from datetime import date

from memoire.search.terms import fold
from memoire.text.dates import MONTHS, date_at, year_at

_AMBIGUOUS = frozenset({"may", "march", "mar", "jan", "jun", "sept"})
_BEFORE_A_MONTH = re.compile(r"\b(?:in|of|since|during|last|early|late|mid|until)[ -]$")
_NUMBER = re.compile(r"\b\d")
_MONTH = re.compile(rf"\b(?:{'|'.join(MONTHS)})\b")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_TOLD_WITHIN = 10
"""People tell what happened in the days that follow."""


@dataclass(frozen=True)
class Period:
    """A day, a month or a year. What the question leaves unsaid is `None`."""

    year: int | None = None
    month: int | None = None
    day: int | None = None

    def closeness(self, said: date) -> float:
        """From 0 to 1: how likely what was said that day is to be about this period."""
        if self.month is None:
            return 0.3 * (said.year == self.year)
        year = self.year or said.year - (said.month == 1 and self.month == 12)
        if self.day is None:
            months = (said.year - year) * 12 + said.month - self.month
            return 0.7 if months == 0 else 0.3 * (months == 1 and said.day <= _TOLD_WITHIN)
        try:
            days = (said - date(year, self.month, self.day)).days
        except ValueError:
            return 0.0
        return 1.0 if days == 0 else 0.7 if 0 < days <= _TOLD_WITHIN else 0.3 * (-7 <= days < 0)


def periods(question: str) -> list[Period]:
    text = fold(question)
    found: list[Period] = []
    taken: set[int] = set()
    for number in _NUMBER.finditer(text):
        if number.start() not in taken and (written := date_at(text, number.start())):
            taken.update(range(written.start, written.end))
            if written.year or not written.in_digits:  # "10/10" is more often a score
                found += [Period(written.year, *day) for day in written.days]
    for month in _MONTH.finditer(text):
        at, year = month.start(), year_at(text, month.end())
        sure = year or month[0] not in _AMBIGUOUS or _BEFORE_A_MONTH.search(text[:at][-8:])
        if sure and at not in taken:
            found.append(Period(year, MONTHS[month[0]]))
    return list(dict.fromkeys(found or [Period(int(year)) for year in _YEAR.findall(text)]))
