"""bool, constant_score, dis_max, boosting and wrapper."""

from esplan.grammar.queries import QueryModel
from esplan.grammar.queries.compound import (
    BoolQuery,
    BoostingQuery,
    ConstantScoreQuery,
    DisMaxQuery,
    WrapperQuery,
)
from esplan.grammar.queries.options import required_matches
from esplan.planner.compiler import compile_query, compiles
from esplan.planner.context import Context
from esplan.planner.tree import Bool, Boosting, ConstantScore, DisMax, MatchAll, MatchNone, Query
from esplan.schema.numbers import float32


@compiles(BoolQuery)
def compile_bool(model: BoolQuery, ctx: Context) -> Query:
    must, must_not = _compile_all(model.must, ctx), _compile_all(model.must_not, ctx)
    should, filters = _compile_all(model.should, ctx), _compile_all(model.filter, ctx)
    if not (must or filters or should):
        if not must_not:
            return MatchAll()
        if model.adjust_pure_negative:
            return Bool(filter=(MatchAll(),), must_not=must_not)  # Elasticsearch drops the minimum here.
    wanted = model.minimum_should_match
    return Bool(must, filters, should, must_not, required_matches(wanted, len(should)) if wanted else 0)


@compiles(ConstantScoreQuery)
def compile_constant_score(model: ConstantScoreQuery, ctx: Context) -> Query:
    return ConstantScore(compile_query(model.filter, ctx))


@compiles(DisMaxQuery)
def compile_dis_max(model: DisMaxQuery, ctx: Context) -> Query:
    if not model.queries:
        return MatchNone("no clauses for dismax query.")
    return DisMax(_compile_all(model.queries, ctx), float32(model.tie_breaker))


@compiles(BoostingQuery)
def compile_boosting(model: BoostingQuery, ctx: Context) -> Query:
    positive, negative = compile_query(model.positive, ctx), compile_query(model.negative, ctx)
    return Boosting(positive, negative, float32(model.negative_boost))


@compiles(WrapperQuery)
def compile_wrapper(model: WrapperQuery, ctx: Context) -> Query:
    outer = ctx.wrapped_at
    ctx.wrapped_at = outer or (*ctx.at, "query")
    try:
        return compile_query(model.query, ctx)
    finally:
        ctx.wrapped_at = outer


def _compile_all(models: tuple[QueryModel, ...], ctx: Context) -> tuple[Query, ...]:
    return tuple([compile_query(model, ctx) for model in models]) if models else ()
