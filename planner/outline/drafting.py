"""From a request to its plan, with the statistics of some shards or with none."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from esplan.grammar.queries import QueryModel
from esplan.grammar.request import SearchRequest, parse_request
from esplan.planner import physical
from esplan.planner.context import Context
from esplan.planner.lower import Lowering, lower
from esplan.planner.outline.caching import cache_verdict, filters_of
from esplan.planner.outline.parts import Part, parts_of, phases_of
from esplan.planner.outline.plan import Filter, Plan, QueryPlan, Rewrite, ShardPlan, Step, Tokens
from esplan.planner.outline.tokens import tokens_of
from esplan.planner.outline.wording import readable
from esplan.planner.request import CompiledSearch, compile_request
from esplan.planner.rewrite import rewrite
from esplan.planner.statistics import NoStatistics, Statistics
from esplan.planner.strategy import strategy_reason
from esplan.planner.tree import Bool, Query, Range
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json
from esplan.schema.mapping import Mapping

if TYPE_CHECKING:
    from esplan.planner.aggregations.description import Description, Facts
    from esplan.planner.form import CompiledForm


class Shard(NamedTuple):
    name: str | None
    statistics: Statistics
    columns: Facts = lambda field: None


def draft_plan(
    body: Json,
    ctx: Context,
    shards: Callable[[Mapping], Sequence[Shard]] | None = None,
    *,
    shard_count: int | None = None,
    dfs: bool = False,
) -> Plan:
    """`shards` gets the mapping with the request's runtime fields. Without it, `shard_count` stands in."""
    request, tokens = parse_request(body), list[Tokens]()
    with ctx.inside("runtime_mappings"):
        mapping = ctx.mapping.with_runtime(request.runtime_mappings or {})

    def observe(model: QueryModel, outcome: Query | EsplanError) -> None:
        if isinstance(outcome, EsplanError):
            raise outcome
        tokens.extend(tokens_of(model, outcome, mapping))

    ctx = replace(ctx, mapping=mapping, body=body)
    search = compile_request(request, observed := replace(_at(ctx, ctx.now), observer=observe))
    lasting = _lasting_filters(request, ctx) if observed.uses_now else None
    known = shards(mapping) if shards else [Shard(None, NoStatistics())]
    queries = tuple(_query_plan(part, mapping, known, lasting) for part in parts_of(search))
    phases = phases_of(
        search, len(known) if shards else shard_count or mapping.settings["number_of_shards"], dfs=dfs
    )
    waiting = () if shards else tuple(dict.fromkeys(_waiting(queries, search)))
    aggregations, form = _aggregations(search, known[0]), partial(_form, request, search, mapping)
    return Plan(tuple(dict.fromkeys(tokens)), queries, aggregations, tuple(phases), waiting, form)


def _form(request: SearchRequest, search: CompiledSearch, mapping: Mapping) -> CompiledForm:
    from esplan.planner.form import form_of

    return form_of(request, search, mapping)


def _at(ctx: Context, now: int) -> Context:
    """One that nothing has been compiled in."""
    return replace(ctx, now=now, named={}, inner_hits={})


def _lasting_filters(request: SearchRequest, ctx: Context) -> set[str]:
    """Those that a millisecond earlier or later are the same."""
    return {
        str(filter)
        for now in (ctx.now - 1, ctx.now + 1)
        for part in parts_of(compile_request(request, _at(ctx, now)))
        for filter in filters_of(rewrite(part.query, part.scored)[0], part.scored)
    }


def _query_plan(part: Part, mapping: Mapping, shards: Sequence[Shard], lasting: set[str] | None) -> QueryPlan:
    tree, trace = rewrite(part.query, part.scored)
    filters = [
        Filter(
            readable(each, mapping),
            *cache_verdict(each, fleeting=lasting is not None and str(each) not in lasting),
        )
        for each in filters_of(tree, part.scored)
    ]
    plans = tuple(_shard_plan(part, tree, mapping, shard) for shard in shards)
    return QueryPlan(
        part.name, part.query, tuple(Rewrite(*step) for step in trace), tree, plans, tuple(filters)
    )


def _shard_plan(part: Part, tree: Query, mapping: Mapping, shard: Shard) -> ShardPlan:
    lowering = Lowering(mapping, shard.statistics, part.scored)
    root = lower(tree, lowering)
    step = _step(root, "", lowering)
    if part.strategy is None:
        return ShardPlan(shard.name, step, "", "")
    reason = strategy_reason(part.strategy, root, part.count_up_to)
    return ShardPlan(shard.name, step, part.strategy.value, reason)


def _step(operator: physical.Operator, role: str, lowering: Lowering) -> Step:
    inputs = tuple(_step(child, _role(child, operator), lowering) for child in operator.inputs)
    joins = inputs and not isinstance(operator, physical.Computed)
    query = "" if joins else readable(operator.query, lowering.mapping)
    estimate = operator.cost if lowering.statistics.known else None
    if (chosen := getattr(operator.query, "docs", None)) is not None:
        return Step(
            type(operator).__name__,
            role,
            "the nearest vectors",
            _boost(operator),
            len(chosen),
            operator.reason,
            (),
        )
    return Step(type(operator).__name__, role, query, _boost(operator), estimate, operator.reason, inputs)


def _boost(operator: physical.Operator) -> float | None:
    """What the boosts above it came to, or a constant's score. None where that is 1."""
    if isinstance(operator, physical.Constant):
        return float(f"{operator.score:.7g}")
    boost = getattr(operator, "boost", 1.0)
    if isinstance(operator, physical.TermScan | physical.PhraseScan) and operator.weight:
        similarity = operator.weight.similarity
        boost = operator.weight.boost / (similarity.k1 + 1 if similarity.type != "boolean" else 1)
    rounded = float(f"{boost:.6g}")
    return None if rounded == 1 else rounded


def _role(child: physical.Operator, parent: physical.Operator) -> str:
    if isinstance(parent, physical.Demote):
        return "positive" if child is parent.positive else "negative"
    if isinstance(parent, physical.Combine):
        roles = {"must": parent.must, "filter": parent.filter, "should": parent.optional}
        return next((role for role, clauses in roles.items() if child in clauses), "must_not")
    return ""


def _aggregations(search: CompiledSearch, shard: Shard) -> tuple[Description, ...]:
    if search.aggregations is None:
        return ()
    from esplan.planner.aggregations.description import describe

    return describe(search.aggregations, shard.columns)


def _waiting(queries: Sequence[QueryPlan], search: CompiledSearch) -> Iterator[str]:
    yield "how many documents each operator matches"
    for node in (node for query in queries for node in query.rewritten.walk()):
        if isinstance(node, Bool) and len(node.must + node.filter) > 1:
            yield "which required clause is the rarest, and leads"
        if isinstance(node, Range):
            yield f"whether the range on `{node.field}` reads the index or the column"
        if hasattr(node, "max_expansions") or hasattr(node, "rewrite"):
            yield f"which terms {node} stands for"
    if search.aggregations:
        yield "how many buckets there are, and whether a column is sorted or has several values"
