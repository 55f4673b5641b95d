"""The days and months that a question names, in French or English."""

import re
from dataclasses import dataclass
from datetime import date

from memoire.search.terms import fold

_NAMES = """january jan janvier janv, february feb fevrier fevr fev, march mars,
    april apr avril avr, may mai, june jun juin, july jul juillet juil, august aug aout,
    september sept sep septembre, october oct octobre, november nov novembre,
    december dec decembre"""
MONTHS = {name: n for n, names in enumerate(_NAMES.split(","), start=1) for name in names.split()}
_AMBIGUOUS = frozenset({"may", "march", "jan", "jun", "sept"})
_BEFORE_A_MONTH = re.compile(r"\b(?:in|of|since|during|last|early|late|mid|until)[ -]$")
_DAY = r"(\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"((?:19|20)\d\d)"
_WRITTEN = re.compile(
    rf"\b(?:{_DAY} ?(?:of )?)?({'|'.join(MONTHS)})\b\.?(?: (?:the )?{_DAY}\b)?(?:,? ?{_YEAR})?\b"
)
_ISO = re.compile(rf"\b{_YEAR}-(\d\d)-(\d\d)\b")
_SLASHED = re.compile(rf"\b(\d\d?)/(\d\d?)/{_YEAR}\b")
_BARE_YEAR = re.compile(rf"\b{_YEAR}\b")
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
    found = [Period(int(y), int(m), int(d)) for y, m, d in _ISO.findall(text)]
    for first, second, year in _SLASHED.findall(text):
        # 03/04 is in April in Paris and in March in New York.
        found += [Period(int(year), int(m), int(d)) for m, d in ((first, second), (second, first))]
    for match in _WRITTEN.finditer(text):
        before, month, after, year = match.groups()
        day, at = before or after, match.start()
        if day or year or month not in _AMBIGUOUS or _BEFORE_A_MONTH.search(text[:at][-8:]):
            found.append(Period(int(year) if year else None, MONTHS[month], int(day or 0) or None))
    return list(dict.fromkeys(found or [Period(int(year)) for year in _BARE_YEAR.findall(text)]))
