import re

import pytest

from memoire.text.dates import date_at, read_date


@pytest.mark.parametrize(
    ("value", "iso"),
    [
        ("2026-03-14T09:30:00+01:00", "2026-03-14T09:30:00+01:00"),
        ("2026-03-14 09:30:00 UTC", "2026-03-14T09:30:00+00:00"),
        ("2026/3/14 9:30", "2026-03-14T09:30:00"),
        ("14.03.26 09:30", "2026-03-14T09:30:00"),
        ("3/14/2026 12:30 AM", "2026-03-14T00:30:00"),
        ("mar. 1er déc. 2026 à 9h30", "2026-12-01T09:30:00"),
        ("March 2nd, 2026 at 9:30 pm", "2026-03-02T21:30:00"),
        ("Tue Oct 31 22:10:47 +0000 2017", "2017-10-31T22:10:47+00:00"),
        ("Sat, 14 Mar 2026 09:30:00 -0500", "2026-03-14T09:30:00-05:00"),
        (1773480600, "2026-03-14T09:30:00+00:00"),
        ("1773480600500", "2026-03-14T09:30:00.500000+00:00"),
        ("46095,5", "2026-03-14T12:00:00"),
    ],
)
def test_dates_keep_their_offset_or_their_lack_of_one(value, iso):
    assert read_date(value).isoformat() == iso


@pytest.mark.parametrize(
    "value", ["", "hier", "10:32", "12", "01/02/2026", "31/02/2026", float("nan"), 1e99, True, None]
)
def test_a_date_is_never_made_up(value):
    with pytest.raises(ValueError):
        read_date(value)


@pytest.mark.parametrize(
    ("text", "year", "days"),
    [
        ("du 12 au 19 août 2026", 2026, [(8, 12), (8, 19)]),
        ("on May the 7th, 2023", 2023, [(5, 7)]),
        ("le 1er Février", None, [(2, 1)]),
        ("due 2023-05-07T10:00", 2023, [(5, 7)]),
        ("le 03/04/26", 2026, [(4, 3), (3, 4)]),
    ],
)
def test_a_date_in_a_sentence_gives_every_day_that_it_may_mean(text, year, days):
    found = date_at(text, re.search(r"\d", text).start())
    assert (found.year, found.days) == (year, days)
