"""Aggregations that round numbers, dates, addresses or points into buckets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from esplan.grammar.aggregations import histograms as models
from esplan.grammar.aggregations.base import SingleBucketModel, ValueOptions
from esplan.planner.aggregations.compiler import Site, compiles
from esplan.planner.aggregations.paths import BY_KEY, Order, compile_order
from esplan.planner.aggregations.rounding import (
    DateSteps,
    GeoCells,
    Networks,
    NumberSteps,
    date_steps,
    geo_cells,
)
from esplan.planner.aggregations.sources import (
    ADDRESSES,
    DATES,
    NUMBERS,
    POINTS,
    Format,
    Source,
    compile_source,
    parse_double,
    parse_value,
)
from esplan.planner.aggregations.terms import ValueBuckets, suggested_shard_size
from esplan.planner.aggregations.tree import Aggregation

Limits = tuple[Any, Any]  # The least and the greatest key. None is open.

# The units that auto_date_histogram tries, each with its letter and the multiples that it may use.
AUTO_UNITS = {
    "second": ("s", (1, 5, 10, 30)),
    "minute": ("m", (1, 5, 10, 30)),
    "hour": ("h", (1, 3, 12)),
    "day": ("d", (1, 7)),
    "month": ("M", (1, 3)),
    "year": ("y", (1, 5, 10, 20, 50, 100)),
}
MAX_AUTO_BUCKETS = 65_536 // 30


@dataclass(frozen=True, slots=True, kw_only=True)
class Histogram(ValueBuckets):
    """histogram or date_histogram. Empty buckets reach out to `extended_bounds`, which are keys."""

    steps: NumberSteps | DateSteps
    min_doc_count: int = 0
    extended_bounds: Limits = (None, None)
    hard_bounds: Limits = (None, None)
    order: tuple[Order, ...] = (BY_KEY,)

    @property
    def hard_limits(self) -> tuple[float, float]:
        """With infinity for an open end."""
        low, high = self.hard_bounds
        return -math.inf if low is None else low, math.inf if high is None else high


@dataclass(frozen=True, slots=True, kw_only=True)
class AutoDateHistogram(ValueBuckets):
    target: int
    units: tuple[str, ...]
    zone: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class VariableWidthHistogram(ValueBuckets):
    target: int
    shard_size: int


@dataclass(frozen=True, slots=True, kw_only=True)
class IpPrefix(ValueBuckets):
    steps: Networks
    min_doc_count: int = 1
    append_prefix_length: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class GeoGrid(ValueBuckets):
    steps: GeoCells
    size: int
    shard_size: int


def dated_source(model: ValueOptions, site: Site, zone: str | None, *, ranges: bool = False) -> Source:
    """Any number counts as a date here, but only a date field's keys print as one."""
    source = compile_source(model, site, (*DATES, "range") if ranges else DATES, zone)
    if source.kind == "range" and source.format.type != "date":
        raise site.refusal(
            f"Expected date range type but found range type [{source.field}]", "field", code="wrong-type"
        )
    return source


def _histogram(
    model: models.HistogramOptions,
    site: Site,
    source: Source,
    steps: NumberSteps | DateSteps,
    limits: list[Limits],
) -> Aggregation:
    if model.min_doc_count < 0:
        found = f"Found [{model.min_doc_count}] in [{site.definition.name}]"
        raise site.refusal(f"[minDocCount] must be greater than or equal to 0. {found}", "min_doc_count")
    contents = site.contents()
    return Histogram(
        **contents,
        source=source,
        steps=steps,
        min_doc_count=model.min_doc_count,
        extended_bounds=limits[0],
        hard_bounds=limits[1],
        order=compile_order(model.order, contents, BY_KEY, site),
        keyed=model.keyed,
    )


def _limits(model: models.HistogramOptions, site: Site, read: Callable[[Any], float]) -> list[Limits]:
    """The extended and the hard bounds."""
    limits: list[Limits] = []
    for key, bounds in (("extended_bounds", model.extended_bounds), ("hard_bounds", model.hard_bounds)):
        with site.ctx.inside(key):
            ends = (bounds.min, bounds.max) if bounds else (None, None)
            low, high = (None if end is None else read(end) for end in ends)
        if low is not None and high is not None and low > high:
            sides = f"[{key}.min][{low}] cannot be greater than [{key}.max][{high}]"
            raise site.refusal(f"{sides} for histogram aggregation [{site.definition.name}]", key)
        limits.append((low, high))
    (low, high), (floor, ceiling) = limits
    if (None not in (low, floor) and low < floor) or (None not in (high, ceiling) and high > ceiling):
        shown = f"hard bounds: [{floor}--{ceiling}], extended bounds: [{low}--{high}]"
        raise site.refusal(f"Extended bounds have to be inside hard bounds, {shown}", "extended_bounds")
    return limits


