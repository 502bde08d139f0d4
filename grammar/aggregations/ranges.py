"""Aggregations with a bucket for each of a list of ranges."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AliasChoices, Field

from esplan.grammar.aggregations.base import ValueBuckets
from esplan.grammar.base import AnyCase, Flag, Model, OneOrMany, Scalar


class Interval(Model):
    key: str | None = None
    low: Scalar | None = Field(None, alias="from")
    high: Scalar | None = Field(None, alias="to")


class IpInterval(Interval):
    mask: str | None = None


class RangesModel(ValueBuckets):
    ranges: OneOrMany[Interval] = ()
    keyed: Flag = False


class RangeModel(RangesModel):
    kind: ClassVar[str] = "range"


class DateRangeModel(RangesModel):
    kind: ClassVar[str] = "date_range"

    time_zone: str | None = None


class IpRangeModel(RangesModel):
    kind: ClassVar[str] = "ip_range"

    ranges: OneOrMany[IpInterval] = ()


class GeoDistanceModel(RangesModel):
    kind: ClassVar[str] = "geo_distance"

    origin: Any = Field(validation_alias=AliasChoices("origin", "center", "point", "por"))
    unit: str = "m"
    distance_type: Annotated[Literal["arc", "plane"], AnyCase] = "arc"
