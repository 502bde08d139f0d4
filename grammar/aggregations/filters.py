"""Aggregations that pick their documents by a query, a relation or chance."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from esplan.grammar.aggregations.base import BucketModel, SingleBucketModel, ValueOptions
from esplan.grammar.base import Count, Flag, Integer, Number
from esplan.grammar.faults import PARSING
from esplan.grammar.queries import AnyQuery
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json


class FilterModel(SingleBucketModel):
    kind: ClassVar[str] = "filter"
    fault_type: ClassVar[str] = PARSING

    query: AnyQuery

    @classmethod
    def unwrap(cls, body: Json) -> Json:
        return {"query": body}


class FiltersModel(BucketModel):
    """`filters` is an object of named queries or an array of nameless ones."""

    kind: ClassVar[str] = "filters"
    fault_type: ClassVar[str] = PARSING

    filters: Annotated[
        Annotated[dict[str, AnyQuery], Tag("[named]")] | Annotated[tuple[AnyQuery, ...], Tag("[nameless]")],
        Discriminator(lambda json: "[nameless]" if isinstance(json, list | tuple) else "[named]"),
    ] = ()
    other_bucket: Flag | None = None
    other_bucket_key: str | None = None
    keyed: Flag = True

    @model_validator(mode="after")
    def _check_filters(self) -> Self:
        if not self.filters:
            raise EsplanError("[filters] cannot be empty.", code="missing-key")
        return self


class AdjacencyMatrixModel(BucketModel):
    kind: ClassVar[str] = "adjacency_matrix"

    filters: Annotated[dict[str, AnyQuery], Field(min_length=1)]
    separator: str = "&"


class MissingModel(SingleBucketModel, ValueOptions):
    kind: ClassVar[str] = "missing"


class GlobalModel(SingleBucketModel):
    kind: ClassVar[str] = "global"
    fault_type: ClassVar[str] = PARSING


class NestedModel(SingleBucketModel):
    kind: ClassVar[str] = "nested"
    fault_type: ClassVar[str] = PARSING

    path: str


class ReverseNestedModel(SingleBucketModel):
    kind: ClassVar[str] = "reverse_nested"
    fault_type: ClassVar[str] = PARSING

    path: str | None = None


class RelativesModel(SingleBucketModel):
    """`type` is the children's, whichever way the join is followed."""

    type: str


class ChildrenModel(RelativesModel):
    kind: ClassVar[str] = "children"


class ParentModel(RelativesModel):
    kind: ClassVar[str] = "parent"


class SamplerModel(SingleBucketModel):
    kind: ClassVar[str] = "sampler"
    fault_type: ClassVar[str] = PARSING

    shard_size: Count = 100


class DiversifiedSamplerModel(SingleBucketModel, ValueOptions):
    kind: ClassVar[str] = "diversified_sampler"

    shard_size: Count = 100
    max_docs_per_value: Count = 1
    execution_hint: Literal["map", "global_ordinals", "bytes_hash"] | None = None


class RandomSamplerModel(SingleBucketModel):
    kind: ClassVar[str] = "random_sampler"

    probability: Number
    seed: Integer | None = None
    shard_seed: Integer | None = None

    @field_validator("probability")
    @classmethod
    def _check_probability(cls, probability: float) -> float:
        if probability <= 0:
            raise EsplanError(f"[probability] must be greater than 0.0, was [{probability}]")
        if probability > 0.5 and probability != 1:
            reason = f"[probability] must be between 0.0 and 0.5 or exactly 1.0, was [{probability}]"
            raise EsplanError(reason)
        return probability