@compiles(models.HistogramModel)
def _number_histogram(model: models.HistogramModel, site: Site) -> Aggregation:
    source = compile_source(model, site, (*NUMBERS, "range"))
    steps = NumberSteps(model.interval, model.offset)
    if source.kind == "range" and source.format.type != "double":
        reason = f"Expected numeric range type but found non-numeric range [{source.field}]"
        raise site.refusal(reason, "field", code="wrong-type")

    def read(end: Any) -> float:
        if not math.isfinite(number := parse_double(end)):
            raise site.refusal(f"bounds must be finite, got: {end}")
        return number

    return _histogram(model, site, source, steps, _limits(model, site, read))


@compiles(models.DateHistogramModel)
def _date_histogram(model: models.DateHistogramModel, site: Site) -> Aggregation:
    source, steps = dated_source(model, site, model.time_zone, ranges=True), date_steps(model, site)
    dates = Source(
        "date",
        source.format if source.format.type == "date" else Format("date", model.format, model.time_zone),
    )
    unshifted = replace(steps, offset=0).rounding

    def read(end: Any) -> int:
        millis: Any = parse_value(dates, end, site) if isinstance(end, str) else end
        if abs(millis) >= 2**62:
            raise site.refusal(f"bounds are out of range: [{end}]")
        return unshifted.round(int(millis))

    extended, hard = _limits(model, site, read)
    low, high = (None if end is None else end + steps.offset for end in extended)
    return _histogram(model, site, source, steps, [(low, high), hard])


@compiles(models.AutoDateHistogramModel)
def _auto_date_histogram(model: models.AutoDateHistogramModel, site: Site) -> Aggregation:
    units, least = tuple(AUTO_UNITS), model.minimum_interval or "second"
    if least not in units:
        raise site.refusal(f"minimum_interval must be one of [{', '.join(units)}]", "minimum_interval")
    if model.buckets > MAX_AUTO_BUCKETS:
        raise site.refusal(f"buckets must be less than {MAX_AUTO_BUCKETS}", "buckets")
    source, units = dated_source(model, site, model.time_zone), units[units.index(least) :]
    return AutoDateHistogram(
        **site.contents(), source=source, target=model.buckets, units=units, zone=model.time_zone
    )


@compiles(models.VariableWidthHistogramModel)
def _variable_width_histogram(model: models.VariableWidthHistogramModel, site: Site) -> Aggregation:
    shard_size = model.shard_size or 50 * model.buckets
    buffer = model.initial_buffer or min(10 * shard_size, 50_000)
    if model.buckets > 65_536:
        raise site.refusal("buckets must be less than 65536", "buckets")
    if buffer < model.buckets:
        reason = f"initial_buffer must be at least buckets but was [{buffer}<{model.buckets}]"
        raise site.refusal(f"{reason} for [{site.definition.name}]", "initial_buffer")
    if shard_size * 3 // 4 < model.buckets:
        reason = f"3/4 of shard_size must be at least buckets but was [{shard_size * 3 // 4}<{model.buckets}]"
        raise site.refusal(f"{reason} for [{site.definition.name}]", "shard_size")
    if not all(isinstance(parent.body, SingleBucketModel) for parent in site.parents):
        reason = "[variable_width_histogram] cannot be nested inside an aggregation that collects more than"
        raise site.refusal(f"{reason} a single bucket.")
    source = compile_source(model, site)
    return VariableWidthHistogram(
        **site.contents(), source=source, target=model.buckets, shard_size=shard_size
    )


@compiles(models.IpPrefixModel)
def _ip_prefix(model: models.IpPrefixModel, site: Site) -> Aggregation:
    return IpPrefix(
        source=compile_source(model, site, ADDRESSES),
        steps=Networks(model.prefix_length, model.is_ipv6),
        min_doc_count=model.min_doc_count,
        append_prefix_length=model.append_prefix_length,
        keyed=model.keyed,
        **site.contents(),
    )


@compiles(models.GeoGridModel)
def _geo_grid(model: models.GeoGridModel, site: Site) -> Aggregation:
    return GeoGrid(
        source=compile_source(model, site, POINTS),
        steps=geo_cells(model.kind == "geotile_grid", model.precision, model.bounds, site),
        size=model.size,
        shard_size=max(model.shard_size or suggested_shard_size(model.size), model.size),
        **site.contents(),
    )
