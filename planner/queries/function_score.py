"""function_score."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

from esplan.grammar.base import as_text
from esplan.grammar.queries import scoring as models
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.lower import Lowering, lower
from esplan.planner.physical import Computed, Operator
from esplan.planner.scripts.compiled import CompiledScript, Purpose, compile_script
from esplan.planner.tree import MatchAll, MatchNone, Query
from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.hashes import java_string_hash
from esplan.runtime.units import parse_millis
from esplan.schema.fields import FieldType
from esplan.schema.geo import parse_point
from esplan.schema.numbers import FLOAT32_MAX, float32, java_double, java_float, parse_number


@dataclass(frozen=True, slots=True)
class FieldFactor:
    field: str
    factor: float
    modifier: str
    missing: float | None

    def __str__(self) -> str:
        default = "" if self.missing is None else f"?:{java_double(self.missing)}"
        return f"{self.modifier}(doc['{self.field}'].value{default} * factor={java_float(self.factor)})"


@dataclass(frozen=True, slots=True)
class Decay:
    """Dates count in milliseconds, and the distances from a point, which is the `origin` pair, in metres."""

    shape: str
    field: str
    origin: float | tuple[float, float]
    scale: float
    offset: float
    decay: float
    mode: str

    def __str__(self) -> str:
        curve = f"origin={self.origin}, scale={self.scale}, offset={self.offset}, decay={self.decay}"
        return f"{self.shape}({self.field}, {curve})"


@dataclass(frozen=True, slots=True)
class Random:
    """Without a field, a score depends on the document's number."""

    seed: int
    field: str | None

    def __str__(self) -> str:
        return f"random score function (seed: {self.seed}, field: {self.field or 'null'})"


Formula: TypeAlias = FieldFactor | Decay | Random | CompiledScript


@dataclass(frozen=True, slots=True)
class Function:
    formula: Formula | None
    weight: float | None
    name: str | None = None

    def __str__(self) -> str:
        weight = None if self.weight is None else java_float(self.weight)
        return " * ".join(str(part) for part in (self.formula, weight) if part)


@dataclass(frozen=True, slots=True)
class FunctionScore(Query):
    unscored = ("filters",)
    always_scored = ("query",)
    may_fail = True

    query: Query
    functions: tuple[Function, ...]
    filters: tuple[Query | None, ...]
    """Beside `functions`: the documents that each applies to, where that is not all."""
    score_mode: str = "multiply"
    boost_mode: str = "multiply"
    max_boost: float = FLOAT32_MAX
    min_score: float | None = None

    def __str__(self) -> str:
        parts = (
            f"{{filter({only}), function [{function}]}}" if only else f"{{{function}}}"
            for function, only in zip(self.functions, self.filters, strict=True)
        )
        return f"function score ({self.query}, functions: [{''.join(parts)}])"


@compiles(models.FunctionScoreQuery)
def compile_function_score(model: models.FunctionScoreQuery, ctx: Context) -> Query:
    query = compile_query(model.query, ctx) if model.query else MatchAll()
    functions, filters = [], []
    for place, entry in enumerate(model.functions):
        only = compile_query(entry.filter, ctx) if entry.filter else None
        filters.append(None if only == MatchAll() else only)
        with ctx.inside("functions", place):
            functions.append(_function(entry, entry.name, ctx))
        _report_by_name(entry, functions[-1], only or MatchAll(), ctx)
    if model.function_names or model.weight is not None:
        functions, filters = [_function(model, None, ctx)], [None]
    if isinstance(query, MatchNone):
        return query
    return FunctionScore(
        query,
        tuple(functions),
        tuple(filters),
        "first" if filters == [None] else model.score_mode,
        model.boost_mode,
        FLOAT32_MAX if model.max_boost is None else float32(model.max_boost),
        None if model.min_score is None else float32(model.min_score),
    )


def _report_by_name(entry: models.ScoreFunction, function: Function, only: Query, ctx: Context) -> None:
    """A hit's `matched_queries` has the function's value, under its own name or else its filter's."""
    name = entry.name
    if entry.filter and entry.filter.name is not None:
        ctx.named.pop(entry.filter.name, None)
        name = name or entry.filter.name
    if name is not None:
        ctx.named[name] = FunctionScore(only, (function,), (None,), "first", "replace")


@contextmanager
def creating_query(ctx: Context) -> Iterator[None]:
    """Elasticsearch reads these options on the shard, and so reports a bad one as a fault of the shard."""
    try:
        yield
    except EsplanError as error:
        if isinstance(error, Unsupported) or error.type not in (
            "illegal_argument_exception",
            "number_format_exception",
        ):
            raise
        fault = ctx.fault(
            f"failed to create query: {error.reason}", code=error.code, help=error.help, caused_by=error
        )
        fault.at = error.at or fault.at
        raise fault from None


