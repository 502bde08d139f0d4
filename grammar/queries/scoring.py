"""Queries that compute scores, or matches, from values and scripts."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from esplan.grammar.base import AnyCase, Flag, Model, Number, Scalar, keys_of
from esplan.grammar.faults import malformed
from esplan.grammar.queries.base import AnyQuery, FieldQuery, QueryModel, take_field
from esplan.grammar.queries.options import MinimumShouldMatch
from esplan.grammar.scripts import Script
from esplan.runtime.errors import EsplanError

Modifier = Literal["none", "log", "log1p", "log2p", "ln", "ln1p", "ln2p", "square", "sqrt", "reciprocal"]
PositiveNumber = Annotated[Number, Field(gt=0)]


class FieldValueFactor(Model):
    field: str
    factor: Number = 1.0
    modifier: Annotated[Modifier, AnyCase] = "none"
    missing: Number | None = None


class RandomScore(Model):
    seed: Scalar | None = None
    field: str | None = None


class ScriptFunction(Model):
    script: Script


class DecayCurve(Model):
    origin: Any = None
    scale: Scalar
    offset: Scalar | None = None
    decay: Annotated[Number, Field(gt=0, lt=1)] = 0.5


class Decay(Model):
    """Written as `{field: curve, "multi_value_mode": ...}`."""

    field: str
    curve: DecayCurve
    multi_value_mode: Annotated[Literal["min", "max", "avg", "sum", "median"], AnyCase] = "min"

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, body: Any) -> Any:
        return take_field(cls, "decay", body, "curve") if isinstance(body, dict) else body


class FunctionOptions(Model):
    """At most one function, and a weight."""

    weight: Annotated[Number, Field(ge=0)] | None = None
    field_value_factor: FieldValueFactor | None = None
    random_score: RandomScore | None = None
    script_score: ScriptFunction | None = None
    gauss: Decay | None = None
    exp: Decay | None = None
    linear: Decay | None = None

    @property
    def function_names(self) -> list[str]:
        return sorted(self.model_fields_set & keys_of(FunctionOptions) - {"weight"})

    @model_validator(mode="after")
    def _one_function(self) -> Self:
        if len(names := self.function_names) > 1:
            reason = f"failed to parse [function_score] query. already found function [{names[0]}],"
            raise malformed(
                f"{reason} now encountering [{names[1]}].",
                names[1],
                help="give each its own entry in `functions`",
            )
        return self


class ScoreFunction(FunctionOptions):
    filter: AnyQuery | None = None
    name: Annotated[str | None, Field(alias="_name")] = None

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.weight is None and not self.function_names:
            raise malformed(
                "failed to parse [function_score] query. an entry in functions list is missing a function."
            )
        return self


class FunctionScoreQuery(QueryModel, FunctionOptions):
    """Either `functions` is set, or the query itself holds the one function."""

    kind = "function_score"

    query: AnyQuery | None = None
    functions: tuple[ScoreFunction, ...] = ()
    score_mode: Annotated[Literal["multiply", "sum", "avg", "first", "max", "min"], AnyCase] = "multiply"
    boost_mode: Annotated[Literal["multiply", "replace", "sum", "avg", "max", "min"], AnyCase] = "multiply"
    max_boost: Number | None = None
    min_score: Number | None = None

    @model_validator(mode="after")
    def _list_or_function(self) -> Self:
        if self.functions and (self.function_names or self.weight is not None):
            reason = "you can either define [functions] array or a single function, not both."
            raise malformed(f"failed to parse [function_score] query. {reason}", "functions")
        return self


class ScriptQuery(QueryModel):
    kind = "script"

    script: Script


class ScriptScoreQuery(QueryModel):
    kind = "script_score"

    query: AnyQuery
    script: Script
    min_score: Number | None = None


class TermsSetQuery(FieldQuery):
    kind = "terms_set"

    terms: tuple[Scalar, ...]
    minimum_should_match: MinimumShouldMatch | None = None
    minimum_should_match_field: str | None = None
    minimum_should_match_script: Script | None = None

    @model_validator(mode="after")
    def _one_minimum(self) -> Self:
        if sum(key.startswith("minimum_should_match") for key in self.model_fields_set) != 1:
            raise EsplanError("[terms_set] requires exactly one way to find the minimum that should match")
        return self


class DistanceFeatureQuery(QueryModel):
    kind = "distance_feature"

    field: str
    origin: Any
    pivot: str


class Saturation(Model):
    pivot: PositiveNumber | None = None


class Logarithm(Model):
    scaling_factor: Annotated[Number, Field(ge=1)]


class Sigmoid(Model):
    pivot: PositiveNumber
    exponent: PositiveNumber


class Linear(Model):
    pass


class RankFeatureQuery(QueryModel):
    kind = "rank_feature"

    field: str
    saturation: Saturation | None = None
    log: Logarithm | None = None
    sigmoid: Sigmoid | None = None
    linear: Linear | None = None

    @model_validator(mode="after")
    def _one_function(self) -> Self:
        if [self.saturation, self.log, self.sigmoid, self.linear].count(None) < 3:
            raise EsplanError("Can only specify one of [log], [saturation], [sigmoid] and [linear]")
        return self


class PruningConfig(Model):
    tokens_freq_ratio_threshold: Annotated[Number, Field(ge=1, le=100)] = 5
    tokens_weight_threshold: Annotated[Number, Field(ge=0, le=1)] = 0.4
    only_score_pruned_tokens: Flag = False


class PruningOptions(Model):
    """A `sparse_vector` field's `index_options`."""

    prune: Flag | None = None
    pruning_config: PruningConfig | None = None
