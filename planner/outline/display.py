"""A plan's sections."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from esplan.runtime.pages import Section, Table, branches

if TYPE_CHECKING:
    from esplan.planner.aggregations.description import Description
    from esplan.planner.outline.plan import Plan, QueryPlan, ShardPlan


def plan_sections(plan: Plan) -> Iterator[Section]:
    if plan.tokens:
        rows = [(each.text, each.field, each.analyzer, listed(each.tokens)) for each in plan.tokens]
        yield Section("Tokens", [Table(("text", "field", "analyzer", "tokens"), rows)])
    for query in plan.queries:
        yield from _query_sections(query, "" if query.name == "query" else f" of {query.name}")
    if filters := [each for query in plan.queries for each in query.filters]:
        verdicts = [(each.query, "yes" if each.cacheable else "no", each.reason) for each in filters]
        table = Table(("filter", "cacheable", "why"), list(dict.fromkeys(verdicts)))
        yield Section("Filter cache", [table])
    if plan.aggregations:
        yield Section("Aggregations", [_aggregations(plan.aggregations)])
    yield Section("Phases", [Table(("", ""), [(phase.name, phase.work) for phase in plan.phases])])
    if plan.waiting:
        yield Section("Waiting for statistics", plan.waiting)


def listed(tokens: Sequence[str]) -> str:
    return f"[{', '.join(tokens)}]"


def _query_sections(query: QueryPlan, suffix: str) -> Iterator[Section]:
    yield Section(f"Lucene query{suffix}", [str(query.written)])
    if query.rewrites:
        lines = [
            line
            for step in query.rewrites
            for line in (step.rule.replace("_", " "), f"    {step.before}", f"  → {step.after}")
        ]
        if query.rewrites[-1].after != query.rewritten:
            lines += ["result", f"    {query.rewritten}"]
        yield Section(f"Rewrites{suffix}", lines)
    for shard in query.shards:
        place = f" on {shard.shard}" if len(query.shards) > 1 else ""
        strategy = [f"{shard.strategy}: {shard.reason}"] if shard.strategy else []
        yield Section(f"Physical plan{suffix}{place}", [_operators(shard), *strategy])


def _operators(shard: ShardPlan) -> Table:
    rows = [
        (
            stem + step.operator,
            step.role,
            step.query,
            f"{step.boost:g}" if step.boost is not None else "",
            _figure(step.estimate),
            step.reason,
        )
        for stem, step in branches([shard.root], lambda step: step.inputs)
    ]
    return Table(("operator", "role", "query", "boost", "estimate", "why"), rows)


def _aggregations(described: Sequence[Description]) -> Table:
    rows = [
        (stem + each.name, each.kind, each.reads, _figure(each.buckets), each.strategy)
        for stem, each in branches(described, lambda each: each.children)
    ]
    return Table(("name", "type", "reads", "buckets", "counted by"), rows)


def _figure(estimate: int | None) -> str:
    return "" if estimate is None else f"{estimate:,}"
