"""The ways in which a value is rounded to the key of a bucket."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from esplan.grammar.aggregations.histograms import DateInterval
from esplan.grammar.queries.geo import BoundingBox
from esplan.planner.aggregations.compiler import Site
from esplan.runtime.errors import EsplanError
from esplan.runtime.units import parse_millis
from esplan.schema.dates.civil import DAY, HOUR, MINUTE, SECOND, WEEK
from esplan.schema.dates.rounding import Rounding
from esplan.schema.dates.zones import parse_zone
from esplan.schema.geo import Box

USUAL_MILLIS = {
    "second": SECOND,
    "minute": MINUTE,
    "hour": HOUR,
    "day": DAY,
    "week": WEEK,
    "month": 365 * DAY // 12,
    "quarter": 365 * DAY // 4,
    "year": 365 * DAY,
}
CALENDAR_UNITS = {
    name: unit for unit, letter in zip(USUAL_MILLIS, "smhdwMqy", strict=True) for name in (unit, f"1{letter}")
}


@dataclass(frozen=True, slots=True)
class NumberSteps:
    width: float
    offset: float = 0.0

    def __str__(self) -> str:
        return f"steps of {self.width:g}"


@dataclass(frozen=True, slots=True)
class DateSteps:
    """`interval` is a calendar unit, or a fixed number of milliseconds."""

    interval: str | int
    zone: str | None = None
    offset: int = 0

    @property
    def rounding(self) -> Rounding:
        return _rounding(self.interval, self.zone, self.offset)

    @property
    def usual_millis(self) -> int:
        return USUAL_MILLIS[self.interval] if isinstance(self.interval, str) else self.interval

    def __str__(self) -> str:
        return f"{self.interval}s" if isinstance(self.interval, str) else f"steps of {self.interval} ms"


@lru_cache(maxsize=256)
def _rounding(interval: str | int, zone: str | None, offset: int) -> Rounding:
    return Rounding(interval, parse_zone(zone), offset)


@dataclass(frozen=True, slots=True)
class Networks:
    prefix_length: int
    ipv6: bool = False

    def __str__(self) -> str:
        return f"/{self.prefix_length} networks"


@dataclass(frozen=True, slots=True)
class GeoCells:
    """Map tiles, or else geohash cells. Those outside `box` are dropped."""

    tiles: bool
    precision: int
    box: Box | None = None

    def __str__(self) -> str:
        return f"{'tiles' if self.tiles else 'geohash cells'} of precision {self.precision}"


Steps: TypeAlias = NumberSteps | DateSteps | Networks | GeoCells


def duration_millis(text: str) -> int:
    """The length of a fixed interval, or the usual one of a calendar unit."""
    return USUAL_MILLIS[CALENDAR_UNITS[text]] if text in CALENDAR_UNITS else _fixed_millis(text, "unit")


def _fixed_millis(text: str, setting: str) -> int:
    millis = parse_millis(text, setting)
    if not 0 < millis < 2**62:
        raise EsplanError("Zero or negative time interval not supported")
    return millis


def date_steps(model: DateInterval, site: Site) -> DateSteps:
    interval: str | int
    if model.fixed_interval is not None:
        with site.ctx.inside("fixed_interval"):
            interval = _fixed_millis(model.fixed_interval, "date_histogram.fixedInterval")
    elif model.calendar_interval in CALENDAR_UNITS:
        interval = CALENDAR_UNITS[model.calendar_interval]
    else:
        reason = (
            f"The supplied interval [{model.calendar_interval}] could not be parsed as a calendar interval."
        )
        help = "a calendar interval is one unit, such as `1d` or `month`; for multiples use `fixed_interval`"
        raise site.refusal(reason, "calendar_interval", help=help)
    with site.ctx.inside("offset"):
        offset = _offset_millis(model.offset)
    steps = DateSteps(interval, model.time_zone, offset)
    with site.ctx.inside("time_zone"):
        _ = steps.rounding
    return steps


def _offset_millis(offset: int | str) -> int:
    if isinstance(offset, str):
        length = parse_millis(offset.lstrip("+-"), "DateHistogramAggregationBuilder.parseOffset")
        offset = -length if offset.startswith("-") else length
    if abs(offset) >= 2**53:
        raise EsplanError(f"[offset] is out of range: [{offset}]")
    return offset


def geo_cells(tiles: bool, precision: int | str | None, bounds: BoundingBox | None, site: Site) -> GeoCells:
    from esplan.planner.queries.geo import bounding_box

    with site.ctx.inside("precision"):
        level = _tile_zoom(precision) if tiles else _geohash_length(precision)
    with site.ctx.inside("bounds"):
        return GeoCells(tiles, level, bounding_box(bounds) if bounds else None)


def _tile_zoom(precision: int | str | None) -> int:
    if precision is None:
        return 7
    if not (str(precision).isdecimal() and int(precision) <= 29):
        raise EsplanError(f"Invalid geotile_grid precision of {precision}. Must be between 0 and 29.")
    return int(precision)


def _geohash_length(precision: int | str | None) -> int:
    if precision is None:
        return 5
    length = (
        int(precision) if str(precision).lstrip("-").isdecimal() else _length_for_distance(str(precision))
    )
    if not 1 <= length <= 12:
        raise EsplanError(f"Invalid geohash aggregation precision of {length}. Must be between 1 and 12.")
    return length


def _length_for_distance(distance: str) -> int:
    """The shortest geohash whose cells have a diagonal of at most `distance` at the equator."""
    from esplan.schema.distances import parse_distance

    metres, equator, meridian = parse_distance(distance), 40_075_016.686, 19_970_326.371
    sides = {length: (2 ** ((5 * length + 1) // 2), 2 ** (5 * length // 2)) for length in range(1, 13)}
    fitting = (
        length for length, (x, y) in sides.items() if abs(complex(equator / x, meridian / y)) <= metres
    )
    return next(fitting, 13)
