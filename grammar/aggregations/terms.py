"""Aggregations with a bucket for each distinct value, and the order of their buckets."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from esplan.grammar.aggregations.base import BucketModel, Direction, ValueBuckets, ValueOptions
from esplan.grammar.base import AnyCase, Count, Flag, Integer, Model, Number, OneOrMany, Scalar
from esplan.grammar.queries import AnyQuery
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError


def _one_key(order: dict[str, str]) -> dict[str, str]:
    if not order:
        raise ValueError("Must specify at least one field for [order]")
    return dict([order.popitem()])  # Elasticsearch keeps the last key of an object.


Order: TypeAlias = OneOrMany[Annotated[dict[str, Direction], AfterValidator(_one_key)]]
CollectMode: TypeAlias = Annotated[Literal["depth_first", "breadth_first"], AnyCase]
ExecutionHint: TypeAlias = Literal["map", "global_ordinals"]


class KeySelection(Model):
    """What `include` or `exclude` holds: a regular expression, a list of values, or a partition."""

    pattern: str | None = None
    values: tuple[Scalar, ...] | None = None
    partition: Count | None = None
    num_partitions: Integer | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {"values" if isinstance(data, list) else "pattern": data}
        for key in ("partition", "num_partitions"):
            if key not in data:
                raise EsplanError(f"Missing [{key}] parameter for partition-based include")
        if len(data) > 2:
            unknown = next(key for key in data if key not in ("partition", "num_partitions"))
            raise ValueError(f"Unknown parameter in Include/Exclude clause: {unknown}")
        return data

    @model_validator(mode="after")
    def _check_partition(self) -> Self:
        if self.partition is not None and self.partition >= (self.num_partitions or 0):
            raise EsplanError(f"Partition must be >=0 and < numPartition which is {self.num_partitions}")
        return self


class KeyOptions(Model):
    include: KeySelection | None = None
    exclude: KeySelection | None = None

    @model_validator(mode="after")
    def _check_exclude(self) -> Self:
        if self.exclude and any(part and part.partition is not None for part in (self.include, self.exclude)):
            raise EsplanError("Cannot specify any excludes when using a partition-based include")
        return self


class Thresholds(Model):
    size: Integer = 10
    shard_size: Integer | None = None
    min_doc_count: int = 1
    shard_min_doc_count: int = 0


class RankedOptions(Thresholds):
    order: Order = ()
    show_term_doc_count_error: Flag = False
    collect_mode: CollectMode | None = None


class TermsModel(ValueBuckets, RankedOptions, KeyOptions):
    kind: ClassVar[str] = "terms"

    execution_hint: ExecutionHint | None = None


class MultiTermsSource(ValueOptions, KeyOptions):
    time_zone: str | None = None


class MultiTermsModel(BucketModel, RankedOptions):
    kind: ClassVar[str] = "multi_terms"

    terms: tuple[MultiTermsSource, ...]

    @model_validator(mode="after")
    def _check_terms(self) -> Self:
        if len(self.terms) < 2:
            reason = "The [terms] parameter in the aggregation must be present and have at least 2 fields"
            raise EsplanError(f"{reason} or scripts.", help="for a single field use `terms`")
        return self


class RareTermsModel(ValueBuckets, KeyOptions):
    kind: ClassVar[str] = "rare_terms"

    max_doc_count: Annotated[int, Field(gt=0, le=100)] = 1
    precision: Annotated[Number, Field(ge=0.00001)] = 0.001


class NoOptions(Model):
    pass


class ContingencyOptions(Model):
    include_negatives: Flag = False
    background_is_superset: Flag = True


class GndOptions(Model):
    background_is_superset: Flag = True


class ScriptHeuristic(Model):
    script: Script


class SignificanceOptions(Thresholds, KeyOptions):
    unsupported_keys: ClassVar[frozenset[str]] = frozenset({"p_value"})

    min_doc_count: int = 3
    background_filter: AnyQuery | None = None
    execution_hint: ExecutionHint | None = None
    jlh: NoOptions | None = None
    percentage: NoOptions | None = None
    chi_square: ContingencyOptions | None = None
    mutual_information: ContingencyOptions | None = None
    gnd: GndOptions | None = None
    script_heuristic: ScriptHeuristic | None = None


class SignificantTermsModel(ValueBuckets, SignificanceOptions):
    kind: ClassVar[str] = "significant_terms"


class SignificantTextModel(BucketModel, SignificanceOptions):
    kind: ClassVar[str] = "significant_text"

    field: str
    source_fields: OneOrMany[str] = ()
    filter_duplicate_text: Flag = False
