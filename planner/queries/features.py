"""distance_feature, rank_feature and sparse_vector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from esplan.grammar.faults import parse
from esplan.grammar.queries.scoring import (
    DistanceFeatureQuery,
    PruningConfig,
    PruningOptions,
    RankFeatureQuery,
)
from esplan.grammar.queries.vectors import SparseVectorQuery
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.function_score import creating_query, read_length, read_origin
from esplan.planner.queries.values import searched_field, unmapped
from esplan.planner.tree import Bool, MatchNone, Query, boosted
from esplan.runtime.errors import EsplanError
from esplan.runtime.units import parse_millis
from esplan.schema.numbers import float32, java_double, java_float

FEATURE_FIELD = "_feature"  # where Lucene's index has every `rank_feature` field, as a term


@dataclass(frozen=True, slots=True)
class DistanceFeature(Query):
    """`origin` is a point, with `pivot` in metres, or else both are in the units of a date's column."""

    field: str
    origin: float | tuple[float, float]
    pivot: float

    def __str__(self) -> str:
        if isinstance(self.origin, tuple):
            lat, lon = map(java_double, self.origin)
            place = f"originLat={lat},originLon={lon},pivotDistance={java_double(self.pivot)}"
            return f"LatLonPointDistanceFeatureQuery(field={self.field},{place})"
        return f"LongDistanceFeatureQuery(field={self.field},origin={self.origin},pivotDistance={self.pivot})"


@dataclass(frozen=True, slots=True)
class Feature(Query):
    """A score from a stored weight: that of `name` in a field of features, or else the field's own."""

    field: str
    name: str | None
    function: str = "linear"
    pivot: float | None = None
    """For `log`, the scaling factor. For `saturation`, None stands for the weights' geometric mean."""
    exponent: float = 1.0

    @property
    def lucene_names(self) -> tuple[str, str]:
        return (FEATURE_FIELD, self.field) if self.name is None else (self.field, self.name)

    def __str__(self) -> str:
        pivot = "null" if self.pivot is None else java_float(self.pivot)
        function = {
            "linear": "LinearFunction",
            "log": f"LogFunction(scalingFactor={pivot})",
            "saturation": f"SaturationFunction(pivot={pivot})",
            "sigmoid": f"SigmoidFunction(pivot={pivot}, a={java_float(self.exponent)})",
        }[self.function]
        return "FeatureQuery(field={}, feature={}, function={})".format(*self.lucene_names, function)


@dataclass(frozen=True, slots=True)
class PrunedTokens(Query):
    """Weighted tokens, less those that are both common in the shard and light in the query."""

    field: str
    tokens: tuple[tuple[str, float], ...]
    config: PruningConfig

    def __str__(self) -> str:
        return f"pruned({weighted_tokens(self.field, self.tokens)})"


@compiles(DistanceFeatureQuery)
def compile_distance_feature(model: DistanceFeatureQuery, ctx: Context) -> Query:
    field = searched_field(model.field, ctx)
    if field is None:
        return unmapped(model.field)
    if field.kind not in ("date", "geo_point"):
        allowed = "query can only be run on a date, date_nanos or geo_point field type!"
        reason = f"failed to create query: Illegal data type of [{field.type}]![distance_feature] {allowed}"
        raise ctx.fault(reason, "field", code="wrong-type")
    field.require_searchable()
    with ctx.inside("pivot"), creating_query(ctx):
        if field.kind == "date":
            pivot: float = parse_nanos(model.pivot, "distance_feature.pivot") // (1 if field.nanos else 10**6)
        else:
            pivot = read_length(field, model.pivot, "distance_feature.pivot")
        if not pivot > 0:
            raise EsplanError(f"pivotDistance must be > 0, got {pivot}")
    with ctx.inside("origin"):
        return DistanceFeature(field.name, read_origin(field, model.origin, ctx, round_up=True), pivot)


def parse_nanos(duration: str, setting: str) -> int:
    """Every unit is a whole number of nanoseconds, so a million times as many is one of milliseconds."""
    parse_millis(duration, setting)
    digits = duration.strip().rstrip("abcdefghijklmnopqrstuvwxyz").strip()
    return int(digits) * parse_millis(duration.replace(digits, "1000000", 1), setting)


@compiles(RankFeatureQuery)
def compile_rank_feature(model: RankFeatureQuery, ctx: Context) -> Query:
    field, name = ctx.mapping.field(model.field), None
    if field is None:
        parent, _, name = model.field.rpartition(".")
        field = ctx.mapping.field(parent)
        if field is None or field.kind != "features":
            return unmapped(model.field)
    elif field.kind != "rank_feature":
        allowed = (
            "[rank_feature] query only works on [rank_feature] fields and features of [rank_features] fields"
        )
        raise ctx.fault(f"failed to create query: {allowed}, not [{field.type}]", "field", code="wrong-type")
    if model.log:
        if not getattr(field.options, "positive_score_impact", True):
            reason = "Cannot use the [log] function with a field that has a negative score impact"
            raise ctx.fault(f"failed to create query: {reason} as it would trigger negative scores", "log")
        return Feature(field.name, name, "log", float32(model.log.scaling_factor))
    if model.sigmoid:
        return Feature(
            field.name, name, "sigmoid", float32(model.sigmoid.pivot), float32(model.sigmoid.exponent)
        )
    if model.linear:
        return Feature(field.name, name)
    given = model.saturation.pivot if model.saturation else None
    return Feature(field.name, name, "saturation", None if given is None else float32(given))


@compiles(SparseVectorQuery)
def compile_sparse_vector(model: SparseVectorQuery, ctx: Context) -> Query:
    field = searched_field(model.field, ctx)
    if field is None:
        return unmapped(model.field)
    if field.kind != "features":
        reason = f"field [{model.field}] must be type [sparse_vector] but is type [{field.type}]"
        raise ctx.fault(f"failed to create query: {reason}", "field", code="wrong-type")
    ctx.count_clauses(len(model.query_vector))
    tokens = tuple((token, float32(weight)) for token, weight in model.query_vector.items())
    mapped = getattr(field.options, "index_options", None) or {"prune": field.type == "sparse_vector"}
    defaults = parse(PruningOptions, mapped)
    if not (defaults.prune if model.prune is None else model.prune):
        return weighted_tokens(field.name, tokens)
    config = defaults.pruning_config or PruningConfig()
    if model.pruning_config is not None:
        config = parse(PruningConfig, model.pruning_config, *ctx.at, "pruning_config")
    return PrunedTokens(field.name, tokens, config)


def weighted_tokens(field: str, tokens: Sequence[tuple[str, float]]) -> Query:
    clauses = tuple(boosted(Feature(field, token), weight) for token, weight in tokens)
    return Bool(should=clauses, min_should_match=1) if clauses else MatchNone("no tokens to look for")
