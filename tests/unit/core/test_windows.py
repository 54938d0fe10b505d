from datetime import UTC, datetime, timedelta

import pytest

from planeyard_core.errors import InvalidError
from planeyard_core.rollouts.windows import MaintenanceWindow


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def open_span(now, **fields):
    """When the next window opens, and the first minute in which it is closed again."""
    window = MaintenanceWindow.parse({"timeZone": "Europe/Berlin", "days": ["Sun"], "durationMinutes": 60} | fields)
    start = end = window.opens_at(utc(now))
    while window.opens_at(end) == end:
        end += timedelta(minutes=1)
    return f"{start:%m-%d %H:%M}", f"{end:%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("now", "fields", "span"),
    [
        ("2027-03-16", {"start": "04:00"}, ("03-21 03:00", "03-21 04:00")),
        ("2027-03-23", {"start": "04:00"}, ("03-28 02:00", "03-28 03:00")),
        # Berlin's clocks skip 02:30 on the first of these days, and show it twice on the second.
        ("2027-03-23", {"start": "02:30"}, ("03-28 01:30", "03-28 02:30")),
        ("2027-10-26", {"start": "02:30"}, ("10-31 00:30", "10-31 01:30")),
        ("2027-10-31T01:30", {"start": "02:30"}, ("11-07 01:30", "11-07 02:30")),
        ("2027-03-23", {"start": "01:00", "durationMinutes": 180}, ("03-28 00:00", "03-28 03:00")),
        ("2027-10-26", {"start": "01:00", "durationMinutes": 180}, ("10-30 23:00", "10-31 02:00")),
        ("2027-01-10T23:10", {"start": "23:30"}, ("01-10 23:10", "01-10 23:30")),
        (
            "2027-03-28T22:10",
            {"start": "23:30", "days": ["Sat"], "durationMinutes": 1440},
            ("03-28 22:10", "03-28 22:30"),
        ),
        ("2027-01-05", {"start": "9:00", "timeZone": "Pacific/Auckland"}, ("01-09 20:00", "01-09 21:00")),
        ("2027-09-28", {"start": "02:15", "timeZone": "Australia/Lord_Howe"}, ("10-02 15:45", "10-02 16:45")),
        ("2027-01-05T12:00", {"start": "03:00", "days": [], "timeZone": "UTC"}, ("01-06 03:00", "01-06 04:00")),
    ],
)
def test_a_window_opens_once_by_the_local_clock_and_lasts_its_real_minutes(now, fields, span):
    assert open_span(now, **fields) == span


def test_days_and_zones_are_taken_as_people_type_them():
    window = MaintenanceWindow.parse({"days": ["sunday", " SAT"], "start": "02:00", "timeZone": "europe/berlin "})

    assert (window.days, window.time_zone) == (["Sun", "Sat"], "Europe/Berlin")


@pytest.mark.parametrize(
    "fields",
    [
        *({"timeZone": name} for name in ("CEST", "+02:00", "localtime", "../../etc/passwd", None)),
        *({"start": text} for text in ("24:00", "2am", 1320)),
        {"durationMinutes": 5},
    ],
)
def test_a_window_that_cannot_be_kept_is_refused_by_its_field(fields):
    with pytest.raises(InvalidError) as raised:
        MaintenanceWindow.parse({"start": "02:00", "timeZone": "UTC"} | fields)

    assert [error.field for error in raised.value.errors] == list(fields)
