"""term, terms, range, exists, ids, match_all and match_none."""

from collections.abc import Sequence

from esplan.grammar.automata.wildcards import escape_wildcards
from esplan.grammar.base import Scalar
from esplan.grammar.queries.terms import (
    ExistsQuery,
    IdsQuery,
    MatchAllQuery,
    MatchNoneQuery,
    RangeQuery,
    TermQuery,
    TermsLookup,
    TermsQuery,
)
from esplan.planner.compiler import compiles
from esplan.planner.context import Context
from esplan.planner.queries.patterns import STRING_KINDS, Wildcard, on_field
from esplan.planner.queries.values import (
    exists_query,
    range_query,
    searched_field,
    term_query,
    terms_query,
    unmapped,
)
from esplan.planner.tree import Ids, MatchAll, MatchNone, Query
from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import PYTHON_STEP, spend
from esplan.schema.fields import FieldType
from esplan.schema.source import leaves_of, values_at


@compiles(MatchAllQuery)
def compile_match_all(model: MatchAllQuery, ctx: Context) -> Query:
    return MatchAll()


@compiles(MatchNoneQuery)
def compile_match_none(model: MatchNoneQuery, ctx: Context) -> Query:
    return MatchNone('User requested "match_none" query.')


@compiles(TermQuery)
def compile_term(model: TermQuery, ctx: Context) -> Query:
    field = searched_field(model.field, ctx)
    if field is None:
        return unmapped(model.field)
    if model.case_insensitive:
        return _in_any_case(field, model.value, ctx)
    return term_query(field, model.value, ctx)


@compiles(TermsQuery)
def compile_terms(model: TermsQuery, ctx: Context) -> Query:
    values = _look_up(model.values, ctx) if isinstance(model.values, TermsLookup) else model.values
    if len(values) > (limit := ctx.mapping.settings["max_terms_count"]):
        raise EsplanError(
            f"The number of terms [{len(values)}] used in the Terms Query request has exceeded the allowed "
            f"maximum of [{limit}]. This maximum can be set by changing the [index.max_terms_count] index "
            "level setting.",
            code="too-many-terms",
        )
    field = searched_field(model.field, ctx)
    if field is None:
        return unmapped(model.field)
    spend(len(values) * PYTHON_STEP)
    return terms_query(field, values, ctx) if values else MatchNone("no terms to look for")


@compiles(RangeQuery)
def compile_range(model: RangeQuery, ctx: Context) -> Query:
    field = searched_field(model.field, ctx)
    if field is None:
        return unmapped(model.field)
    low = model.gte if model.gt is None else model.gt
    high = model.lte if model.lt is None else model.lt
    if low is None and high is None:
        return exists_query(model.field, ctx)
    return range_query(
        field,
        low,
        high,
        ctx,
        include_low=model.gt is None,
        include_high=model.lt is None,
        format=model.format,
        zone=model.time_zone,
        relation=model.relation,
    )


@compiles(ExistsQuery)
def compile_exists(model: ExistsQuery, ctx: Context) -> Query:
    return exists_query(model.field, ctx)


@compiles(IdsQuery)
def compile_ids(model: IdsQuery, ctx: Context) -> Query:
    ids = tuple(sorted(set(model.values)))
    if len(ids) > (limit := ctx.mapping.settings.max_result_window):
        raise EsplanError(
            f"Too many ids specified, allowed max result window is [{limit}]", code="too-many-terms"
        )
    return Ids(ids) if ids else MatchNone("no ids to look for")


def _in_any_case(field: FieldType, value: Scalar, ctx: Context) -> Query:
    if field.kind not in STRING_KINDS:
        reason = f"[{field.name}] field which is of type [{field.type}], does not support case insensitive"
        raise ctx.fault(f"{reason} term queries", "case_insensitive", code="wrong-type")
    field.require_searchable()
    literal = escape_wildcards(field.term(value))
    return on_field(field, Wildcard(field.name, literal, case_insensitive=True), ctx)


def _look_up(lookup: TermsLookup, ctx: Context) -> Sequence[Scalar]:
    source = ctx.get_document(lookup.index, lookup.id, lookup.routing) if ctx.get_document else None
    found = leaves_of(list(values_at(source or {}, lookup.path)))
    return [value for value in found if isinstance(value, str | int | float)]
