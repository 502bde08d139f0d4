"""The composite aggregation, which pages through every combination of several sources' keys."""

from collections import Counter
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from esplan.grammar.aggregations.base import BucketModel, Direction, ValueOptions
from esplan.grammar.aggregations.histograms import DateInterval, NumberInterval
from esplan.grammar.base import AnyCase, Choice, Flag, Integer, OneOrMany, Scalar
from esplan.grammar.queries.geo import BoundingBox
from esplan.runtime.errors import EsplanError


class KeySource(ValueOptions):
    order: Direction = "asc"
    missing_bucket: Flag = False
    missing_order: Annotated[Literal["first", "last", "default"], AnyCase] = "default"

    @model_validator(mode="after")
    def _check_missing(self) -> Self:
        if self.missing is not None:
            raise EsplanError(
                "a source does not take [missing]", at=("missing",), help="use `missing_bucket`"
            )
        if self.missing_order != "default" and not self.missing_bucket:
            raise EsplanError("missingOrder can only be set if missingBucket is true", at=("missing_order",))
        return self


class HistogramSource(KeySource, NumberInterval):
    pass


class DateHistogramSource(KeySource, DateInterval):
    pass


class GeotileSource(KeySource):
    precision: Integer | None = None
    bounds: BoundingBox | None = None


class AnySource(Choice):
    terms: KeySource | None = None
    histogram: HistogramSource | None = None
    date_histogram: DateHistogramSource | None = None
    geotile_grid: GeotileSource | None = None


class CompositeModel(BucketModel):
    kind: ClassVar[str] = "composite"

    sources: OneOrMany[Annotated[dict[str, AnySource], Field(min_length=1, max_length=1)]]
    size: Annotated[Integer, Field(gt=0)] = 10
    after: dict[str, Scalar | None] | None = None

    @model_validator(mode="before")
    @classmethod
    def _require_sources(cls, data: Any) -> Any:
        if "sources" not in data:
            raise EsplanError("Required [sources]", code="missing-key")
        if not data["sources"]:
            raise EsplanError("Composite [sources] cannot be null or empty", at=("sources",))
        return data

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        uses = Counter(name for source in self.sources for name in source)
        if repeated := [name for name, count in uses.items() if count > 1]:
            reason = f"Composite source names must be unique, found duplicates: [{', '.join(repeated)}]"
            raise EsplanError(reason, at=("sources",))
        return self
