import random
from datetime import UTC, datetime

import pytest

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.schema.dates.formats import date_format
from esplan.schema.dates.math import resolve
from esplan.schema.dates.zones import parse_zone

ISO = date_format("strict_date_optional_time_nanos")
MOMENT = ISO.parse("2021-01-03T15:04:05.678Z")  # A Sunday, in the last ISO week of 2020.


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("strict_date_optional_time", "2021-01-03T15:04:05.678Z"),
        ("basic_date", "20210103"),
        ("basic_date_time_no_millis", "20210103T150405Z"),
        ("ordinal_date", "2021-003"),
        ("week_date", "2020-W53-7"),
        ("basic_week_date_time", "2020W537T150405.678Z"),
        ("date_hour_minute", "2021-01-03T15:04"),
        ("t_time", "T15:04:05.678Z"),
        ("epoch_second", "1609686245.678"),
        ("epoch_millis", "1609686245678"),
        ("yyyy/MM/dd HH:mm", "2021/01/03 15:04"),
        ("EEEE, MMMM d ''yy h:mm a", "Sunday, January 3 '21 3:04 PM"),
        ("yyyyMMdd 'at' HHmmZ", "20210103 at 1504+0000"),
        ("YYYY-'W'ww", "2021-W02"),
    ],
)
def test_prints_and_reads_back(pattern, text):
    format = date_format(pattern)
    assert format.format(MOMENT) == text
    assert format.format(format.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "down", "up"),
    [
        ("2024", "2024-01-01T00:00:00.000Z", "2024-01-01T23:59:59.999999999Z"),
        ("2024-02-29T10", "2024-02-29T10:00:00.000Z", "2024-02-29T10:59:59.999999999Z"),
        ("2024-02-29T10:30+02:00", "2024-02-29T08:30:00.000Z", "2024-02-29T08:30:59.999999999Z"),
        ("2024-02-29T10:30:00,5Z", "2024-02-29T10:30:00.500Z", "2024-02-29T10:30:00.500Z"),
        ("-1500", "-1500-01-01T00:00:00.000Z", "-1500-01-01T23:59:59.999999999Z"),
        ("86400000", "1970-01-02T00:00:00.000Z", "1970-01-02T00:00:00.000999999Z"),
    ],
)
def test_missing_parts_round_down_or_up(text, down, up):
    assert ISO.format(date_format().parse(text)) == down
    assert ISO.format(date_format().parse(text, round_up=True)) == up


@pytest.mark.parametrize(
    "text", ["2023-02-29", "2024-1-1", "2024-01-01 10:00", "2024-01-01T24:00", "١٢٣", ""]
)
def test_refuses_what_the_format_does_not_cover(text):
    with pytest.raises(EsplanError, match="parse"):
        date_format().parse(text)


def test_agrees_with_the_standard_library():
    rng = random.Random(1)
    for _ in range(300):
        seconds = rng.randint(-(2**30), 2**33)
        zone = parse_zone(rng.choice(["Europe/Berlin", "+05:30", "America/Sao_Paulo"]))
        text = datetime.fromtimestamp(seconds, UTC).astimezone(zone.tzinfo).isoformat(timespec="milliseconds")
        assert date_format().parse(text) == seconds * 10**9
        assert date_format().format(seconds * 10**9, zone) == text


def test_the_ends_of_a_long_print():
    assert date_format().format((2**63 - 1) * 10**6) == "+292278994-08-17T07:12:55.807Z"


def test_names_follow_the_locale():
    nanos = date_format("E, d MMM yyyy HH:mm:ss Z", "fr").parse("mer., 6 déc. 2000 02:55:00 -0800")
    assert ISO.format(nanos) == "2000-12-06T10:55:00.000Z"


def test_bad_patterns():
    with pytest.raises(EsplanError, match=r"Invalid format: \[yyyy-bb\]: Unknown pattern letter: b"):
        date_format("yyyy-bb")
    with pytest.raises(EsplanError, match="too many of open width"):
        date_format("yd" * 10)
    with pytest.raises(Unsupported):
        date_format("zzzz")


@pytest.mark.parametrize(
    ("text", "zone", "round_up", "expected"),
    [
        ("now-1d/d", None, False, "2021-01-02T00:00:00.000Z"),
        ("now/w", None, True, "2021-01-03T23:59:59.999Z"),
        ("now+h", None, False, "2021-01-03T16:04:05.678Z"),
        ("2024-01-31||+1M", None, True, "2024-02-29T00:00:00.000Z"),
        ("2024-03-30T12:00||+1d", "Europe/Berlin", False, "2024-03-31T10:00:00.000Z"),
        ("2024-03-30T12:00||+24h", "Europe/Berlin", False, "2024-03-31T11:00:00.000Z"),
        ("2024-05-05||/y", "+01:00", True, "2024-12-31T22:59:59.999Z"),
    ],
)
def test_date_math(text, zone, round_up, expected):
    assert ISO.format(resolve(text, ISO, parse_zone(zone), MOMENT // 10**6, round_up)) == expected


@pytest.mark.parametrize(
    ("text", "reason", "offset"),
    [
        ("now-1x", "unit [x] not supported for date math [-1x]", 5),
        ("now-1", "truncated date math [-1]", 5),
        ("now*2d", "operator not supported for date math [*2d]", 3),
        ("2024||/2d", "rounding `/` can only be used on single unit types [/2d]", 7),
    ],
)
def test_date_math_faults_say_where(text, reason, offset):
    with pytest.raises(EsplanError) as caught:
        resolve(text, ISO)
    assert (caught.value.reason, caught.value.offset) == (reason, offset)
