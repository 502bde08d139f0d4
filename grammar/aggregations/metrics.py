"""Aggregations that turn documents into numbers."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from esplan.grammar.aggregations.base import AggregationModel, ValueOptions
from esplan.grammar.base import AnyCase, Flag, Integer, Model, Number, OneOrMany
from esplan.grammar.faults import PARSING
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError

DEFAULT_PERCENTS = (1.0, 5.0, 25.0, 50.0, 75.0, 95.0, 99.0)
_CARDINALITY_HINTS = (
    "global_ordinals",
    "segment_ordinals",
    "direct",
    "save_memory_heuristic",
    "save_time_heuristic",
)


class ValueMetric(AggregationModel, ValueOptions):
    pass


class StatisticModel(ValueMetric):
    """A metric that follows from the count, sum and extremes of its values."""


class MinModel(StatisticModel):
    kind: ClassVar[str] = "min"


class MaxModel(StatisticModel):
    kind: ClassVar[str] = "max"


class SumModel(StatisticModel):
    kind: ClassVar[str] = "sum"


class AvgModel(StatisticModel):
    kind: ClassVar[str] = "avg"


class StatsModel(StatisticModel):
    kind: ClassVar[str] = "stats"


class ExtendedStatsModel(StatisticModel):
    kind: ClassVar[str] = "extended_stats"

    sigma: Number = 2.0


class ValueCountModel(ValueMetric):
    kind: ClassVar[str] = "value_count"


class WeightedAvgModel(AggregationModel):
    kind: ClassVar[str] = "weighted_avg"

    value: ValueOptions
    weight: ValueOptions
    format: str | None = None
    value_type: Literal["double", "long", "number", "numeric"] | None = None


class CardinalityModel(ValueMetric):
    kind: ClassVar[str] = "cardinality"

    precision_threshold: int = 3000
    rehash: Flag = True
    execution_hint: Annotated[str, AnyCase] = "save_time_heuristic"

    @field_validator("execution_hint")
    @classmethod
    def _check_hint(cls, hint: str) -> str:
        if hint not in _CARDINALITY_HINTS:
            reason = f"Invalid execution mode for cardinality aggregation.  Got [{hint}]"
            raise EsplanError(f"{reason}, expected one of [{', '.join(_CARDINALITY_HINTS)}]")
        return hint


class DigestOptions(Model):
    """How Elasticsearch would estimate. The answers here are exact, so only their validity matters."""

    compression: Number = 100.0
    execution_hint: Annotated[str, AnyCase] = "default"

    @field_validator("execution_hint")
    @classmethod
    def _check_hint(cls, hint: str) -> str:
        if hint not in ("default", "high_accuracy"):
            raise EsplanError(f"Invalid execution_hint [{hint}], valid values are [default, high_accuracy]")
        return hint


class HdrOptions(Model):
    number_of_significant_value_digits: Integer = 3

    @field_validator("number_of_significant_value_digits")
    @classmethod
    def _check_digits(cls, digits: int) -> int:
        if not 0 <= digits <= 5:
            raise EsplanError("[numberOfSignificantValueDigits] must be between 0 and 5")
        return digits


class QuantileMetric(ValueMetric):
    points: tuple[float, ...]
    keyed: Flag = True
    tdigest: DigestOptions | None = None
    hdr: HdrOptions | None = None

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.tdigest and self.hdr:
            raise EsplanError("Only one percentiles method should be declared.")
        return self


def check_percents(percents: tuple[float, ...]) -> tuple[float, ...]:
    if not percents:
        raise EsplanError("[percents] must not be empty")
    for percent in percents:
        if not 0 <= percent <= 100:
            raise EsplanError(f"percent must be in [0,100], got [{percent}]")
    return percents


class PercentilesModel(QuantileMetric):
    kind: ClassVar[str] = "percentiles"

    points: OneOrMany[Number] = Field(DEFAULT_PERCENTS, alias="percents")

    @field_validator("points")
    @classmethod
    def _check_percents(cls, percents: tuple[float, ...]) -> tuple[float, ...]:
        ordered = sorted(check_percents(percents))
        for percent, following in pairwise(ordered):
            if percent == following:
                raise EsplanError(f"percent [{percent}] has been specified twice")
        return tuple(ordered)


class PercentileRanksModel(QuantileMetric):
    kind: ClassVar[str] = "percentile_ranks"

    points: OneOrMany[Number] = Field(alias="values")

    @field_validator("points")
    @classmethod
    def _check_values(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if not values:
            raise EsplanError("[values] must not be an empty array")
        return tuple(sorted(values))


class MedianAbsoluteDeviationModel(ValueMetric, DigestOptions):
    kind: ClassVar[str] = "median_absolute_deviation"


class BoxplotModel(ValueMetric, DigestOptions):
    kind: ClassVar[str] = "boxplot"


class StringStatsModel(ValueMetric):
    kind: ClassVar[str] = "string_stats"

    show_distribution: Flag = False


class MatrixStatsModel(AggregationModel):
    kind: ClassVar[str] = "matrix_stats"
    fault_type: ClassVar[str] = PARSING

    fields: Annotated[tuple[str, ...], Field(min_length=1)]
    missing: dict[str, Number] = Field(default_factory=dict)
    mode: Annotated[Literal["avg", "min", "max", "sum", "median"], AnyCase] = "avg"


class GeoBoundsModel(ValueMetric):
    kind: ClassVar[str] = "geo_bounds"

    wrap_longitude: Flag = True


class GeoCentroidModel(ValueMetric):
    kind: ClassVar[str] = "geo_centroid"


class ScriptedMetricModel(AggregationModel):
    kind: ClassVar[str] = "scripted_metric"

    init_script: Script | None = None
    map_script: Script
    combine_script: Script
    reduce_script: Script
    params: dict[str, Any] = Field(default_factory=dict)
