"""Trees that look for exact values, as each type of field understands them."""

from collections.abc import Iterable, Sequence

from esplan.grammar.base import Scalar, as_text
from esplan.planner.context import Context
from esplan.planner.queries.range_fields import RangeRelation
from esplan.planner.tree import (
    Bool,
    ConstantScore,
    Exists,
    Ids,
    MatchAll,
    MatchNone,
    Query,
    Range,
    Term,
    TermSet,
    ValueSet,
)
from esplan.runtime.errors import EsplanError
from esplan.runtime.wildcards import matches
from esplan.schema.fields import Bounds, FieldType

_UNSCORED_TYPES = ("match_only_text", "wildcard")


def unmapped(name: str) -> MatchNone:
    return MatchNone(f"unmapped field [{name}]")


def searched_field(name: str, ctx: Context) -> FieldType | None:
    """The field that a query names, or None if the mapping has none such."""
    field = ctx.mapping.field(name)
    if field is None and not (
        ctx.allow_unmapped_fields and ctx.mapping.settings["query.parse.allow_unmapped_fields"]
    ):
        raise ctx.fault(
            f"No field mapping can be found for the field with name [{name}]", code="unknown-field"
        )
    return field


def term_query(field: FieldType, value: Scalar, ctx: Context) -> Query:
    if field.kind == "constant":
        return _constant_query(field, [value], ctx)
    if field.kind == "id":
        return Ids((as_text(value),))
    if field.kind == "range":
        return range_query(field, value, value, ctx)
    _require_searchable(field, ctx)
    if field.kind == "features":
        from esplan.planner.queries.features import Feature

        return Feature(field.name, field.term(value))
    if field.has_postings:
        return scored_as(field, Term(field.name, field.term(value)))
    bounds = field.equal_to(value, now=_now(field, ctx, value))
    return Range(field.name, *bounds) if bounds else MatchNone(f"no value of [{field.name}] equals [{value}]")


def scores_terms(field: FieldType) -> bool:
    return field.indexed and field.type not in _UNSCORED_TYPES


def scored_as(field: FieldType, tree: Query) -> Query:
    """`tree`, with a constant score if the field keeps nothing to score by."""
    return tree if scores_terms(field) else ConstantScore(tree)


def terms_query(field: FieldType, values: Sequence[Scalar], ctx: Context) -> Query:
    """Any of the values, with a constant score."""
    if field.kind == "constant":
        return _constant_query(field, values, ctx)
    if field.kind == "id":
        return Ids(tuple(sorted(set(map(as_text, values)))))
    if field.kind == "range":
        return any_of([term_query(field, value, ctx) for value in values])
    _require_searchable(field, ctx)
    if field.has_postings:
        return TermSet(field.name, tuple(sorted(set(map(field.term, values)))))
    runs = [run for value in values if (run := field.equal_to(value, now=_now(field, ctx, value)))]
    points = sorted({run.low for run in runs if run.low == run.high and run.low is not None})
    choices: list[Query] = [Range(field.name, *run) for run in dict.fromkeys(runs) if run.low != run.high]
    ctx.count_clauses(len(choices))
    if points:
        choices.append(ValueSet(field.name, tuple(points)))
    return any_of(choices)


def range_query(
    field: FieldType,
    low: Scalar | None,
    high: Scalar | None,
    ctx: Context,
    *,
    include_low: bool = True,
    include_high: bool = True,
    format: str | None = None,
    zone: str | None = None,
    relation: str = "intersects",
) -> Query:
    _require_searchable(field, ctx)
    if field.kind == "constant" and field.name != "_index":
        return _constant_in_range(field, field.bounds(low, high, include_low, include_high))
    if field.kind in ("constant", "id"):
        raise field.refusal("range queries")
    if field.kind in ("text", "keyword") and not field.runtime:
        ctx.require_expensive_queries("[range] queries on [text] or [keyword] fields")
    now = _now(field, ctx, low, high)
    bounds = field.bounds(low, high, include_low, include_high, format=format, zone=zone, now=now)
    if bounds is None:
        return MatchNone(f"no value of [{field.name}] lies in the range")
    asked = Range(field.name, *bounds)
    return RangeRelation(asked, relation) if field.kind == "range" else asked


def exists_query(pattern: str, ctx: Context) -> Query:
    """A value in a field, in any field that a pattern covers, or in any field of an object."""
    found = ctx.mapping.fields_matching(pattern) or ctx.mapping.fields_matching(f"{pattern}.*")
    fields = {field.name: field for field in found.values()}
    if not fields:
        return unmapped(pattern)
    ctx.count_clauses(len(fields))
    choices = [_has_value(field, ctx) for field in fields.values()]
    return ConstantScore(choices[0] if len(choices) == 1 else Bool(should=tuple(choices)))


def any_of(choices: Sequence[Query]) -> Query:
    """With a constant score, which each of the choices has too."""
    if not choices:
        return MatchNone("no value can match")
    return choices[0] if len(choices) == 1 else ConstantScore(Bool(should=tuple(choices)))


def constant_of(field: FieldType, ctx: Context) -> str | None:
    """The value that every document has in a field of the kind `constant`."""
    return ctx.index if field.name == "_index" else field.options.value


def names_this_index(pattern: str, ctx: Context) -> bool:
    return any(matches(pattern, name) for name in (ctx.index, *ctx.aliases))


def _constant_query(field: FieldType, values: Iterable[Scalar], ctx: Context) -> Query:
    constant = constant_of(field, ctx)
    if field.name == "_index":
        found = any(names_this_index(as_text(value), ctx) for value in values)
    else:
        found = any(as_text(value) == constant for value in values)
    return MatchAll() if found else MatchNone(f"[{field.name}] is [{constant}] in every document")


def _constant_in_range(field: FieldType, bounds: Bounds | None) -> Query:
    if bounds is None or field.options.value is None:
        return MatchNone(f"[{field.name}] has no value")
    value, (low, high, include_low, include_high) = field.options.value.encode(), bounds
    above = low is None or value > low or (include_low and value == low)
    below = high is None or value < high or (include_high and value == high)
    return MatchAll() if above and below else MatchNone(f"[{field.name}] is out of range in every document")


def _has_value(field: FieldType, ctx: Context) -> Query:
    if field.name in ("_id", "_seq_no", "_version"):
        return MatchAll()
    if field.kind == "constant":
        if constant_of(field, ctx) is not None:
            return MatchAll()
        return MatchNone(f"[{field.name}] has no value")
    if field.name == "_source":
        raise EsplanError(
            "The _source field is not searchable", "query_shard_exception", code="not-searchable"
        )
    return Exists(field.name)


def _require_searchable(field: FieldType, ctx: Context) -> None:
    field.require_searchable()
    if not ctx.allow_expensive_queries and field.runtime:
        ctx.require_expensive_queries("queries against runtime fields")


def _now(field: FieldType, ctx: Context, *values: Scalar | None) -> int:
    """The present, with a note in the context if one of the values depends on it."""
    if field.kind in ("date", "range") and any(isinstance(v, str) and v.startswith("now") for v in values):
        ctx.uses_now = True
    return ctx.now