def _function(model: models.FunctionOptions, name: str | None, ctx: Context) -> Function:
    formula: Formula | None = None
    for key in model.function_names:
        if (written := getattr(model, key)) is not None:
            with ctx.inside(key), creating_query(ctx):
                formula = _formula(key, written, ctx)
    return Function(formula, None if model.weight is None else float32(model.weight), name)


def _formula(key: str, model: Any, ctx: Context) -> Formula:
    if isinstance(model, models.FieldValueFactor):
        return _field_factor(model, ctx)
    if isinstance(model, models.RandomScore):
        return _random(model, ctx)
    if isinstance(model, models.ScriptFunction):
        with ctx.inside("script"):
            return compile_script(model.script, ctx, Purpose.SCORE)
    with ctx.inside(model.field):
        return _decay(key, model, ctx)


def _field_factor(model: models.FieldValueFactor, ctx: Context) -> FieldFactor:
    field = ctx.mapping.field(model.field)
    if field is None and model.missing is None:
        reason = f"Unable to find a field mapper for field [{model.field}]. No 'missing' value defined."
        raise EsplanError(reason, "exception", at=(*ctx.at, "field"), code="unknown-field")
    if field is not None:
        field.require_column()
        if field.kind not in ("number", "date", "boolean"):
            raise field.refusal("field_value_factor")
    return FieldFactor(model.field, float32(model.factor), model.modifier, model.missing)


def _random(model: models.RandomScore, ctx: Context) -> Random:
    if model.seed is None:
        ctx.uses_now = True
        return Random(_hash_of(ctx.now), None)
    name = model.field or "_seq_no"
    if (field := ctx.mapping.field(name)) is None:
        reason = (
            f"Field [{name}] is not mapped on [{ctx.index}] and cannot be used as a source of random numbers."
        )
        raise EsplanError(reason, at=(*ctx.at, "field"), code="unknown-field")
    field.require_column()
    if type(model.seed) is float:
        raise EsplanError(
            f"random_score seed must be an int, long or string, not '{model.seed}'", "parsing_exception"
        )
    return Random(
        _hash_of(model.seed) if type(model.seed) is int else java_string_hash(as_text(model.seed)), name
    )


def _hash_of(seed: int) -> int:
    """An int is its own hash, and a long has `Long.hashCode`."""
    return seed if -(2**31) <= seed < 2**31 else ((seed ^ seed >> 32) + 2**31) % 2**32 - 2**31


def _decay(shape: str, model: models.Decay, ctx: Context) -> Decay:
    field = ctx.mapping.field(model.field)
    if field is None:
        raise EsplanError(f"unknown field [{model.field}]", "parsing_exception", code="unknown-field")
    if field.kind not in ("number", "date", "geo_point"):
        reason = f"field [{model.field}] is of type [{field.type}], but only numeric types are supported."
        raise EsplanError(reason, "parsing_exception", code="wrong-type")
    field.require_column()
    curve = model.curve
    if curve.origin is None and field.kind != "date":
        kind = "numeric" if field.kind == "number" else "geo"
        raise EsplanError(f"both [scale] and [origin] must be set for {kind} fields.", "parse_exception")
    scale, offset = (
        read_length(field, length, "DecayFunctionParser.scale") for length in (curve.scale, curve.offset or 0)
    )
    if not scale > 0 or not offset >= 0:
        raise EsplanError(
            "function_score : scale must be > 0.0."
            if offset >= 0
            else "function_score : offset must be > 0.0"
        )
    origin = read_origin(field, "now" if curve.origin is None else curve.origin, ctx)
    if field.nanos and not isinstance(origin, tuple):
        origin //= 1_000_000
    return Decay(shape, model.field, origin, scale, offset, curve.decay, model.multi_value_mode)


def read_origin(
    field: FieldType, origin: Any, ctx: Context, round_up: bool = False
) -> float | tuple[float, float]:
    """A point, or a value in the units of the field's column."""
    if field.kind == "geo_point":
        return parse_point(origin)
    if field.kind == "number":
        return float(parse_number(origin))
    ctx.uses_now = ctx.uses_now or str(origin).startswith("now")
    return int(field.value_format().parse(origin, round_up=round_up, now=ctx.now))


def read_length(field: FieldType, length: Any, setting: str) -> float:
    """Metres, milliseconds or a plain number."""
    if field.kind == "geo_point":
        from esplan.schema.distances import parse_distance

        return parse_distance(length)
    return parse_millis(length, setting) if field.kind == "date" else float(parse_number(length))


@lower.register
def _lower(query: FunctionScore, lowering: Lowering) -> Operator:
    """As in Elasticsearch, the boost goes to the inner query, so `replace` loses it."""
    if not lowering.scores and query.min_score is None:
        return lower(query.query, lowering)
    inner = lower(query.query, lowering._replace(scores=True))
    filters = [lower(only, lowering.unscored()) for only in query.filters if only]
    return Computed(query, inner.cost, (inner, *filters), 1.0, lowering.scores)
