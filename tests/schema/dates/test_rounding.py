import random

import numpy as np
import pytest

from esplan.schema.dates.civil import DAY, HOUR, MINUTE
from esplan.schema.dates.formats import date_format
from esplan.schema.dates.rounding import Rounding
from esplan.schema.dates.zones import parse_zone

ISO = date_format()
CLOCK_CHANGES = {
    "Europe/Berlin": ["2024-03-31T01:00Z", "2024-10-27T01:00Z"],
    "America/Sao_Paulo": ["2017-10-15T03:00Z", "2018-02-18T02:00Z"],
    "Australia/Lord_Howe": ["2024-04-06T15:00Z", "2024-10-05T15:30Z"],
    "+05:45": ["1969-12-31"],
}


def millis(text):
    return ISO.parse(text) // 10**6


@pytest.mark.parametrize(
    ("interval", "zone", "instant", "start"),
    [
        ("quarter", "UTC", "2024-08-15", "2024-07-01"),
        ("week", "UTC", "1970-01-01", "1969-12-29"),
        ("day", "America/Sao_Paulo", "2017-10-15T12:00-02:00", "2017-10-15T01:00-02:00"),
        ("hour", "Europe/Berlin", "2024-10-27T02:30+01:00", "2024-10-27T02:00+01:00"),
        (12 * HOUR, "Europe/Berlin", "2024-03-31T08:00+02:00", "2024-03-31T00:00+01:00"),
        (2 * HOUR, "Europe/Berlin", "2024-03-31T03:30+02:00", "2024-03-31T03:00+02:00"),
    ],
)
def test_bucket_starts(interval, zone, instant, start):
    assert Rounding(interval, parse_zone(zone)).round(millis(instant)) == millis(start)


@pytest.mark.parametrize("interval", ["hour", "day", "week", "month", 20 * MINUTE, 7 * HOUR, 30 * DAY])
@pytest.mark.parametrize("zone", CLOCK_CHANGES)
def test_edges_and_arrays_agree_with_rounding_one_by_one(interval, zone):
    rng = random.Random(3)
    for change in map(millis, CLOCK_CHANGES[zone]):
        rounding = Rounding(interval, parse_zone(zone), rng.choice([0, 6 * HOUR]))
        instants = list(range(change - 2 * DAY, change + 2 * DAY, 10 * MINUTE))
        starts = [rounding.round(instant) for instant in instants]
        assert all(rounding.round(start) == start for start in set(starts))
        assert rounding.round_all(np.array(instants)).tolist() == starts
        assert rounding.edges(instants[0], instants[-1])[:-1] == sorted(set(starts))


@pytest.mark.parametrize("interval", ["day", "month"])
@pytest.mark.parametrize("first", [0, 7, 8, 20])
@pytest.mark.parametrize("offset", [0, -30 * MINUTE, 6 * HOUR])
def test_arrays_follow_clocks_that_go_back_into_the_day_before(interval, first, offset):
    rounding = Rounding(interval, parse_zone("America/St_Johns"), offset)
    change = millis("2009-11-01T02:31:00Z") + offset
    instants = list(range(change - 7 * MINUTE, change + 2 * HOUR, MINUTE))[first:]
    assert rounding.round_all(np.array(instants)).tolist() == list(map(rounding.round, instants))
