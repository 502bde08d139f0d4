"""Aggregations that work on the buckets of others."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from esplan.grammar.aggregations.base import AggregationModel, Direction
from esplan.grammar.aggregations.metrics import DEFAULT_PERCENTS, check_percents
from esplan.grammar.base import AnyCase, Count, Flag, Integer, Model, Number, OneOrMany
from esplan.grammar.faults import invalid_request
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError

GapPolicy: TypeAlias = Annotated[Literal["skip", "insert_zeros", "keep_values"], AnyCase]


def _single(paths: Any) -> Any:
    if isinstance(paths, list) and len(paths) != 1:
        raise invalid_request("buckets_path must contain a single entry")
    return paths[0] if isinstance(paths, list) else paths


def _named(paths: Any) -> Any:
    if isinstance(paths, list):
        return {f"_value{i}": path for i, path in enumerate(paths)}
    return {"_value": paths} if isinstance(paths, str) else paths


class PipelineModel(AggregationModel):
    gap_policy: GapPolicy = "skip"


class PathPipeline(PipelineModel):
    buckets_path: Annotated[str, BeforeValidator(_single)]
    format: str | None = None


class SiblingModel(PathPipeline):
    """Sums up the buckets of an aggregation that stands beside it."""


class AvgBucketModel(SiblingModel):
    kind: ClassVar[str] = "avg_bucket"


class SumBucketModel(SiblingModel):
    kind: ClassVar[str] = "sum_bucket"


class MinBucketModel(SiblingModel):
    kind: ClassVar[str] = "min_bucket"


class MaxBucketModel(SiblingModel):
    kind: ClassVar[str] = "max_bucket"


class StatsBucketModel(SiblingModel):
    kind: ClassVar[str] = "stats_bucket"


class ExtendedStatsBucketModel(SiblingModel):
    kind: ClassVar[str] = "extended_stats_bucket"

    sigma: Annotated[Number, Field(ge=0)] = 2.0


class PercentilesBucketModel(SiblingModel):
    kind: ClassVar[str] = "percentiles_bucket"

    percents: Annotated[OneOrMany[Number], AfterValidator(check_percents)] = DEFAULT_PERCENTS
    keyed: Flag = True


class SeriesModel(PathPipeline):
    """Works along the buckets of the histogram that it stands in."""


class DerivativeModel(SeriesModel):
    kind: ClassVar[str] = "derivative"

    unit: str | None = None


class CumulativeSumModel(SeriesModel):
    kind: ClassVar[str] = "cumulative_sum"


class SerialDiffModel(SeriesModel):
    kind: ClassVar[str] = "serial_diff"

    lag: Annotated[Integer, Field(gt=0)] = 1


class MovingFnModel(SeriesModel):
    kind: ClassVar[str] = "moving_fn"

    script: Script
    window: Integer
    shift: Integer = 0

    @field_validator("window")
    @classmethod
    def _check_window(cls, window: int) -> int:
        if window <= 0:
            raise EsplanError("[window] must be a positive, non-zero integer.")
        return window


class NormalizeModel(PathPipeline):
    kind: ClassVar[str] = "normalize"

    method: Literal["rescale_0_1", "rescale_0_100", "percent_of_sum", "mean", "z-score", "softmax"]


class ScriptPipeline(PipelineModel):
    buckets_path: Annotated[dict[str, str], BeforeValidator(_named)]
    script: Script


class BucketScriptModel(ScriptPipeline):
    kind: ClassVar[str] = "bucket_script"

    format: str | None = None


class BucketSelectorModel(ScriptPipeline):
    kind: ClassVar[str] = "bucket_selector"


class SortDirection(Model):
    order: Direction = "asc"

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, data: Any) -> Any:
        return {"order": data} if isinstance(data, str) else data


def _path_with_direction(sort: Any) -> Any:
    return {sort: "asc"} if isinstance(sort, str) else sort


class BucketSortModel(PipelineModel):
    kind: ClassVar[str] = "bucket_sort"

    sort: OneOrMany[Annotated[dict[str, SortDirection], BeforeValidator(_path_with_direction)]] = ()
    skip: Count = Field(0, alias="from")
    size: Annotated[Integer, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        if not self.sort and self.size is None and self.skip == 0:
            reason = "[bucket_sort] is configured to perform nothing. Please set either of [sort, size, from]"
            raise invalid_request(reason)
        return self
