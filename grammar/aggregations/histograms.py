"""Aggregations that round numbers, dates, addresses or points into buckets."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from esplan.grammar.aggregations.base import ValueBuckets
from esplan.grammar.aggregations.terms import Order
from esplan.grammar.base import Count, Flag, Integer, Model, Number, Scalar
from esplan.grammar.queries.geo import BoundingBox
from esplan.runtime.errors import EsplanError


class Bounds(Model):
    min: Scalar | None = None
    max: Scalar | None = None


class HistogramOptions(ValueBuckets):
    min_doc_count: int = 0
    extended_bounds: Bounds | None = None
    hard_bounds: Bounds | None = None
    order: Order = ()
    keyed: Flag = False


class NumberInterval(Model):
    interval: Number

    @field_validator("interval")
    @classmethod
    def _check_interval(cls, interval: float) -> float:
        if interval <= 0:
            raise EsplanError("[interval] must be >0 for histogram aggregation")
        return interval


class HistogramModel(HistogramOptions, NumberInterval):
    kind: ClassVar[str] = "histogram"

    offset: Number = 0.0


class DateInterval(Model):
    calendar_interval: str | None = None
    fixed_interval: str | None = None
    offset: int | str = 0
    time_zone: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_plain_interval(cls, data: Any) -> Any:
        if isinstance(data, dict) and "interval" in data:
            raise EsplanError(
                "[date_histogram] unknown field [interval]",
                "x_content_parse_exception",
                code="unknown-key",
                at=("interval",),
                help="use `calendar_interval` or `fixed_interval`",
            )
        return data

    @model_validator(mode="after")
    def _check_interval(self) -> Self:
        if self.calendar_interval is not None and self.fixed_interval is not None:
            raise EsplanError("Cannot use [fixed_interval] with [calendar_interval] configuration option.")
        if self.calendar_interval is None and self.fixed_interval is None:
            help = "give `calendar_interval` or `fixed_interval`"
            raise EsplanError("Invalid interval specified, must be non-null and non-empty", help=help)
        return self


class DateHistogramModel(HistogramOptions, DateInterval):
    kind: ClassVar[str] = "date_histogram"


class AutoDateHistogramModel(ValueBuckets):
    kind: ClassVar[str] = "auto_date_histogram"

    buckets: Annotated[Integer, Field(gt=0)] = 10
    minimum_interval: str | None = None
    time_zone: str | None = None


class VariableWidthHistogramModel(ValueBuckets):
    kind: ClassVar[str] = "variable_width_histogram"

    buckets: Annotated[Integer, Field(gt=0)] = 10
    shard_size: Annotated[Integer, Field(gt=1)] | None = None
    initial_buffer: Annotated[Integer, Field(gt=0)] | None = None


class IpPrefixModel(ValueBuckets):
    kind: ClassVar[str] = "ip_prefix"

    prefix_length: Integer
    is_ipv6: Flag = False
    append_prefix_length: Flag = False
    keyed: Flag = False
    min_doc_count: Annotated[int, Field(ge=1)] = 1

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        longest = 128 if self.is_ipv6 else 32
        if not 0 <= self.prefix_length <= longest:
            reason = f"[prefix_length] must be in range [0, {longest}] while value is [{self.prefix_length}]"
            raise EsplanError(reason, at=("prefix_length",))
        return self


class GeoGridModel(ValueBuckets):
    precision: int | str | None = None
    bounds: BoundingBox | None = None
    size: Annotated[Integer, Field(gt=0)] = 10_000
    shard_size: Count | None = None


class GeohashGridModel(GeoGridModel):
    kind: ClassVar[str] = "geohash_grid"


class GeotileGridModel(GeoGridModel):
    kind: ClassVar[str] = "geotile_grid"
