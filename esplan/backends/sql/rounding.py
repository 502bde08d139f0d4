"""Rounding a value to its bucket's key.

A database's `date_trunc` and `AT TIME ZONE` differ from Elasticsearch where clocks change, and know no
offsets or fixed intervals. So the statement carries the zone's periods, as our own rounding sees them,
and within a period it needs only arithmetic.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from esplan.backends.sql.dialects import Writer
from esplan.planner.aggregations.rounding import DateSteps, NumberSteps
from esplan.schema.dates.civil import DAY, WEEK
from esplan.schema.dates.rounding import MONTHS, Rounding
from esplan.schema.dates.zones import Zone, parse_zone

ZONES_KNOWN = range(-3_786_825_600_000, 4_102_444_800_000)  # From 1850, before any clock changed, to 2100.

_PERIOD = ("slot", "since", "until", "shift", "first_key")
_SLOT_BITS = 35  # About 13 months. Periods are joined by slot, so that a row meets only a few.
_MONDAY = 4 * DAY  # The first of 1970.
_FAR = 2**62


class Rounded(NamedTuple):
    key: str
    join: str = ""
    """What must follow the item of FROM that the value comes from."""


def rounded(write: Writer, value: str, steps: NumberSteps | DateSteps) -> Rounded:
    if isinstance(steps, NumberSteps):
        width, offset = (write.value(float(each), "DOUBLE") for each in (steps.width, steps.offset))
        return Rounded(write("(FLOOR((CAST({0} AS DOUBLE) - {2}) / {1}) * {1} + {2})", value, width, offset))
    instant, fixed = _plus(write.cast(value, "BIGINT"), -steps.offset), steps.rounding.zone.fixed
    if fixed is not None:
        return Rounded(_plus(_floor(write, _plus(instant, fixed), steps), steps.offset - fixed))
    zone = write.alias("zone")
    start = f"{_floor(write, f'({instant} + {zone}.shift)', steps)} - {zone}.shift"
    key = f"CASE WHEN {start} <= {zone}.since THEN {zone}.first_key ELSE {start} END"
    columns = (
        f"CAST(UNNEST(STRING_TO_ARRAY({write.value(numbers, 'TEXT')}, ' ')) AS BIGINT) AS {name}"
        for name, numbers in zip(_PERIOD, _periods(steps.interval, steps.zone), strict=True)
    )
    slot = f"LEAST(GREATEST({instant}, {ZONES_KNOWN.start}), {ZONES_KNOWN.stop}) >> {_SLOT_BITS}"
    within = f"{zone}.slot = ({slot}) AND {instant} >= {zone}.since AND {instant} < {zone}.until"
    return Rounded(
        _plus(key, steps.offset), f" LEFT JOIN (SELECT {', '.join(columns)}) AS {zone} ON {within}"
    )


def _plus(value: str, millis: int) -> str:
    return f"({value} {'-' if millis < 0 else '+'} {abs(millis)})" if millis else value


def _floor(write: Writer, local: str, steps: DateSteps) -> str:
    if steps.interval in MONTHS:
        return write.idiom("start_of", f"'{steps.interval}'", local)
    # SQL's remainder has the sign of the dividend, which before 1970 would round up.
    since_start, length = _plus(local, -_MONDAY if steps.interval == "week" else 0), steps.rounding.length
    return f"({local} - ({since_start} % {length} + CAST({length} AS BIGINT)) % {length})"


@lru_cache(maxsize=256)
def _periods(interval: str | int, zone_name: str) -> tuple[str, ...]:
    """A list of numbers for each of `_PERIOD`. A bucket that would start by `since` has `first_key`."""
    zone = parse_zone(zone_name)
    rounding, starts = Rounding(interval, zone), set(_changes(zone_name))
    if isinstance(interval, str) and rounding.length >= DAY:
        starts.update(filter(None, (_second_midnight(rounding, change) for change in _changes(zone_name))))
    rows = []
    for since, until in pairwise([-_FAR, *sorted(starts), _FAR]):
        first, last = max(since, ZONES_KNOWN.start), min(until - 1, ZONES_KNOWN.stop)
        period = since, until, zone.offset(first), rounding.round(first)
        rows += [(slot, *period) for slot in range(first >> _SLOT_BITS, (last >> _SLOT_BITS) + 1)]
    return tuple(" ".join(map(str, column)) for column in zip(*rows, strict=True))


def _second_midnight(rounding: Rounding, change: int) -> int | None:
    """A day starts at the first of two midnights, so the second needs a period of its own."""
    before, after = rounding.zone.offset(change - 1), rounding.zone.offset(change)
    steady = Rounding(rounding.interval, Zone("", rounding.zone.tzinfo, after))
    midnight = steady.round(change + before - after - 1)
    return midnight if midnight > change else None


@lru_cache(maxsize=64)
def _changes(zone_name: str) -> tuple[int, ...]:
    zone = parse_zone(zone_name)
    probes = [(instant, zone.offset(instant)) for instant in ZONES_KNOWN[:: WEEK // 2]]
    return tuple(zone.transition(a, b) for (a, before), (b, after) in pairwise(probes) if before != after)
