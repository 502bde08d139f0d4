"""Aggregations with a bucket for each of a list of ranges."""

import ipaddress
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from esplan.grammar.aggregations import ranges as models
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.sources import (
    ADDRESSES,
    DATES,
    NUMBERS,
    POINTS,
    Source,
    compile_source,
    parse_double,
    parse_value,
)
from esplan.planner.aggregations.terms import ValueBuckets
from esplan.planner.aggregations.tree import Aggregation
from esplan.planner.tree import Value
from esplan.runtime.errors import EsplanError
from esplan.schema import geo
from esplan.schema.distances import unit_metres
from esplan.schema.numbers import float32, java_double

_IPV4_PREFIX = 0xFFFF << 32
_LARGEST_FLOAT16 = 65504


@dataclass(frozen=True, slots=True)
class Interval:
    """From `low` up to but without `high`, where None is open. Its bucket shows `key` and `labels`."""

    key: str
    low: Value | None
    high: Value | None
    labels: tuple[tuple[str, Any], ...]


@dataclass(frozen=True, slots=True)
class Distance:
    """How far a point is from an origin, in units of `unit` metres."""

    lat: float
    lon: float
    unit: float
    plane: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranges(ValueBuckets):
    """range, date_range, ip_range, or with `distance` geo_distance. `intervals` ascend, and may overlap."""

    intervals: tuple[Interval, ...]
    distance: Distance | None = None

    @property
    def fixed_buckets(self) -> int:
        return len(self.intervals) * (1 + sum(sub.fixed_buckets for sub in self.subs))


def _float16(value: float) -> float:
    return value if abs(value) > _LARGEST_FLOAT16 else struct.unpack("e", struct.pack("e", value))[0]


_NARROWING: dict[str, Callable[[float], float]] = {"float": float32, "half_float": _float16}


def _ranges(
    model: models.RangesModel,
    site: Site,
    source: Source,
    intervals: list[Interval],
    distance: Distance | None = None,
) -> Aggregation:
    if not intervals:
        reason = f"No [ranges] specified for the [{site.definition.name}] aggregation"
        raise site.refusal(reason, code="missing-key")
    intervals.sort(key=lambda each: (each.low is not None, each.low, each.high is None, each.high))
    return Ranges(
        **site.contents(), source=source, intervals=tuple(intervals), distance=distance, keyed=model.keyed
    )


def _numeric_interval(
    key: str | None, ends: tuple[float | None, ...], source: Source, type: str = ""
) -> Interval:
    """For narrow floats the ends are narrowed too, so that a stored 0.1 lies in a range from 0.1."""
    codec, texts = source.format.codec, []
    labels: list[tuple[str, Any]] = []
    low, high = (end if end is not None and math.isfinite(end) else None for end in ends)
    for side, end in (("from", low), ("to", high)):
        texts.append("*" if end is None else java_double(end) if codec.raw else source.format.text(end))
        if end is not None:
            labels += [(side, end)] if codec.raw else [(side, end), (f"{side}_as_string", texts[-1])]
    if narrow := _NARROWING.get(type):
        low, high = (end and narrow(end) for end in (low, high))
    return Interval("-".join(texts) if key is None else key, low, high, tuple(labels))


@compiles(models.RangesModel)
def _number_or_date_ranges(model: models.RangesModel, site: Site) -> Aggregation:
    dated = isinstance(model, models.DateRangeModel)
    source = compile_source(model, site, DATES if dated else NUMBERS, getattr(model, "time_zone", None))
    field = site.ctx.mapping.field(source.field) if source.field and not source.script else None

    def read(end: Any) -> float | None:
        if end is None or source.kind != "date" or not (dated or isinstance(end, str)):
            return end if end is None else parse_double(end)
        return float(parse_value(source, end if isinstance(end, str) else str(int(end)), site))

    intervals = []
    for index, written in enumerate(model.ranges):
        with site.ctx.inside("ranges", index):
            ends = read(written.low), read(written.high)
        intervals.append(_numeric_interval(written.key, ends, source, field.type if field else ""))
    return _ranges(model, site, source, intervals)


@compiles(models.GeoDistanceModel)
def _geo_distance(model: models.GeoDistanceModel, site: Site) -> Aggregation:
    source = compile_source(model, site, POINTS)
    with site.ctx.inside("origin"):
        lat, lon = geo.parse_point(model.origin)
    with site.ctx.inside("unit"):
        distance = Distance(lat, lon, unit_metres(model.unit), model.distance_type == "plane")
    intervals = []
    for written in model.ranges:
        low = parse_double(written.low or 0)
        high = None if written.high is None else parse_double(written.high)
        upper = "*" if high is None else java_double(high)
        key = f"{java_double(low) if low else '*'}-{upper}" if written.key is None else written.key
        intervals.append(Interval(key, low, high, (("from", low), ("to", high))[: 1 if high is None else 2]))
    return _ranges(model, site, source, intervals, distance)


@compiles(models.IpRangeModel)
def _ip_ranges(model: models.IpRangeModel, site: Site) -> Aggregation:
    source, intervals = compile_source(model, site, ADDRESSES), []
    for index, written in enumerate(model.ranges):
        with site.ctx.inside("ranges", index):
            ends = (
                None if end is None else parse_value(source, end, site) for end in (written.low, written.high)
            )
            low, high = _network_ends(written.mask) if written.mask else ends
        texts = {
            side: source.format.text(end) for side, end in (("from", low), ("to", high)) if end is not None
        }
        key = written.key or written.mask or f"{texts.get('from', '*')}-{texts.get('to', '*')}"
        intervals.append(Interval(key, low, high, tuple(texts.items())))
    return _ranges(model, site, source, intervals)


def _network_ends(mask: str) -> tuple[bytes | None, bytes | None]:
    try:
        network = ipaddress.ip_network(mask, strict=False)
    except ValueError:
        raise EsplanError(f"Expected [ip/prefix] but was [{mask}]") from None
    first = int(network.network_address) | (_IPV4_PREFIX if network.version == 4 else 0)
    end = first + network.num_addresses
    return first.to_bytes(16) if first else None, end.to_bytes(16) if end < 1 << 128 else None
